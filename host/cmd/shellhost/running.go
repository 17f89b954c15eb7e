package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/tracker"
)

// newClient makes a client of a running host. Its errors are usage errors.
type newClient func(name string, opts host.ClientOptions) (*host.Client, error)

// withHost runs use on a host that has the operator's socket, and then closes
// both. The context that use gets also ends if a plugin fails to load meanwhile.
func withHost(ctx context.Context, file *configuration, use func(context.Context, newClient) error) error {
	var server *control.Server
	var socketErr error
	listened := make(chan struct{}) // closed once those two are set

	cfg := file.Host
	cfg.Plugins = file.plugins()
	cfg.Limits.MaxWait = 0
	cfg.Approvals = host.Approvals(approval.DefaultStore())
	if cfg.HowToApprove == nil {
		cfg.HowToApprove = func(id string) string {
			<-listened
			return howToApprove(id, file, socketErr)
		}
	}
	reloader := newReloader(file)
	cfg.Logger = slog.New(slog.NewMultiHandler(cfg.Logger.Handler(), &reloader.tap))
	h, err := host.New(ctx, cfg)
	if err != nil {
		return cmp.Or(ctx.Err(), usageError(file.withAlternatives(err)))
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	loaded := make(chan error, 1)
	go func() {
		err := h.Ready(ctx)
		loaded <- err
		if err != nil {
			stop()
		}
	}()
	// In the background, so that start-up does not wait for the file system.
	go func() {
		defer close(listened)
		reload := func(ctx context.Context) (control.Reloaded, error) { return reloader.reload(ctx, h) }
		server, socketErr = control.Listen(control.Dir(), h, control.Settings{Config: file.path, Approvals: cfg.Approvals, Reload: reload})
		if socketErr != nil {
			cfg.Logger.Warn("no operator's socket, so ps, logs, kill, approve and reload will not reach this host", "error", socketErr)
		}
	}()
	var watching sync.WaitGroup
	if file.flags.watch {
		watching.Go(func() { reloader.watch(running, h) })
	}

	err = use(running, func(name string, opts host.ClientOptions) (*host.Client, error) {
		client, err := h.Client(name, opts)
		return client, usageError(err)
	})
	// A plugin that cannot load is an error even if the client has left by then.
	if loadErr := <-loaded; loadErr != nil && ctx.Err() == nil {
		err = usageError(loadErr)
	}
	stop()
	if closeErr := h.Close(); closeErr != nil {
		err = closeErr
	}
	watching.Wait()
	<-listened
	if server != nil {
		server.Close()
	}
	return err
}

// howToApprove gives a line that works in a terminal whose environment is not the host's.
func howToApprove(id string, file *configuration, socketErr error) string {
	if socketErr != nil {
		return fmt.Sprintf("This host cannot take an answer, as it has no operator's socket (%v). Mend that and restart it, or run the command yourself.", socketErr)
	}
	plain := "shellhost approve " + id
	line := plain
	if untrusted, err := untrustedFolders(file.File); err == nil {
		if path, err := lastingPath(untrusted); err == nil {
			line = quoteWord(filepath.Dir(path)) + "/" + quoteWord(filepath.Base(path)) + " approve " + id
		}
	}
	if dir, err := filepath.Abs(control.Dir()); err == nil && os.Getenv(control.DirEnv) != "" {
		line = "env " + control.DirEnv + "=" + quoteWord(dir) + " " + line
	}
	sentence := "Run `" + line + "` in a terminal of your own, within 10 minutes."
	if !strings.HasSuffix(line, plain) {
		sentence += " (That is " + plain + ", by this binary's own name.)"
	}
	return sentence
}

func quoteWord(word string) string { return tracker.Command{Argv: []string{word}}.String() }
