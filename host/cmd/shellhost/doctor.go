package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/doctor"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/tracker"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine can enforce, by trying it",
		Long: `Run a few short shells to see whether this machine can start one, end every
descendant, notice a shell that waits for input, make terminals, confine files,
signals and sockets, and give the sandbox its mounts, processes, network and stores.
Exits with 1 if it cannot do one of them. A line marked "less" says what is
weaker on this machine, though the sandbox works.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			untrusted, err := untrustedByDefault()
			if err != nil { // A broken configuration is one reason to run this command.
				if untrusted, err = untrustedFolders(new(config.File)); err != nil {
					return err
				}
			}
			findings, err := doctor.Examine(cmd.Context(), tracker.Options{}, untrusted)
			if err != nil {
				return err
			}
			if asJSON {
				err = render.JSON(cmd.OutOrStdout(), findings)
			} else {
				printFindings(cmd.OutOrStdout(), findings)
			}
			if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return !f.OK && !f.Weaker }) {
				return exitCode(exitFailure)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}

func printFindings(w io.Writer, findings []doctor.Finding) {
	for _, f := range findings {
		verdict := "ok"
		if f.Weaker {
			verdict = "less"
		} else if !f.OK {
			verdict = "FAIL"
		}
		fmt.Fprintf(w, "%-4s  %-9s  %s\n", verdict, f.Name, render.Line(f.Detail))
	}
	for _, f := range findings {
		if f.Mend != "" {
			fmt.Fprintf(w, "\nTo mend %s:\n\n%s\n", f.Name, strings.TrimSpace(render.Text(f.Mend)))
		}
	}
}
