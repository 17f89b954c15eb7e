package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/internal/paths"
)

func reloadCommand() *cobra.Command {
	var configs []string
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Have your running hosts read their configuration and modules again",
		Long: `Have your running hosts read their configuration and modules again. Every shell is
kept, and those that the new grants would not have started are listed. A host whose
reload fails stays as it was, and the exit code is then 1.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if slices.Contains(configs, "") {
				return usageError(errors.New("--config is empty; name a file, or leave it out to reload every host"))
			}
			hosts, err := hostsReading(cmd, configs)
			switch {
			case err != nil:
				return err
			case len(hosts) > 0:
			case len(configs) > 0:
				warn(cmd, "no running host reads "+strings.Join(configs, " or ")+", so none was reloaded")
			default:
				warn(cmd, "no host is running, so none was reloaded")
			}
			return reloadEach(cmd, hosts)
		},
	}
	cmd.Flags().StringArrayVar(&configs, "config", nil, "reload only the hosts that read this `file`; may be repeated")
	return cmd
}

// reloadHosts has the running hosts that read a configuration file reload, and prints what happened.
// If there are none it prints nothing, and returns nil.
func reloadHosts(cmd *cobra.Command, config string) error {
	hosts, err := hostsReading(cmd, []string{config})
	if err != nil { // No host listens in a folder that cannot be used.
		warn(cmd, "running hosts were not reloaded: "+err.Error())
	}
	return reloadEach(cmd, hosts)
}

// hostsReading returns the hosts that read one of the files, or all hosts if none is given.
func hostsReading(cmd *cobra.Command, configs []string) ([]control.Host, error) {
	hosts, err := control.Hosts(cmd.Context(), control.Dir())
	if len(configs) == 0 {
		return hosts, err
	}
	return slices.DeleteFunc(hosts, func(h control.Host) bool {
		if h.Err != nil {
			warn(cmd, fmt.Sprintf("the host with pid %d may need shellhost reload: %v", h.PID, h.Err))
		}
		return !slices.ContainsFunc(configs, func(config string) bool {
			path, err := absolute(config)
			return err == nil && h.Config != "" && paths.Resolve(path) == paths.Resolve(h.Config)
		})
	}), err
}

// reloadEach takes the hosts in turn, so that the first compiles a new module for all.
func reloadEach(cmd *cobra.Command, hosts []control.Host) error {
	var failures []error
	for _, h := range hosts {
		var done control.Reloaded
		err := h.Err
		if err == nil {
			done, err = h.Reload(cmd.Context())
		}
		switch {
		case err == nil:
			printReloaded(cmd, h.PID, done)
		case errors.Is(err, control.ErrHostGone):
		default:
			failures = append(failures, fmt.Errorf("the host with pid %d was not reloaded: %w", h.PID, err))
		}
	}
	return errors.Join(failures...)
}

func printReloaded(cmd *cobra.Command, pid int, done control.Reloaded) {
	say := func(format string, args ...any) {
		fmt.Fprintln(cmd.OutOrStdout(), render.Line(fmt.Sprintf(format, args...)))
	}
	say("Reloaded the host with pid %d from %s. Plugins: %s.", pid, cmp.Or(done.Config, "the defaults"), cmp.Or(strings.Join(done.Plugins, ", "), "none"))
	if len(done.Stale) > 0 {
		say("These shells run on, but take no more input; shellhost kill ends one:")
	}
	for _, shell := range done.Stale {
		say("  %s  %s  %s", shell.ID, shell.Client, shell.Command)
		say("    %s", shell.Reason)
	}
	for _, warning := range done.Warnings {
		warn(cmd, fmt.Sprintf("the host with pid %d: %s", pid, warning))
	}
}
