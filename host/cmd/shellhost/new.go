package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/scaffold"
	"github.com/shellhost/shellhost/tracker"
)

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new " + strings.Join(scaffold.Names(), "|") + " DIR",
		Short: "Write a new plugin, with its kit, a grant and scenarios",
		Args:  cobra.ExactArgs(2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return scaffold.Names(), cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			language, err := scaffold.Find(args[0])
			if err != nil {
				return usageError(err)
			}
			name, err := language.Write(args[1])
			if err != nil {
				return err
			}
			enter := tracker.Command{Argv: []string{"cd", args[1]}}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote the plugin %s. To build and test it:\n\n  %s\n  %s\n  shellhost test %s scenarios\n",
				name, enter, language.Build, language.Module)
			return err
		},
	}
}
