package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host"
)

func cleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove the sandboxes' copies of package stores and build caches",
		Long: `Remove what confined shells have written to their package stores and build caches,
unless a running host is using it. The user's own stores are never touched.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			removed, inUse, err := host.CleanCache("")
			fmt.Fprintf(cmd.OutOrStdout(), "removed: %d; in use: %d\n", removed, inUse)
			return err
		},
	}
}
