package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/setup"
)

func setupCommand() *cobra.Command {
	var onlyPrint bool
	var names []string
	for _, client := range setup.Clients() {
		names = append(names, client.Name)
	}
	cmd := &cobra.Command{
		Use:   "setup " + strings.Join(names, "|") + " [--print] [-- SERVE FLAGS]",
		Short: "Register this binary with an agent or an editor",
		Long: `Register this binary in your own settings of an MCP client, as "serve --login --sandbox",
with the timeouts that the client needs. Flags after -- are serve's.
Only if every plugin is sandboxed is the client told to skip its own approval.
The rest of the file stays as it is, and a backup is kept beside it.`,
		Example: `  shellhost setup claude
  shellhost setup codex -- --allow-net registry.example.com`,
		ValidArgs:             names,
		DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			if len(args) != 1 || !slices.Contains(names, args[0]) {
				return fmt.Errorf("name one client: %s; serve's flags go after --", strings.Join(names, ", "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			client := setup.Clients()[slices.Index(names, args[0])]
			server, notes, err := serverFor(cmd.Context(), client, args[1:])
			if err != nil {
				return err
			}
			if onlyPrint {
				return printSettings(cmd, client, server)
			}
			return saveSettings(cmd.OutOrStdout(), client, server, notes)
		},
	}
	cmd.Flags().BoolVar(&onlyPrint, "print", false, "show the settings, and write nothing")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fmt.Errorf("%w; serve's flags go after --", err) })
	return cmd
}

// printSettings names the files on stderr, so that stdout can be pasted or piped.
func printSettings(cmd *cobra.Command, client setup.Client, server setup.Server) error {
	plan, err := client.Sample(server)
	if err != nil {
		return err
	}
	for _, file := range plan.Files {
		if file.Changed() {
			fmt.Fprintf(cmd.ErrOrStderr(), "In %s:\n", render.Line(file.Path))
			if _, err := io.WriteString(cmd.OutOrStdout(), file.Contents); err != nil {
				return err
			}
		}
	}
	return nil
}

func saveSettings(w io.Writer, client setup.Client, server setup.Server, notes []string) error {
	plan, err := client.Plan(server)
	if err != nil {
		return err
	}
	outcome := "Nothing changed: " + client.Title + " already runs"
	for _, file := range plan.Files {
		if !file.Changed() {
			continue
		}
		if err := file.Save(); err != nil {
			return err
		}
		line := "Wrote " + file.Path
		if backup := file.Backup(); backup != "" {
			line += ", and kept the old one as " + filepath.Base(backup)
		}
		fmt.Fprintln(w, render.Line(line))
		outcome = "From its next start, " + client.Title + " runs"
	}
	fmt.Fprintf(w, "%s\n\n    %s\n\n", outcome, render.Line(server.Command+" "+strings.Join(server.Args, " ")))
	for _, note := range slices.Concat(notes, plan.Notes) {
		fmt.Fprintln(w, render.Line(note))
	}
	return nil
}
