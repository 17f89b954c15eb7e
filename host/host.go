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
)

// ErrClosed means that the Host or Client has been closed.
var ErrClosed = errors.New("the host or client is closed")

// Host holds the loaded plugins. It keeps no shell state: that belongs to each
// client's tracker. It is safe for concurrent use.
type Host struct {
	cfg   Config      // as New got it; its Plugins and Environ may since have been replaced, in set
	audit *audit.File // nil without an audit file
	close func() error
	// closing is done once Close has been called.
	closing    context.Context
	beginClose context.CancelFunc

	// loaded is done once loadErr, and each of the first plugins' module and tools, are set.
	loaded  context.Context
	loadErr error
	// loggedIn is closed once the environment is final.
	loggedIn chan struct{}

	// reloading has one place, for whoever is making a new set: Reload, or the login.
	reloading chan struct{}
	// changing is held while clients get their plugins, and while one gives them up. It is taken
	// before any other lock. set is changed only by one who has both it and the place in reloading.
	changing sync.Mutex
	set      *pluginSet
	retiring sync.WaitGroup // the closing of sets that were replaced

	subscribers subscribers

	mu      sync.Mutex // guards clients; no other lock is taken while it is held
	clients map[string]*Client
}

// New checks the configuration and loads its plugins.
func New(ctx context.Context, cfg Config) (*Host, error) {
	if err := cfg.fillDefaults(); err != nil {
		return nil, err
	}
	h := &Host{cfg: cfg, clients: map[string]*Client{}, loggedIn: make(chan struct{}), reloading: make(chan struct{}, 1)}
	set, err := newPluginSet(&h.cfg)
	if err != nil {
		return nil, err
	}
	h.set = set
	h.close = sync.OnceValue(h.closeAll)
	h.subscribers.list = map[*subscription]func() bool{}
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
	return h, nil
}

// settleEnvironment lets starts and reloads begin. It gives up the place in h.reloading.
func (h *Host) settleEnvironment() {
	if h.cfg.Login {
		if err := h.logIn(h.closing); err != nil && h.closing.Err() == nil {
			h.cfg.Logger.Warn("shells get the host's own environment, and not the login shell's", "error", err)
		}
	}
	h.set.logWithheld()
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
	cfg.CacheDir = cmp.Or(cfg.CacheDir, defaultCacheDir())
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
	paths := []*string{&cfg.CacheDir, &cfg.AuditFile, (*string)(&cfg.Approvals)}
	for i := range cfg.Plugins {
		paths = append(paths, &cfg.Plugins[i].Path)
	}
	for i := range cfg.Protected {
		paths = append(paths, &cfg.Protected[i])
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

// defaultCacheDir returns "" if the user has no cache directory.
func defaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "shellhost")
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
	h.subscribers.close()
	return errors.Join(append(errs, h.audit.Close())...)
}
