package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/install"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
)

// pluginCommands returns the commands that make, hand over and install plugins.
func pluginCommands() []*cobra.Command {
	return []*cobra.Command{
		newCommand(), inspectCommand(), testCommand(), packCommand(), pushCommand(),
		addCommand(), updateCommand(), removeCommand(), pluginsCommand(),
	}
}

// configFlag is each --config that was given to a command that lists or edits plugins.
type configFlag []string

func (f *configFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(f), "config", nil, "the configuration `file` (default: ~/.config/"+configName+")")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml", "json") // It fails only for a flag that does not exist.
}

// path returns the file in force, and whether a flag named it.
func (f configFlag) path() (path string, named bool, err error) {
	named = len(f) > 0 && f[len(f)-1] != ""
	if named {
		path, err = absolute(f[len(f)-1])
	} else {
		path, err = defaultConfig()
	}
	return path, named, err
}

// open reads the file in force. One that a flag names must exist, unless the command may create it. Its errors are usage errors.
func (f configFlag) open(cmd *cobra.Command, create bool) (*install.File, error) {
	path, named, err := f.path()
	switch {
	case err != nil:
		return nil, usageError(err)
	case len(f) > 1:
		warn(cmd, fmt.Sprintf("--config was given %d times (%s), and only the last counts; in force is %s", len(f), strings.Join(f, ", "), path))
	case len(f) == 1 && !named:
		warn(cmd, "--config is empty, as if from a variable that is not set; in force is "+path)
	}
	file, err := install.Open(path)
	if err == nil && named && !create && !file.Exists() {
		err = errors.New("there is no configuration " + path)
	}
	return file, usageError(err)
}

// completeName completes the name of a plugin.
func (f *configFlag) completeName(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	path, _, _ := f.path() // With no path there are no names.
	if file, err := install.Open(path); err == nil && len(args) == 0 {
		names = file.Names()
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func pluginsCommand() *cobra.Command {
	var config configFlag
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "plugins",
		Short:             "List the configuration's plugins, with their versions and sources",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := config.open(cmd, false)
			if err != nil {
				return err
			}
			all, err := file.List()
			if err != nil {
				return usageError(err)
			} else if asJSON {
				return render.JSON(cmd.OutOrStdout(), all)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "NAME\tVERSION\tSOURCE\tDESCRIPTION")
			for _, p := range all {
				source := cmp.Or(p.Source, p.Path, "("+p.Kind+")")
				if install.IsBundled(p.Source) {
					source += " (bundled)"
				}
				cells := []string{p.Name, phrase.Clip(p.Version, 24), source, phrase.Clip(p.Description, 100)}
				for i, cell := range cells {
					cells[i] = render.Line(cmp.Or(cell, "-"))
				}
				fmt.Fprintln(table, strings.Join(cells, "\t"))
				if p.Problem != "" {
					warn(cmd, p.Name+" will not load: "+p.Problem)
				}
			}
			return table.Flush()
		},
	}
	config.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each module's path and sha256")
	return cmd
}
