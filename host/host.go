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
	"github.com/shellhost/shellhost/host/internal/sandbox"
)

// ErrClosed means that the Host or Client has been closed.
var ErrClosed = errors.New("the host or client is closed")

// Host holds the loaded plugins. It keeps no shell state: that belongs to each
// client's tracker. It is safe for concurrent use.
type Host struct {
	cfg       Config
	plugins   []*plugin
	sandboxes *sandbox.Config
	audit     *audit.File // nil without an audit file
	close     func() error

	// loaded is done once loadErr, and each plugin's module and tools, are set.
	loaded      context.Context
	loadErr     error
	stopLoading context.CancelFunc

	mu      sync.Mutex // guards what follows; no other lock is taken while it is held
	clients map[string]*Client
	closed  bool
}

// New checks the configuration and loads its plugins.
func New(ctx context.Context, cfg Config) (*Host, error) {
	if err := cfg.fillDefaults(); err != nil {
		return nil, err
	}
	sandboxes, err := cfg.sandboxes()
	if err != nil {
		return nil, err
	}
	h := &Host{cfg: cfg, sandboxes: sandboxes, clients: map[string]*Client{}}
	h.close = sync.OnceValue(h.closeAll)
	if err := h.checkPlugins(); err != nil {
		return nil, err
	}
	loading, stop := context.WithCancel(context.WithoutCancel(ctx))
	loaded, finish := context.WithCancel(context.Background())
	h.stopLoading, h.loaded = stop, loaded
	go func() {
		defer finish()
		h.loadErr = h.load(loading)
	}()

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

	cfg.Plugins, cfg.Protected = slices.Clone(cfg.Plugins), slices.Clone(cfg.Protected)
	paths := []*string{&cfg.CacheDir, &cfg.AuditFile}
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
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.stopLoading()

	clients := h.Clients()
	errs := make([]error, len(clients))
	var closing sync.WaitGroup
	for i, c := range clients {
		closing.Go(func() { errs[i] = c.Close() })
	}
	closing.Wait()
	<-h.loaded.Done()
	for _, p := range h.plugins {
		if p.module != nil {
			p.module.Close()
		}
	}
	return errors.Join(append(errs, h.audit.Close())...)
}
