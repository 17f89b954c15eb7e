// Package scenario tests a compiled plugin in the real host. It is the engine
// of the packages hosttest and runner.
package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/tracker"
)

// Setup is what a Session starts from.
type Setup struct {
	// Host has one plugin, the one under test. Without a Workspace, the session makes one.
	Host host.Config
	// Files are written to the workspace. A path that ends in a slash is a folder.
	Files map[string]string
	// Real runs real processes.
	Real bool
}

// NewSetup returns the setup for a module that is allowed nothing.
func NewSetup(module string) Setup {
	return Setup{Host: host.Config{Plugins: []host.Plugin{{Name: "plugin", Path: module}}}}
}

// Plugin returns the plugin under test.
func (s *Setup) Plugin() *host.Plugin { return &s.Host.Plugins[0] }

// From takes the limits and the plugin's settings from a configuration file: those
// of its only module, or else of the one with the same file name as that under test.
func (s *Setup) From(path string) error {
	file, err := config.Load(path)
	if err != nil {
		return err
	}
	module := s.Plugin().Path
	plugins := slices.DeleteFunc(file.Host.Plugins, func(p host.Plugin) bool { return p.Path == "" })
	if len(plugins) > 1 {
		plugins = slices.DeleteFunc(plugins, func(p host.Plugin) bool { return filepath.Base(p.Path) != filepath.Base(module) })
	}
	if len(plugins) != 1 {
		return fmt.Errorf("%s must list one plugin with a path, or one whose path ends in %s", path, filepath.Base(module))
	}
	// A pin is for the module that was released, not for each build that is tested.
	plugins[0].Path, plugins[0].SHA256 = module, ""
	s.Host.Plugins, s.Host.Limits, s.Host.Shell = plugins, file.Host.Limits, file.Host.Shell
	return nil
}

// Session is one plugin in a host of its own.
type Session struct {
	Workspace string
	// Player is nil if the processes are real.
	Player *script.Player

	scratch string // holds the workspace, if the session made it
	plugin  string
	host    *host.Host
	client  *host.Client
	shells  []string // their ids, in the order of their starts
}

// Open loads the plugin.
func Open(ctx context.Context, setup Setup) (*Session, error) {
	s := &Session{plugin: setup.Plugin().Name}
	if err := s.open(ctx, setup); err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s, nil
}

func (s *Session) open(ctx context.Context, setup Setup) (err error) {
	cfg := setup.Host
	if cfg.Workspace == "" {
		if s.scratch, err = os.MkdirTemp("", "shellhost-test-"); err != nil {
			return err
		}
		cfg.Workspace = filepath.Join(s.scratch, "workspace")
		if err := errors.Join(os.Mkdir(cfg.Workspace, 0o777), writeFiles(cfg.Workspace, setup.Files)); err != nil {
			return err
		}
		// Confined shells get lasting build caches for each workspace, which would outlive this one.
		if setup.Real && cfg.CacheDir == "" && isConfined(setup.Plugin().Grant) {
			cfg.CacheDir = filepath.Join(s.scratch, "cache")
		}
	}
	// Programs print the path without links, and <workspace> has to match it.
	if cfg.Workspace, err = filepath.Abs(cfg.Workspace); err == nil {
		cfg.Workspace, err = filepath.EvalSymlinks(cfg.Workspace)
	}
	if err != nil {
		return err
	}
	s.Workspace = cfg.Workspace

	if !setup.Real {
		s.Player = script.NewPlayer(s.Workspace)
		cfg.Spawn, cfg.Clock = s.Player.Spawn, s.Player
		// Nothing runs, so nothing of this machine may bear on the outcome.
		plugin := *setup.Plugin()
		plugin.Grant.Confine, plugin.Grant.Unconfined = nil, true
		cfg.Plugins = []host.Plugin{plugin}
		if cfg.Environ == nil {
			cfg.Environ = []string{}
		}
	}
	if s.host, err = host.New(ctx, cfg); err != nil {
		return err
	}
	if s.client, err = s.host.Client("test", host.ClientOptions{}); err != nil {
		return err
	}
	if s.Player != nil {
		s.Player.Attach(s.client.Tracker())
	}
	return nil
}

