package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/internal/document"
)

// metricsTokenEnv names the variable whose token reads every client's metrics.
const metricsTokenEnv = "SHELLHOST_METRICS_TOKEN"

// hostFlags are the flags of every command that loads plugins.
type hostFlags struct {
	configs                 []string // each --config that was given; the last is in force
	workspace, audit        string
	confine, sandbox, login bool
	serves                  bool // they are serve's, for which the sandbox is the default
	watch                   bool // only serve has this flag
	maxWait                 time.Duration
	allowNet                []string
	logLevel                slog.Level
	logFormat               string
	set                     *pflag.FlagSet
}

func (f *hostFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.set = flags
	flags.StringArrayVar(&f.configs, "config", nil, "read plugins, grants and limits from this YAML `file` (default: ~/.config/shellhost/config.yaml if it exists, else the built-in shell plugin)")
	flags.StringVar(&f.workspace, "workspace", "", "run shells in this `folder` (default: the configuration's, or the current one)")
	flags.BoolVar(&f.sandbox, "sandbox", f.serves, "isolate shells: they see the system, your toolchains and the workspace, and reach only their own loopback; if given, no plugin may opt out")
	flags.StringArrayVar(&f.allowNet, "allow-net", nil, "let sandboxed shells reach this `destination`, such as example.com, '*.example.org' or localhost:6379; may be repeated")
	flags.BoolVar(&f.confine, "confine", false, "in place of the sandbox, only confine shells: they write the workspace and have no network, which needs no namespaces")
	flags.BoolVar(&f.login, "login", false, "give shells the environment of your login shell, for a host that a desktop starts")
	flags.Func("max-wait", "let a tool call wait on shells for this `duration` at most (default: the configuration's, or 55s)", func(text string) (err error) {
		f.maxWait, err = document.ParseDuration(text)
		return err
	})
	flags.StringVar(&f.audit, "audit", "", "append a JSON line to this `file` for each start, refusal, input, signal, exit and blocked connection")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "log at this `level` and above: debug (which has the text of commands), info, warn or error")
	flags.StringVar(&f.logFormat, "log-format", "text", "write the log in this `format`: text or json")
	// These fail only for a flag that does not exist.
	_ = cmd.MarkFlagFilename("config", "yaml", "yml", "json")
	_ = cmd.MarkFlagDirname("workspace")
}

// registerForServe is register, with serve's own flag and default.
func (f *hostFlags) registerForServe(cmd *cobra.Command) {
	f.serves = true
	f.register(cmd)
	cmd.Flags().BoolVar(&f.watch, "watch", false, "reload a plugin's module when its file changes; grants change only by shellhost reload")
}

// load reads the configuration, applies the flags to it, and logs what is odd. Its errors are usage errors.
func (f *hostFlags) load() (*configuration, error) {
	if f.logFormat != "text" && f.logFormat != "json" {
		return nil, usageError(fmt.Errorf("--log-format is text or json, not %q", f.logFormat))
	}
	file, err := f.read()
	if err != nil {
		return nil, usageError(err)
	}
	file.Host.Logger = f.logger(os.Stderr)
	for _, warning := range file.warnings {
		file.Host.Logger.Warn(warning)
	}
	return file, nil
}

// apply lays the flags over a configuration.
func (f *hostFlags) apply(file *config.File) (err error) {
	if f.workspace != "" {
		if file.Host.Workspace, err = absolute(f.workspace); err != nil {
			return err
		}
	}
	if f.confine {
		file.Confine()
	}
	if err := file.AllowNet(f.allowNet...); err != nil {
		return err
	}
	file.Host.Login = file.Host.Login || f.login
	file.Host.Limits.MaxWait = cmp.Or(f.maxWait, file.Host.Limits.MaxWait)
	file.Host.AuditFile = f.audit
	file.Host.Secrets = append(file.Host.Secrets, config.TokenEnv, metricsTokenEnv)
	return nil
}

// absolute is filepath.Abs, but ~ begins a path at the home folder: an MCP client runs no shell that would expand it.
func absolute(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find %s: %w", path, err)
		}
		path = home + path[1:]
	}
	return filepath.Abs(path)
}

func (f *hostFlags) logger(w io.Writer) *slog.Logger {
	opts := &slog.HandlerOptions{Level: f.logLevel}
	if f.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, opts))
	}
	return slog.New(slog.NewTextHandler(w, opts))
}

const configName = "shellhost/config.yaml"

// defaultConfig returns the path of the file that stands in for --config, whether or not it exists.
func defaultConfig() (string, error) {
	dir := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) { // The specification has a relative one ignored.
		home := os.Getenv("HOME")
		if !filepath.IsAbs(home) {
			return "", errors.New("there is no default configuration file: set HOME or XDG_CONFIG_HOME, or give --config")
		}
		dir = filepath.Join(home, ".config")
	}
	return filepath.Join(dir, configName), nil
}
