package main

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/hosttest/runner"
)

func testCommand() *cobra.Command {
	var opts runner.Options
	var verbose bool
	cmd := &cobra.Command{
		Use:   "test FILE.wasm SCENARIO...",
		Short: "Test a plugin against scenario files, or folders of them",
		Example: `  shellhost test plugin.wasm scenarios
  shellhost test tools.yaml scenarios    # the tools that a configuration declares
  shellhost test --update plugin.wasm scenarios
  shellhost test --record plugin.wasm scenarios/new.yaml --config shellhost.yaml --call 'count {"path": "a.txt"}'`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if verbose {
				opts.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelDebug}))
			}
			// An interrupted scenario still ends its shells and removes its workspace.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			out := cmd.OutOrStdout()
			played := 0
			failed := 0
			err := runner.Run(ctx, args[0], args[1:], opts, func(r runner.Result) {
				played++
				failed += min(len(r.Failures), 1)
				fmt.Fprintf(out, "%-8s %s\n", r.Verdict, render.Line(r.Path))
				for _, failure := range r.Failures {
					fmt.Fprintf(out, "    %s\n", strings.ReplaceAll(render.Text(failure), "\n", "\n    "))
				}
			})
			if ctx.Err() != nil && err != nil {
				return err
			} else if err != nil {
				return usageError(err)
			}
			fmt.Fprintf(out, "%d passed, %d failed\n", played-failed, failed)
			if failed > 0 {
				return exitCode(exitFailure)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&opts.Record, "record", false, "run the real programs, and write their commands and the results into the scenarios")
	cmd.Flags().BoolVar(&opts.Update, "update", false, "rewrite the results that the scenarios expect")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "log each request and reply, and the plugin's own log, to stderr")
	cmd.Flags().StringArrayVar(&opts.Calls, "call", nil, "with --record, make a new scenario of this call, as `'TOOL [JSON]'`; repeat it for more")
	cmd.Flags().StringVar(&opts.Config, "config", "", "with --call, the configuration `FILE` that has the plugin's grant")
	cmd.Flags().StringVar(&opts.Workspace, "workspace", "", "with --record, run in this `DIR` instead of a temporary one")
	cmd.MarkFlagsMutuallyExclusive("record", "update")
	cmd.MarkFlagsRequiredTogether("call", "config")
	return cmd
}
