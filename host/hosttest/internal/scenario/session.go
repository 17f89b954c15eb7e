// Package scenario tests a compiled plugin in the real host. It is the engine
// of the packages hosttest and runner.
package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/tracker"
)

// clientName is the name of a session's one client.
const clientName = "test"

// Session is one plugin in a host of its own.
type Session struct {
	script.Folders
	// Player is nil if the processes are real.
	Player *script.Player
	// User answers the questions, unless the setup has a hook of its own for that.
	User *User
	// Progress is what the plugin has reported in the last call.
	Progress []host.Progress

	recorder *recorder // nil unless the session records
	refusals refusals
	refused  []string // what the host has refused in the last call
	hasUser  bool
	scratch  string // has the kept answers, and the workspace if the session made it
	plugin   string
	host     *host.Host
	client   *host.Client
	shells   []string // their ids, in the order of their starts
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
	if err := s.makeFolders(&cfg, setup); err != nil {
		return err
	}
	s.Workspace = cfg.Workspace
	if setup.record || !setup.Real {
		if err := s.script(&cfg, setup); err != nil {
			return err
		}
	}
	s.User = &User{folders: s.Folders, recording: setup.record, seen: map[string]bool{}}
	if r := s.recorder; r != nil {
		s.User.widen = func(n abi.Needs) error { return r.launcher.WidenApproved(r.plugin, n) }
	}
	s.hasUser = cfg.Ask == nil
	if s.hasUser {
		cfg.Ask = s.User.ask
	}
	if s.host, err = host.New(ctx, cfg); err != nil {
		return err
	}
	if s.client, err = s.host.Client(clientName, host.ClientOptions{}); err != nil {
		return err
	}
	if s.Player != nil {
		s.Player.Attach(s.client.Tracker())
	}
	return nil
}

// script has cfg start scripted processes. Those of a recording stand for real ones.
func (s *Session) script(cfg *host.Config, setup Setup) (err error) {
	s.Temp = environ.Get(cfg.Environ, "TMPDIR")
	if s.Temp == "" {
		if s.Temp, err = s.makeTemp(); err != nil {
			return err
		}
	}
	if setup.record {
		if cfg.Environ == nil {
			cfg.Environ = os.Environ()
		}
		if s.recorder, err = newRecorder(*cfg); err != nil {
			return err
		}
		private, _, err := s.recorder.launcher.Binding(s.plugin).Sandbox.TempDir()
		if err != nil {
			return err
		}
		s.Temp = cmp.Or(private, s.Temp)
		s.Player = script.NewRecorder(s.Folders, s.recorder.start)
	} else {
		s.Player = script.NewPlayer(s.Folders)
	}
	cfg.Environ = environ.Set(slices.Clone(cfg.Environ), "TMPDIR", s.Temp)
	cfg.Spawn = s.Player.Spawn
	cfg.Clock = s.Player
	cfg.Plugins = []host.Plugin{scripted(*setup.Plugin())}
	cfg.Logger = slog.New(slog.NewMultiHandler(&s.refusals, cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)).Handler()))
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
	s.Progress = nil
	listening := host.WithProgress(ctx, func(p host.Progress) { s.Progress = append(s.Progress, p) })
	result, err := s.client.Call(listening, s.plugin+"-"+tool, json.RawMessage(arguments.JSON()))
	if errors.Is(err, host.ErrUnknownTool) {
		tools, _ := s.Tools(ctx)
		var names []string
		for _, t := range tools {
			names = append(names, t.Name)
		}
		return nil, fmt.Errorf("the plugin has no tool %q; it has %s", tool, strings.Join(names, ", "))
	}
	s.Wait(ctx, 0)
	for _, shell := range s.client.Tracker().List() {
		if !slices.Contains(s.shells, shell.ID) {
			s.shells = append(s.shells, shell.ID)
		}
	}
	s.refused = s.refusals.take()
	if slices.ContainsFunc(s.refused, func(text string) bool { return strings.Contains(text, "cannot keep a session") }) {
		return nil, errors.New("the plugin asked for a session, whose state only a real shell can keep: test it with real: true, or the option Real")
	}
	return result, err
}

// Wait lets time pass between calls.
func (s *Session) Wait(ctx context.Context, d time.Duration) {
	switch {
	case s.Player == nil:
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	case s.Player.Recording(): // Its time is real, and must not delay an interrupt.
		for ; d > time.Second && ctx.Err() == nil; d -= time.Second {
			s.Player.Advance(time.Second)
		}
		s.Player.Advance(min(d, time.Second))
	default:
		s.Player.Advance(d)
	}
	if s.hasUser {
		s.User.attend(ctx, s.host)
	}
}

// Failures returns what has gone wrong since it was last called.
func (s *Session) Failures() []script.Failure {
	failures := s.User.takeFailures()
	if s.Player != nil {
		failures = append(failures, s.Player.Failures()...)
	}
	if s.recorder != nil {
		failures = append(failures, s.recorder.failures()...)
	}
	return failures
}

// unmet reports the questions and commands that are still expected, and ceases to expect them.
func (s *Session) unmet() []script.Failure {
	failures := s.User.unasked()
	if s.Player != nil {
		failures = append(failures, s.Player.Unstarted()...)
	}
	if len(failures) > 0 {
		for _, text := range s.refused {
			failures[0].Message += "\nthe host refused: " + s.replacer(true).Replace(text)
		}
	}
	return failures
}

// replacer turns placeholders into what they stand for, or back.
func (s *Session) replacer(back bool) *strings.Replacer {
	pairs := append(s.User.placeholders(), s.Placeholders()...)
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
	failures = slices.Concat(s.unmet(), failures)
	if s.Player != nil {
		failures = append(failures, s.Player.End()...)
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
	if s.recorder != nil {
		err = errors.Join(err, s.recorder.close())
	}
	return errors.Join(err, os.RemoveAll(s.scratch))
}
