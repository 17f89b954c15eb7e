package main

import (
	"cmp"
	"context"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
	"github.com/shellhost/shellhost/host/config"
)

// newClient makes a client of a running host. Its errors are usage errors.
type newClient func(name string, opts host.ClientOptions) (*host.Client, error)

// withHost runs use on a host that has the operator's socket, and then closes
// both. The context that use gets also ends if a plugin fails to load meanwhile.
func withHost(ctx context.Context, file *config.File, use func(context.Context, newClient) error) error {
	h, err := host.New(ctx, file.Host)
	if err != nil {
		return cmp.Or(ctx.Err(), usageError(err))
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	loaded := make(chan error, 1)
	go func() {
		err := h.Ready(ctx)
		if loaded <- err; err != nil {
			stop()
		}
	}()
	// In the background, so that start-up does not wait for the file system.
	socket := make(chan *control.Server, 1)
	go func() {
		server, err := control.Listen(control.Dir(), h)
		if err != nil {
			file.Host.Logger.Warn("no operator's socket, so ps, logs and kill will not see this host", "error", err)
		}
		socket <- server
	}()

	err = use(running, func(name string, opts host.ClientOptions) (*host.Client, error) {
		client, err := h.Client(name, opts)
		return client, usageError(err)
	})
	// A plugin that cannot load is an error even if the client has left by then.
	if loadErr := <-loaded; loadErr != nil && ctx.Err() == nil {
		err = usageError(loadErr)
	}
	if closeErr := h.Close(); closeErr != nil {
		err = closeErr
	}
	if server := <-socket; server != nil {
		server.Close()
	}
	return err
}
