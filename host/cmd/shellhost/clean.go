package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host"
)

func cleanCommand() *cobra.Command {
	var homes bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove the sandboxes' copies of package stores and build caches",
		Long: `Remove what confined shells have written to their package stores and build caches,
unless a running host is using it. The user's own stores are never touched. The sandboxes'
home folders, with the programs that were installed there, stay unless --homes is given.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			removed, inUse, err := host.CleanCache("")
			if homes && err == nil {
				var more, others int
				more, others, err = host.CleanHomes()
				removed += more
				inUse += others
			}
			fmt.Fprintf(cmd.OutOrStdout(), "removed: %d; in use: %d\n", removed, inUse)
			return err
		},
	}
	cmd.Flags().BoolVar(&homes, "homes", false, "also remove the sandboxes' home folders, with all that shells have put there")
	return cmd
}
