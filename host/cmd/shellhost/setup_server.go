package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/setup"
	"github.com/shellhost/shellhost/host/internal/approval"
)

// serverFor returns the host that serve's flags describe, once it is seen to load, and notes for the user.
func serverFor(ctx context.Context, client setup.Client, given []string) (server setup.Server, notes []string, err error) {
	flags, args, err := parseServeFlags(given)
	if err != nil {
		return server, nil, usageError(err)
	}
	// The client fills in a variable such as ${workspaceFolder}, so there is no folder to check.
	hasVariable := isClientVariable(flags.workspace)
	if hasVariable {
		if client.Workspace == "" {
			return server, nil, usageError(fmt.Errorf("%s starts the host in the project's folder, so leave out --workspace %s", client.Title, flags.workspace))
		}
		flags.workspace = ""
	}
	file, err := flags.load()
	if err != nil {
		return server, nil, err
	}
	if file.needsSandbox() {
		if canConfine, err := sandboxSupport(); err != nil {
			return server, nil, fmt.Errorf("the sandbox cannot work here, so nothing was written: %w\n"+
				"\"shellhost doctor\" says more about the mend. Or do without it, and %s keeps its own approval of calls:%s",
				err, client.Title, waysWithout("shellhost setup "+client.Name+" --", canConfine))
		}
	}
	optsOut := slices.IndexFunc(file.Host.Plugins, func(p host.Plugin) bool { return !isSandboxed(p) })
	switch {
	case flags.sandboxing() == sandboxNone:
		notes = append(notes, "This host is not sandboxed, so "+client.Title+" keeps its own approval of calls. For the sandbox, leave out --sandbox=false and --confine.")
	case optsOut >= 0:
		notes = append(notes, "The entry of plugin "+file.Host.Plugins[optsOut].Name+" opts out of the sandbox, so "+client.Title+" keeps its own approval of calls.")
	case flags.sandboxing() == sandboxDefault:
		// The client will skip its own approval, so an entry that opts out later must stop the host.
		args = slices.Insert(args, max(0, slices.Index(args, "--login"))+1, "--sandbox")
	}
	if err := tryLoading(ctx, file.Host); err != nil {
		return server, nil, usageError(err)
	}
	if file.Host.Workspace == "" && !hasVariable {
		notes = append(notes, client.WorkspaceNote)
		if client.Workspace != "" {
			args = append(args, "--workspace", client.Workspace)
		}
	}
	// A client that a desktop starts may lack the variable, and its host would then have none of the file's rules.
	if file.isDefault && file.exists && file.path != filepath.Join(os.Getenv("HOME"), ".config", configName) {
		args = append(args, "--config", file.path)
	}
	server = setup.Server{Args: args, Sandboxed: flags.sandboxing() != sandboxNone && optsOut < 0, LongestCall: longestCall(file.Host)}
	server.Command, err = serverCommand(file)
	return server, notes, err
}

func isClientVariable(path string) bool { return strings.HasPrefix(path, "${") }

// parseServeFlags returns the flags, and a command line that means the same in any folder.
func parseServeFlags(given []string) (*hostFlags, []string, error) {
	var flags hostFlags
	var serve, web cobra.Command
	flags.registerForServe(&serve)
	new(httpFlags).register(&web)
	set := serve.Flags()
	set.AddFlagSet(web.Flags())
	set.Usage = func() {}
	var args []string
	err := set.ParseAll(given, func(flag *pflag.Flag, value string) (err error) {
		switch name := flag.Name; {
		case web.Flags().Lookup(name) != nil:
			return fmt.Errorf("--%s is for a shared host, but setup registers one that the client starts, on stdio", name)
		case value == "" || name == "workspace" && isClientVariable(value):
		case name == "config" || name == "workspace" || name == "audit":
			if value, err = absolute(value); err != nil {
				return err
			}
		}
		switch flag.NoOptDefVal {
		case "":
			args = append(args, "--"+flag.Name, value)
		case value:
			args = append(args, "--"+flag.Name)
		default:
			args = append(args, "--"+flag.Name+"="+value)
		}
		return set.Set(flag.Name, value)
	})
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return nil, nil, errors.New(`"shellhost serve --help" lists the flags that may follow --`)
	case err != nil:
		return nil, nil, err
	case set.NArg() > 0:
		return nil, nil, fmt.Errorf("only serve's flags may follow --, and %q is none", set.Arg(0))
	case !set.Changed("login"):
		args = slices.Insert(args, 0, "--login")
	}
	return &flags, slices.Insert(args, 0, "serve"), nil
}

// tryLoading loads the plugins as serve would, but leaves no file behind. A
// scratch folder stands in for a workspace that only the client will know.
func tryLoading(ctx context.Context, cfg host.Config) error {
	if cfg.AuditFile != "" {
		err := unix.Access(cfg.AuditFile, unix.W_OK)
		if errors.Is(err, os.ErrNotExist) {
			err = unix.Access(filepath.Dir(cfg.AuditFile), unix.W_OK)
		} else if info, statErr := os.Stat(cfg.AuditFile); statErr == nil && info.IsDir() {
			err = unix.EISDIR
		}
		if err != nil {
			return fmt.Errorf("cannot write the audit file %s: %w", cfg.AuditFile, err)
		}
	}
	scratch, err := os.MkdirTemp("", "shellhost-setup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	project := filepath.Join(scratch, "project")
	if err := os.Mkdir(project, 0o700); err != nil {
		return err
	}
	cfg.Workspace = cmp.Or(cfg.Workspace, project)
	cfg.CacheDir = filepath.Join(scratch, "cache")
	cfg.AuditFile = ""
	cfg.Logger = nil
	cfg.Login = false
	h, err := host.New(ctx, cfg)
	if err != nil {
		return err
	}
	return h.Close()
}

// longestCall is the time for a question to lapse and then for the longest wait, with a minute to spare.
func longestCall(cfg host.Config) time.Duration {
	const spare = time.Minute
	// The clients written in JavaScript end a call at once if its timeout passes 2³¹ ms.
	const most = 24 * 24 * time.Hour
	wait := cmp.Or(cfg.Limits.MaxWait, time.Minute) // The default is just under that.
	for _, p := range cfg.Plugins {
		wait = max(wait, p.MaxWait)
	}
	return approval.Patience + min(wait, most).Round(time.Second) + spare
}

// serverCommand returns the path by which a client is to start this binary.
func serverCommand(file *configuration) (string, error) {
	untrusted, err := untrustedFolders(file.File)
	if err != nil {
		return "", err
	}
	path, err := lastingPath(untrusted)
	if err != nil {
		return "", err
	}
	// A sandboxed host protects its own binary, and an unconfined shell can write anything.
	onlyConfined := func(p host.Plugin) bool {
		return p.Grant.Confine != nil && (file.flags.sandboxing() == sandboxNone || !isSandboxed(p))
	}
	if slices.ContainsFunc(file.Host.Plugins, onlyConfined) && untrusted.Has(path) {
		return "", usageError(fmt.Errorf(`a confined shell could replace %s, so nothing was written; `+
			`install it outside your projects, as "go install" does, and run setup from another folder`, path))
	}
	return path, nil
}
