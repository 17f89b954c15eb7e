package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/install"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/process"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/registry"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/scaffold"
	"github.com/shellhost/shellhost/plugins/bundled"
)

func addCommand() *cobra.Command {
	var config configFlag
	var name string
	var yes bool
	cmd := &cobra.Command{
		Use:   "add SOURCE",
		Short: "Show what a plugin asks for, and install it",
		Long: `Show what a plugin asks for and, if you agree, install it with that grant.
SOURCE is a file, oci://REGISTRY/NAME:TAG, oci://REGISTRY/NAME@DIGEST, or one of
the bundled plugins: ` + strings.Join(bundled.Names(), ", ") + ".",
		Example: "  shellhost add git\n  shellhost add ./lint.wasm --name lint",
		Args:    cobra.ExactArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return bundled.Names(), cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := config.open(cmd, true)
			if err != nil {
				return err
			}
			module, err := fetch(cmd, file, args[0])
			if err != nil {
				return err
			}
			switch {
			case cmd.Flags().Changed("name"):
			case module.Manifest != nil:
				name = module.Manifest.Name
			default:
				name = sourceName(module.Source)
			}
			change, err := file.Add(module, name)
			if err != nil {
				return usageError(err)
			}
			return installAll(cmd, file, yes, "Add "+name+" to "+file.Path(), "Added "+name+" to "+file.Path()+".", change)
		},
	}
	config.register(cmd)
	cmd.Flags().StringVar(&name, "name", "", "install it under this `name`, which begins its tools' names (default: its own)")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "agree to all that it asks for")
	return cmd
}

// fetch gets the module that a command line names.
func fetch(cmd *cobra.Command, file *install.File, source string) (*install.Module, error) {
	untrusted, err := untrustedUnder(file)
	if err != nil {
		return nil, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(source); err == nil && !info.IsDir() && install.IsBundled(source) {
		warn(cmd, fmt.Sprintf("%s means the bundled plugin; for the file of that name, write ./%[1]s", source))
	}
	module, err := install.Fetch(cmd.Context(), source, dir, untrusted)
	if errors.Is(err, install.ErrFetch) {
		return nil, err
	}
	return module, usageError(err)
}

// sourceName names a plugin that has no manifest.
func sourceName(source string) string {
	if ref, err := registry.Parse(source); err == nil {
		return scaffold.PluginName(ref.Base())
	}
	return moduleName(source)
}

func updateCommand() *cobra.Command {
	var config configFlag
	var yes bool
	cmd := &cobra.Command{
		Use:   "update [NAME]",
		Short: "Fetch installed plugins again, keeping your own edits",
		Long: `Fetch one plugin again from its source, or all that have one. Your own edits to their
entries stay. A grant that would widen is shown, and needs y on a terminal even
with --yes. If one plugin cannot be updated, none is.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: config.completeName,
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := config.open(cmd, false)
			if err != nil {
				return err
			}
			names, err := file.Updatable(args...)
			if err != nil {
				return usageError(err)
			} else if len(names) == 0 {
				say(cmd, "No plugin in "+file.Path()+" has a source, so there is nothing to update.")
			}
			changes, err := fetchUpdates(cmd, file, names)
			if err != nil || len(changes) == 0 {
				return err
			}
			names = nil
			for _, change := range changes {
				names = append(names, change.Name)
			}
			what := strings.Join(names, ", ") + " in " + file.Path()
			return installAll(cmd, file, yes, "Update "+what, "Updated "+what+".", changes...)
		},
	}
	config.register(cmd)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask, unless a grant would widen")
	return cmd
}

// fetchUpdates tries every source, so that all that fail are reported at once.
func fetchUpdates(cmd *cobra.Command, file *install.File, names []string) (changes []*install.Change, err error) {
	untrusted, err := untrustedUnder(file)
	if err != nil {
		return nil, err
	}
	var ready []string
	for _, name := range names {
		switch change, failure := file.Update(cmd.Context(), name, untrusted); {
		case failure != nil:
			warn(cmd, name+": "+failure.Error())
			err = errors.New("nothing was changed")
		case change == nil:
			say(cmd, name+" is already up to date.")
		default:
			changes = append(changes, change)
			ready = append(ready, "shellhost update "+name)
		}
	}
	if err != nil && len(ready) > 0 {
		err = fmt.Errorf("%w; for the others, run %s", err, strings.Join(ready, " and "))
	}
	return changes, err
}

// installAll checks some additions or updates, shows them, gets consent, and makes them all.
func installAll(cmd *cobra.Command, file *install.File, yes bool, prompt, outcome string, changes ...*install.Change) error {
	warning, err := file.Check(cmd.Context(), changes...)
	if err != nil {
		return usageError(fmt.Errorf("nothing was changed: %w", err))
	} else if warning != nil {
		warn(cmd, "a host refuses this configuration as it is: "+warning.Error())
	}
	var pages []string
	dangers, widens := 0, false
	for _, change := range changes {
		request, wider, err := change.Describe()
		if err != nil {
			return usageError(err)
		}
		pages = append(pages, request.Text)
		dangers = dangers + request.Dangers
		widens = widens || wider
	}
	shown := strings.Join(pages, "\n")
	if dangers > 0 { // They may have scrolled out of sight.
		prompt += fmt.Sprintf(", with what is marked ! above (%d in all)", dangers)
	}
	if yes && !widens {
		fmt.Fprint(cmd.OutOrStdout(), shown)
	} else if err := agree(cmd, shown, prompt); errors.Is(err, errNobodyToAsk) {
		fmt.Fprint(cmd.OutOrStdout(), shown)
		if widens {
			return usageError(errors.New("nothing was changed: a wider grant needs your y on a terminal, even with --yes"))
		}
		return usageError(errors.New("nothing was changed: run this on a terminal, or agree with --yes"))
	} else if err != nil {
		return err
	}
	if err := file.Commit(cmd.Context(), changes...); err != nil {
		return err
	}
	say(cmd, outcome)
	reloadAfterChange(cmd, file)
	return nil
}

var errNobodyToAsk = errors.New("there is no terminal")

// agree shows a text on the terminal, wherever the output goes, and returns nil if the person there types y.
func agree(cmd *cobra.Command, text, prompt string) error {
	terminal, err := process.OpenTerminal()
	if err != nil {
		return errNobodyToAsk
	}
	defer terminal.Close()
	if !render.ScreenOf(os.Stdin).Terminal {
		return errNobodyToAsk
	}
	typed, err := terminal.Choose(cmd.Context(), strings.TrimSuffix(text, "\n"), render.Line(prompt)+"? [y/N] ", func(typed string) (string, bool) { return typed, true })
	switch {
	case errors.Is(err, process.ErrBackground):
		return errNobodyToAsk
	case typed == "y" || typed == "yes":
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return errors.New("nothing was changed")
	}
	return err
}

// reloadAfterChange only warns of a failure, since an exit code would say that the file is as it was.
func reloadAfterChange(cmd *cobra.Command, file *install.File) {
	if err := reloadHosts(cmd, file.Path()); err != nil {
		warn(cmd, "the configuration was changed, but "+err.Error())
	}
}

func say(cmd *cobra.Command, line string) { fmt.Fprintln(cmd.OutOrStdout(), render.Line(line)) }
