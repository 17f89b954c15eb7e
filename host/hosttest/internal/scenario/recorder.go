package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/tracker"
)

// A recorder runs the real processes of a recording. A host that has a Spawn hook starts
// and confines nothing itself, so the recorder has a launcher of its own, with the same grant.
type recorder struct {
	launcher          *launch.Launcher
	plugin, workspace string

	mu       sync.Mutex // guards what follows
	size     int        // of all output so far
	troubles []string
}

// newRecorder returns a recorder for the one plugin of cfg.
func newRecorder(cfg host.Config) (*recorder, error) {
	p := cfg.Plugins[0]
	logger := cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	rules, err := launch.NewRules(launch.Config{
		Grantees:  []launch.Grantee{{Name: p.Name, Label: "plugin " + p.Name, Grant: p.Grant}},
		Workspace: cfg.Workspace, Shell: cfg.Shell, Environ: cfg.Environ, Logger: logger,
		CacheDir: cmp.Or(cfg.CacheDir, launch.DefaultCacheDir()), Approvals: string(cfg.Approvals),
	})
	if err != nil {
		return nil, err
	}
	r := &recorder{plugin: p.Name, workspace: cfg.Workspace}
	events := new(event.Bus)
	events.Observe(func(e event.Event) {
		if notice, ok := e.What.(approval.Notice); ok {
			r.trouble("a command wanted to reach " + notice.Question.Destination + ", and no script can play that question: list it under confine.network, or use real: true")
		}
	})
	r.launcher = launch.New(launch.Options{
		Client: clientName, Workspace: cfg.Workspace, Events: events, Approvals: approval.Store(cfg.Approvals),
		HowToApprove: func(string) string { return "" }, Tracker: tracker.Options{Logger: logger, NoSupervisor: cfg.NoSupervisor},
	})
	commit, err := r.launcher.Bind(rules)
	if err != nil {
		return nil, err
	}
	commit()
	return r, nil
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

// fits counts some output, and reports whether a scenario still has room for it.
func (r *recorder) fits(size int) bool {
	r.mu.Lock()
	r.size += size
	fits := r.size <= document.MaxSize
	r.mu.Unlock()
	if !fits {
		r.trouble(fmt.Sprintf("the commands wrote more than the %d MiB that a scenario may have: have them write less, or use real: true", document.MaxSize>>20))
	}
	return fits
}

// start is a script.StartFunc.
func (r *recorder) start(ctx context.Context, cmd tracker.Command) (script.Source, error) {
	shell, err := r.launcher.StartApproved(ctx, r.plugin, cmd)
	if err != nil {
		return nil, err
	}
	return &source{recorder: r, shell: shell, release: tracker.Unstable.Retain(shell), reader: shell.NewReader(), fed: len(cmd.Input), closed: len(cmd.Input) > 0 || cmd.CloseStdin}, nil
}

func (r *recorder) close() error {
	r.launcher.Stop()
	return errors.Join(r.launcher.Tracker.Close(), r.launcher.Close())
}