func isConfined(g host.Grant) bool {
	return g.Confine != nil || !g.Unconfined && !policy.IsOpen(g.Allow)
}

func writeFiles(dir string, files map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the file %q is not inside the workspace", name)
		}
		folder, base := filepath.Split(name)
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			return err
		}
		if base == "" {
			continue
		}
		mode := os.FileMode(0o666)
		if strings.HasPrefix(files[name], "#!") {
			mode = 0o777
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(files[name]), mode); err != nil {
			return err
		}
	}
	return nil
}

// Tools returns the plugin's tools, by the names that it gives them.
func (s *Session) Tools(ctx context.Context) ([]host.Tool, error) {
	tools, err := s.client.Tools(ctx)
	for i := range tools {
		tools[i].Name = strings.TrimPrefix(tools[i].Name, s.plugin+"-")
	}
	return tools, err
}

// Call calls a tool. Placeholders in its arguments, which may be nil, are filled in.
func (s *Session) Call(ctx context.Context, tool string, arguments *document.Value) (*host.Result, error) {
	if arguments.Absent() {
		arguments = document.NewMap()
	}
	arguments = arguments.Rewrite(s.replacer(false).Replace)
	result, err := s.client.Call(ctx, s.plugin+"-"+tool, json.RawMessage(arguments.JSON()))
	if errors.Is(err, host.ErrUnknownTool) {
		tools, _ := s.Tools(ctx)
		var names []string
		for _, t := range tools {
			names = append(names, t.Name)
		}
		return nil, fmt.Errorf("the plugin has no tool %q; it has %s", tool, strings.Join(names, ", "))
	}
	if s.Player != nil {
		s.Player.Advance(0)
	}
	for _, shell := range s.client.Tracker().List() {
		if !slices.Contains(s.shells, shell.ID) {
			s.shells = append(s.shells, shell.ID)
		}
	}
	return result, err
}

// Wait lets time pass between calls.
func (s *Session) Wait(ctx context.Context, d time.Duration) {
	if s.Player != nil {
		s.Player.Advance(d)
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// replacer turns placeholders into what they stand for, or back.
func (s *Session) replacer(back bool) *strings.Replacer {
	pairs := []string{script.Workspace, s.Workspace}
	for i, id := range s.shells {
		pairs = append(pairs, shellName(i), id)
	}
	if back {
		slices.Reverse(pairs)
	}
	return strings.NewReplacer(pairs...)
}

func shellName(i int) string { return fmt.Sprintf("<shell%d>", i+1) }

// running returns the live shells, with their placeholders for ids.
func (s *Session) running() []tracker.Snapshot {
	shells := slices.DeleteFunc(s.client.Tracker().List(), func(shell tracker.Snapshot) bool { return !shell.Live() })
	for i := range shells {
		shells[i].ID = s.replacer(true).Replace(shells[i].ID)
	}
	return shells
}

// Close ends the session and reports what was expected but did not happen.
// Just the shells in leftRunning, by id or placeholder, must still be running.
func (s *Session) Close(leftRunning []string) []script.Failure {
	var failures []script.Failure
	report := func(format string, args ...any) {
		failures = append(failures, script.Failure{Message: fmt.Sprintf(format, args...)})
	}
	expected := map[string]bool{}
	for _, id := range leftRunning {
		expected[s.replacer(true).Replace(id)] = true
	}
	for _, shell := range s.running() {
		if !expected[shell.ID] {
			report("%s was left running: %s", shell.ID, shell.Command)
		}
		delete(expected, shell.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(expected)) {
		report("%s should still be running, but is not", id)
	}
	if s.Player != nil {
		failures = slices.Concat(s.Player.Unstarted(), failures, s.Player.End())
	}
	if err := s.release(); err != nil {
		report("cleaning up: %v", err)
	}
	return failures
}

func (s *Session) release() (err error) {
	if s.host != nil {
		err = s.host.Close()
	}
	return errors.Join(err, os.RemoveAll(s.scratch))
}
