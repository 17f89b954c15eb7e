// Package host runs sandboxed Wasm tool plugins, and starts shells on their
// behalf as far as their grants allow.
//
// A Host loads the plugins once. Each agent gets a Client, which has its own
// instances of them and its own tracker of shells.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/shellhost/shellhost/host/internal/audit"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/host/internal/sandbox"
)

// ErrClosed means that the Host or Client has been closed.
var ErrClosed = errors.New("the host or client is closed")

// Host has the loaded plugins. It keeps no shell state: that belongs to each
// client's tracker. It is safe for concurrent use.
type Host struct {
	cfg   Config      // as New got it; its Plugins and Environ may since have been replaced, in set
	audit *audit.File // nil without an audit file
	close func() error
	trial sandbox.Trial
	// closing is done once Close has been called.
	closing    context.Context
	beginClose context.CancelFunc
	// closed is done once Close has published its last event.
	closed   context.Context
	endClose context.CancelFunc

	// loaded is done once loadErr, and each of the first plugins' module and tools, are set.
	loaded  context.Context
	loadErr error
	// loggedIn is closed once the environment is final.
	loggedIn chan struct{}
	written  launch.Written

	// reloading is a semaphore that Reload and the login acquire while they make a new set.
	reloading chan struct{}
	// changing is held while clients get their plugins, and while one gives them up. It is taken
	// before any other lock. Replacing set takes both it and reloading.
	changing sync.Mutex
	set      *pluginSet
	retiring sync.WaitGroup // the closing of sets that were replaced

	events event.Bus // the parent of each client's
	output outputRelays

	mu      sync.Mutex // guards clients; no other lock is taken while it is held
	clients map[string]*Client
}

// New checks the configuration and loads its plugins.
func New(ctx context.Context, cfg Config) (*Host, error) {
	if err := cfg.fillDefaults(); err != nil {
		return nil, err
	}
	h := &Host{cfg: cfg, clients: map[string]*Client{}, loggedIn: make(chan struct{}), reloading: make(chan struct{}, 1)}
	set, err := newPluginSet(&h.cfg, &h.trial)
	if err != nil {
		h.trial.Close()
		return nil, err
	}
	h.set = set
	h.close = sync.OnceValue(h.closeAll)
	h.output.stops = map[*launch.Launcher]func(){}
	h.closed, h.endClose = context.WithCancel(context.Background())
	h.closing, h.beginClose = context.WithCancel(context.WithoutCancel(ctx))
	loaded, finish := context.WithCancel(context.Background())
	h.loaded = loaded
	go func() {
		defer finish()
		h.loadErr = set.load(h.closing)
	}()
	h.reloading <- struct{}{}
	if cfg.Login {
		go h.settleEnvironment()
	} else {
		h.settleEnvironment()
	}

	if !cfg.LoadInBackground {
		err = h.Ready(ctx)
	}
	if err == nil && cfg.AuditFile != "" {
		h.audit, err = audit.Open(cfg.AuditFile)
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	if h.audit != nil {
		h.events.Observe(h.audit.Observer(cfg.Logger))
	}
	h.events.Observe(event.Log(cfg.Logger))
	return h, nil
}

// settleEnvironment lets starts and reloads begin. It releases h.reloading.
func (h *Host) settleEnvironment() {
	if h.cfg.Login {
		if err := h.logIn(h.closing); err != nil && h.closing.Err() == nil {
			h.cfg.Logger.Warn("shells get the host's own environment, and not the login shell's", "error", err)
		}
	}
	h.set.rules.LogWithheld()
	close(h.loggedIn)
	<-h.reloading
}

// Ready waits until the plugins have loaded, and returns the error of one that
// could not. It returns at once unless Config.LoadInBackground is set.
func (h *Host) Ready(ctx context.Context) error {
	select {
	case <-h.loaded.Done():
	case <-ctx.Done():
	}
	if !h.isLoaded() {
		return ctx.Err()
	}
	return h.loadErr
}

func (h *Host) isLoaded() bool { return h.loaded.Err() != nil }

func (cfg *Config) fillDefaults() (err error) {
	if cfg.Workspace, err = checkWorkspace(cfg.Workspace); err != nil {
		return err
	}
	if cfg.Environ == nil {
		cfg.Environ = os.Environ()
	}
	cfg.CacheDir = cmp.Or(cfg.CacheDir, launch.DefaultCacheDir())
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.Limits.MaxWait = cmp.Or(cfg.Limits.MaxWait, 55*time.Second)

	cfg.Approvals = Approvals(cfg.Approvals.store())
	if cfg.HowToApprove == nil {
		cfg.HowToApprove = howToApprove
	}
	return cfg.ownPaths()
}

// ownPaths makes the paths absolute, in lists that the caller does not share.
func (cfg *Config) ownPaths() (err error) {
	cfg.Plugins = slices.Clone(cfg.Plugins)
	cfg.Protected = slices.Clone(cfg.Protected)
	cfg.OtherWorkspaces = slices.Clone(cfg.OtherWorkspaces)
	cfg.Grants = maps.Clone(cfg.Grants)
	paths := []*string{&cfg.CacheDir, &cfg.AuditFile, (*string)(&cfg.Approvals)}
	for i := range cfg.Plugins {
		paths = append(paths, &cfg.Plugins[i].Path)
	}
	for _, list := range [][]string{cfg.Protected, cfg.OtherWorkspaces} {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	for _, path := range paths {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkWorkspace(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("cannot find the workspace: %w", err)
	}
	if info, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("cannot use the workspace: %w", err)
	} else if !info.IsDir() {
		return "", fmt.Errorf("the workspace %s is not a folder", dir)
	}
	return dir, nil
}

// Clients returns the open clients, ordered by name.
func (h *Host) Clients() []*Client {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.SortedFunc(maps.Values(h.clients), func(a, b *Client) int { return cmp.Compare(a.name, b.name) })
}

// Close closes every client, which ends their shells, and frees the plugins.
func (h *Host) Close() error { return h.close() }

func (h *Host) closeAll() error {
	h.beginClose()
	h.changing.Lock() // No client is added after this.
	clients := h.Clients()
	h.changing.Unlock()
	errs := make([]error, len(clients))
	var closing sync.WaitGroup
	for i, c := range clients {
		closing.Go(func() { errs[i] = c.Close() })
	}
	closing.Wait()
	<-h.loaded.Done()
	h.reloading <- struct{}{}
	h.retiring.Wait()
	h.set.close()
	h.trial.Close()
	h.endClose()
	return errors.Join(append(errs, h.audit.Close())...)
}
