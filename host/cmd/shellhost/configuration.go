package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/document"
)

// A configuration is what a file and the flags say together.
type configuration struct {
	*config.File
	flags *hostFlags
	// path is absolute. If isDefault, no --config named it, and the file need not exist.
	// It is empty if there is no home folder to have one.
	path              string
	isDefault, exists bool
	// isStream means that the file is a pipe or a device, which would not say the same again.
	isStream bool
	warnings []string
}

// read reads the file that the flags name, or else the default one, and applies the flags to it.
func (f *hostFlags) read() (*configuration, error) {
	c := &configuration{flags: f}
	name, err := c.locate()
	if err != nil {
		return nil, err
	}
	load := f.sandboxing().load
	if c.File, err = load(name); err != nil {
		return nil, err
	}
	inForce := c.path
	if defaults, _ := load(""); !c.exists || c.isEmpty(defaults) {
		inForce = "the default configuration, under which the built-in shell plugin may run any command"
		if c.exists {
			c.warnings = append(c.warnings, c.path+" sets nothing; in force is "+inForce)
		}
	}
	switch n := len(f.configs); {
	case n > 1:
		c.warnings = append(c.warnings, fmt.Sprintf("--config was given %d times (%s), and only the last counts; in force is %s", n, strings.Join(f.configs, ", "), inForce))
	case n == 1 && c.isDefault:
		c.warnings = append(c.warnings, "--config is empty, as if from a variable that is not set; in force is "+inForce)
	}
	if f.sandboxing() != sandboxNone {
		c.warnings = append(c.warnings, sandboxWarnings(c.Host.Plugins)...)
	}
	// A reload or another host would read the default file, even if it is absent now or another is in force.
	if path, err := defaultConfig(); err == nil && !slices.Contains(c.Host.Protected, path) {
		c.Host.Protected = append(c.Host.Protected, path)
	}
	return c, f.apply(c.File)
}

// locate finds the file, and returns the name by which to read it. That is empty if there is none.
func (c *configuration) locate() (name string, err error) {
	if given := c.flags.configs; len(given) > 0 {
		name = given[len(given)-1]
	}
	c.isDefault = name == ""
	if !c.isDefault {
		c.path, err = absolute(name)
		if strings.HasPrefix(name, "~/") {
			name = c.path
		}
	} else {
		c.path, _ = defaultConfig() // Without a home folder there is no such file.
		// A link that leads nowhere counts as a file: its rules are missing, which is an error.
		switch _, err := os.Lstat(c.path); {
		case err == nil:
			name = c.path
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR):
			c.warnings = append(c.warnings, fmt.Sprintf("cannot look for a configuration (%v), so the built-in shell plugin may run any command", err))
		}
	}
	if info, err := os.Stat(name); err == nil {
		c.isStream = !info.Mode().IsRegular() && c.path != os.DevNull
	}
	c.exists = name != ""
	return name, err
}

// isEmpty reports whether the file has no settings, given what no file at all loads as.
func (c *configuration) isEmpty(defaults *config.File) bool {
	defaults.Host.Protected = c.Host.Protected
	if !reflect.DeepEqual(c.File, defaults) {
		return false
	} else if c.isStream {
		return true
	}
	// A file that spells out the defaults means them.
	data, err := bounded.ReadFile(c.path, "a configuration", document.MaxSize)
	if err != nil {
		return false
	}
	root, err := document.Parse(c.path, data)
	return err == nil && (root.Absent() || !slices.ContainsFunc(root.Keys, func(key *document.Value) bool { return key.Text != "$schema" }))
}

// plugins gives each plugin limits.maxWait as its own, which is how a reload can change that limit.
func (c *configuration) plugins() []host.Plugin {
	plugins := slices.Clone(c.Host.Plugins)
	for i := range plugins {
		plugins[i].MaxWait = cmp.Or(plugins[i].MaxWait, c.Host.Limits.MaxWait)
	}
	return plugins
}

// needRestart names the settings that differ from those of a running host, and that a reload cannot change.
func (c *configuration) needRestart(running *configuration) (keys []string) {
	now, was := c.Host, running.Host
	byName := func(clients []config.Client) map[string]config.Client {
		named := map[string]config.Client{}
		for _, client := range clients {
			named[client.Name] = client
		}
		return named
	}
	for key, same := range map[string]bool{
		"workspace":              now.Workspace == was.Workspace,
		"shell":                  now.Shell == was.Shell,
		"login":                  now.Login == was.Login,
		"limits.runningShells":   now.Limits.RunningShells == was.Limits.RunningShells,
		"limits.finishedShells":  now.Limits.FinishedShells == was.Limits.FinishedShells,
		"limits.outputPerStream": now.Limits.OutputPerStream == was.Limits.OutputPerStream,
		"limits.outputTotal":     now.Limits.OutputTotal == was.Limits.OutputTotal,
		"clients":                reflect.DeepEqual(byName(c.Clients), byName(running.Clients)),
	} {
		if !same {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
