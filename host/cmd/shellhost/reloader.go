package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
)

// watchInterval is how often --watch polls the modules, and so how long one must stay unchanged to be loaded.
const watchInterval = 200 * time.Millisecond

// A reloader is a running host's side of shellhost reload, and of --watch.
type reloader struct {
	started *configuration
	logger  *slog.Logger
	tap     warningTap // gets the host's own log too

	mu      sync.Mutex // is held for a whole reload, and guards what follows
	hadFile bool
	modules []*watchedModule
}

// A watchedModule is a plugin's file. A nil FileInfo means that it was missing.
type watchedModule struct {
	plugin, path string
	// tried is the file as it was before it was last read, and seen as it was at the last look.
	tried, seen os.FileInfo
}

// newReloader must be called before the host reads its modules, so that no change is missed.
func newReloader(started *configuration) *reloader {
	return &reloader{started: started, logger: started.Host.Logger, hadFile: started.exists, modules: modulesToWatch(started)}
}

func modulesToWatch(c *configuration) (modules []*watchedModule) {
	for _, p := range c.Host.Plugins {
		if c.flags.watch && p.Path != "" {
			info, _ := os.Stat(p.Path) // Loading it reports the error.
			modules = append(modules, &watchedModule{p.Name, p.Path, info, info})
		}
	}
	return modules
}

// reload reads the configuration again, under the flags that the host was started with.
func (r *reloader) reload(ctx context.Context, h *host.Host) (done control.Reloaded, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	logged := r.tap.during(func() { done, err = r.apply(ctx, h) })
	if err != nil {
		r.logger.Warn("a reload failed, and changed nothing", "error", err)
		return done, err
	}
	r.logger.Info("reloaded", "config", done.Config, "plugins", strings.Join(done.Plugins, ","), "staleShells", len(done.Stale))
	for _, warning := range done.Warnings {
		r.logger.Warn(warning)
	}
	done.Warnings = append(done.Warnings, logged...)
	return done, nil
}

func (r *reloader) apply(ctx context.Context, h *host.Host) (done control.Reloaded, err error) {
	// In both of these cases the host would find no rules, and so allow everything.
	if r.started.isStream {
		return done, fmt.Errorf("its configuration came from %s, a pipe or device, which cannot be read again; restart it", r.started.path)
	}
	next, err := r.started.flags.read()
	if err != nil {
		return done, err
	} else if r.hadFile && !next.exists {
		return done, fmt.Errorf("%s is gone; put it back, or restart the host to let it run any command", next.path)
	}
	modules := modulesToWatch(next)
	stale, err := h.Reload(ctx, next.plugins())
	if err != nil {
		return done, err
	}
	r.hadFile = next.exists
	r.modules = modules

	done.Warnings = next.warnings
	if next.exists {
		done.Config = next.path
	}
	if keys := next.needRestart(r.started); len(keys) > 0 {
		done.Warnings = append(done.Warnings, "these settings have changed, but stay as they were until a restart: "+strings.Join(keys, ", "))
	}
	for _, p := range next.Host.Plugins {
		done.Plugins = append(done.Plugins, p.Name)
	}
	for _, s := range stale {
		done.Stale = append(done.Stale, control.StaleShell{ID: s.Shell.ID, Client: s.Client, Command: phrase.Clip(s.Shell.Command, 80), Reason: s.Reason})
	}
	return done, nil
}

// watch reloads each module whose file has changed and then stayed the same for one interval, until ctx ends.
// It looks at paths, not at open files, so it follows a rename and a link that is pointed elsewhere.
func (r *reloader) watch(ctx context.Context, h *host.Host) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchInterval):
			r.reloadChanged(ctx, h)
		}
	}
}

func (r *reloader) reloadChanged(ctx context.Context, h *host.Host) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.modules {
		now, _ := os.Stat(m.path) // If it stays missing, the reload says so.
		still := unchanged(now, m.seen)
		m.seen = now
		if !still || unchanged(now, m.tried) {
			continue
		}
		m.tried = now
		if err := h.ReloadModule(ctx, m.plugin); err == nil {
			r.logger.Info("reloaded a module", "plugin", m.plugin, "file", m.path)
		} else if ctx.Err() == nil {
			r.logger.Warn("a module has changed and cannot be loaded, so the old one stays", "plugin", m.plugin, "error", err)
		}
	}
}

func unchanged(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}
