package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/egress"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/tracker"
)

// A recorder runs the real processes of a recording in a tracker of its own. A host
// that has a Spawn hook confines nothing itself, so the recorder has its own sandbox too.
type recorder struct {
	tracker   *tracker.Tracker
	sandbox   *sandbox.Sandbox // nil if the grant is not confined
	closed    bool             // the grant is a closed one
	workspace string

	mu       sync.Mutex // guards what follows
	size     int        // of all output so far
	troubles []string
}

// newRecorder returns a recorder for the one plugin of cfg.
func newRecorder(cfg host.Config) (r *recorder, err error) {
	p := cfg.Plugins[0]
	r = &recorder{closed: !policy.IsOpen(p.Grant.Allow), workspace: cfg.Workspace}
	if isConfined(p.Grant) {
		if r.sandbox, err = r.openSandbox(cfg); err != nil {
			return nil, err
		}
	}
	r.tracker = tracker.New("recorder", tracker.Options{NoSupervisor: cfg.NoSupervisor})
	return r, nil
}

func (r *recorder) openSandbox(cfg host.Config) (*sandbox.Sandbox, error) {
	p := cfg.Plugins[0]
	c := cmp.Or(p.Grant.Confine, new(host.Confine))
	grant := sandbox.Grant{
		Plugin: p.Name, Write: c.Write, Hide: c.Hide, Protect: c.Protect, Show: c.Show, Isolate: c.Isolate,
		Network: c.Network, Loopback: c.Loopback || len(c.Reach) > 0, Ask: c.Ask,
	}
	if !r.closed && c.Write == nil {
		grant.Write = []string{"."}
	}
	for _, entry := range c.Reach {
		rule, err := egress.ParseRule(entry)
		if err != nil {
			return nil, err
		}
		grant.Reach = append(grant.Reach, rule)
	}
	all := &sandbox.Config{
		Grants: []sandbox.Grant{grant}, Workspace: cfg.Workspace, CacheDir: cfg.CacheDir, Environ: cfg.Environ,
		Logger: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)),
	}
	if dir, err := os.UserCacheDir(); err == nil && all.CacheDir == "" {
		all.CacheDir = filepath.Join(dir, "shellhost")
	}
	if err := all.Check(); err != nil {
		return nil, err
	}
	return all.Open(grant, clientName, cfg.Workspace, sandbox.Hooks{Ask: func(_ context.Context, target string, _ *tracker.Shell) sandbox.Verdict {
		r.trouble("a command wanted to reach " + target + ", and no script can play that question: list it under confine.network, or use real: true")
		return sandbox.Verdict{}
	}})
}

func (r *recorder) trouble(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.troubles, message) {
		r.troubles = append(r.troubles, message)
	}
}

// failures returns why the recording is of no use, if it is not.
func (r *recorder) failures() (failures []script.Failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, message := range r.troubles {
		failures = append(failures, script.Failure{Message: message})
	}
	r.troubles = nil
	return failures
}

// fits counts some output, and reports whether a scenario can still hold it.
func (r *recorder) fits(size int) bool {
	r.mu.Lock()
	r.size += size
	fits := r.size <= document.MaxSize
	r.mu.Unlock()
	if !fits {
		r.trouble(fmt.Sprintf("the commands wrote more than the %d MiB that a scenario holds: have them write less, or use real: true", document.MaxSize>>20))
	}
	return fits
}

// start is a script.StartFunc.
func (r *recorder) start(ctx context.Context, cmd tracker.Command) (script.Source, error) {
	cmd.KillAfter = 0
	cmd.OnStart = nil
	cmd.OnExit = nil // The host's tracker sees to these.
	if r.closed {
		cmd = policy.Unhooked(cmd)
	}
	box := r.sandbox
	if cmd.Confine == nil { // The scenario has agreed to an unconfined command.
		box = nil
	}
	cmd.Confine = nil
	started, err := box.Apply(&cmd)
	if err != nil {
		return nil, err
	}
	shell, err := r.tracker.Start(ctx, cmd)
	started(shell)
	if err != nil {
		return nil, err
	}
	return &source{recorder: r, shell: shell, release: shell.Hold(), reader: shell.NewReader(), fed: len(cmd.Input), closed: len(cmd.Input) > 0 || cmd.CloseStdin}, nil
}

func (r *recorder) close() error { return errors.Join(r.tracker.Close(), r.sandbox.Close()) }
