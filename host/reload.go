package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker"
)

// StaleShell is a live shell that would not be started as it is under the present grants.
// It runs on, and can be read and ended, but takes no more input.
type StaleShell struct {
	// Client is the name of the client that has it.
	Client string
	// Shell is its state when the reload ended.
	Shell tracker.Snapshot
	// Reason says what has changed.
	Reason string
}

// Reload replaces the host's plugins and their grants, and reads their modules again. Every shell is kept,
// and calls in flight finish with the code that they began with. Later starts, theirs too, get the new grants,
// and connections to destinations that were removed close at once.
//
// After an error nothing has changed. It is one if a client's own grant would be wider than its plugin's.
func (h *Host) Reload(ctx context.Context, plugins []Plugin) ([]StaleShell, error) {
	var stale []StaleShell
	err := h.reload(ctx, func(ctx context.Context) error {
		cfg := *h.set.cfg
		cfg.Plugins = plugins
		if err := cfg.ownPaths(); err != nil {
			return err
		}
		set, err := newPluginSet(&cfg, &h.trial)
		if err != nil {
			return err
		}
		if err = set.load(ctx); err == nil {
			err = h.replace(set)
		}
		if err != nil {
			set.close()
			return err
		}
		stale = h.staleShells()
		return nil
	})
	return stale, err
}

// ReloadModule reads one plugin's module again, and checks it against the same SHA256. No grant changes,
// and the other plugins keep their instances, whatever has become of their files. Otherwise it is like Reload.
func (h *Host) ReloadModule(ctx context.Context, name string) error {
	return h.reload(ctx, func(ctx context.Context) error {
		i := slices.Index(h.set.names(), name)
		if i < 0 {
			return unknownPlugin(name, h.set.names())
		}
		entry := h.set.plugins[i].Plugin
		code, err := entry.check()
		if err != nil {
			return entry.describe(err)
		}
		alone, set := *h.set, *h.set
		alone.plugins = []*plugin{{Plugin: entry, wasm: code}}
		set.plugins = slices.Concat(set.plugins[:i], alone.plugins, set.plugins[i+1:])
		if err = alone.load(ctx); err == nil {
			err = set.checkToolNames()
		}
		if err == nil {
			err = h.replace(&set)
		}
		if err != nil {
			alone.close()
		}
		return err
	})
}

// reload runs change under the semaphore h.reloading, and tells the clients if it succeeds.
func (h *Host) reload(ctx context.Context, change func(context.Context) error) error {
	if err := h.Ready(ctx); err != nil {
		return err
	}
	select {
	case h.reloading <- struct{}{}:
		defer func() { <-h.reloading }()
	case <-h.closing.Done():
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	// Close waits for the semaphore, and must not wait for a module that never finishes loading.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.closing, cancel)()
	if err := change(ctx); err != nil {
		if h.closing.Err() != nil {
			return ErrClosed
		}
		return err
	}
	for _, c := range h.Clients() {
		c.events.Publish(event.Event{Source: event.Source{Client: c.name}, What: event.Reloaded{}})
	}
	return nil
}

func (h *Host) staleShells() (stale []StaleShell) {
	for _, c := range h.Clients() {
		for _, shell := range tracker.Unstable.Shells(c.Tracker()) {
			if now := shell.Snapshot(); now.Live() {
				if reason := c.launcher.Stale(shell); reason != "" {
					stale = append(stale, StaleShell{Client: c.name, Shell: now, Reason: reason})
				}
			}
		}
	}
	return stale
}

// replace moves every client to a new set of plugins, or none. The caller has acquired h.reloading.
func (h *Host) replace(set *pluginSet) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.closing.Err() != nil {
		return ErrClosed
	}
	var commits []func()
	var replaced []*instances
	for _, c := range h.Clients() {
		commit, err := c.bind(set)
		if err != nil {
			return fmt.Errorf("client %s: %w", c.name, err)
		}
		commits = append(commits, commit)
		replaced = append(replaced, c.current()...)
	}
	for _, commit := range commits {
		commit()
	}
	isKept := func(p *plugin) bool { return slices.Contains(set.plugins, p) }
	old := &pluginSet{plugins: slices.DeleteFunc(slices.Clone(h.set.plugins), isKept)}
	replaced = slices.DeleteFunc(replaced, func(b *instances) bool { return isKept(b.plugin) })
	h.set = set
	h.retiring.Go(func() {
		for _, p := range old.plugins {
			p.calls.Wait()
		}
		for _, b := range replaced {
			b.pool().Close()
		}
		old.close()
	})
	return nil
}

// logIn moves every client to the environment of the user's login shell. The caller has acquired h.reloading.
func (h *Host) logIn(ctx context.Context) (err error) {
	set := &pluginSet{cfg: new(*h.set.cfg), plugins: h.set.plugins}
	if set.cfg.Environ, err = h.set.rules.LoginEnviron(ctx); err != nil {
		return err
	}
	if set.rules, err = set.cfg.rules(&h.trial); err != nil {
		return err
	}
	return h.replace(set)
}
