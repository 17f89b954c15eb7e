package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/process"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/mcpserver"
)

func serveCommand() *cobra.Command {
	var flags hostFlags
	var web httpFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the tools over MCP, on stdio or HTTP",
		Long: `Serve the tools over MCP, on stdio or, with --http, to many clients at once.
Commands run in the sandbox, unless --sandbox=false or --confine is given, or their
plugin's entry has confine: false or isolate: false.
SIGINT, SIGTERM, SIGHUP or, on stdio, the end of stdin ends every shell and exits.`,
		Example: `  shellhost serve --workspace ~/project --allow-net registry.example.com
  SHELLHOST_TOKEN=$(openssl rand -hex 32) shellhost serve --http 127.0.0.1:8080`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Only an HTTP host has a reason to outlive its terminal.
			underNohup := web.addr != "" && signal.Ignored(syscall.SIGHUP)
			ctx, cancel := process.UntilSignalled(cmd.Context(), !underNohup)
			defer cancel()
			if err := web.check(cmd); err != nil {
				return usageError(err)
			}
			file, err := flags.load()
			if err != nil {
				return err
			}
			stderr, flush := process.Unblocked(os.Stderr, func(w io.Writer, dropped int) {
				flags.logger(w).Warn("dropped log lines, because stderr was not being read", "lines", dropped)
			})
			defer flush()
			log.SetOutput(stderr)
			file.Host.Logger = flags.logger(stderr)
			file.Host.LoadInBackground = true // Clients give up on a server that is slow to answer initialize.
			opts := mcpserver.Options{Version: version(), Logger: file.Host.Logger}
			if web.addr != "" {
				err = serveHTTP(ctx, file, &web, opts)
			} else {
				err = serveStdio(ctx, file, stderr, opts)
			}
			// Being stopped while the plugins load is no more an error than being stopped later.
			if err != nil && !errors.Is(err, context.Canceled) {
				// Said here, because by now a plain write to stderr could block for ever.
				fmt.Fprintln(stderr, "shellhost:", render.Text(err.Error()))
				return exitCodeOf(err)
			}
			return nil
		},
	}
	flags.registerForServe(cmd)
	web.register(cmd)
	return cmd
}

func serveStdio(ctx context.Context, file *configuration, stderr io.Writer, opts mcpserver.Options) error {
	stdout, err := process.TakeStdout(stderr)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	process.OnHangUp(stdout, cancel)
	if render.ScreenOf(os.Stdin).Terminal {
		opts.Logger.Info(`serving MCP on this terminal; an MCP client usually runs this command, and "shellhost call" tries a tool by hand`)
	}
	return withHost(ctx, file, func(ctx context.Context, newClient newClient) error {
		client, err := newClient("stdio", host.ClientOptions{})
		if err != nil {
			return err
		}
		return mcpserver.ServeStdio(ctx, client, os.Stdin, stdout, opts)
	})
}
