package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// A sandboxing says which plugins the flags put in the sandbox.
type sandboxing int

const (
	sandboxNone    sandboxing = iota
	sandboxDefault            // those whose entries do not opt out
	sandboxAll
)

func (f *hostFlags) sandboxing() sandboxing {
	switch {
	case !f.sandbox:
		return sandboxNone
	case f.set.Changed("sandbox"):
		return sandboxAll
	case f.confine:
		return sandboxNone
	}
	return sandboxDefault
}

func (s sandboxing) load(path string) (*config.File, error) {
	switch s {
	case sandboxAll:
		return config.LoadSandboxed(path)
	case sandboxDefault:
		return config.LoadServed(path)
	}
	return config.Load(path)
}

func isSandboxed(p host.Plugin) bool {
	c := p.Grant.Confine
	return c != nil && c.Isolate != nil && *c.Isolate
}

// needsSandbox reports whether the flags have put any plugin in the sandbox.
func (c *configuration) needsSandbox() bool {
	return c.flags.sandboxing() != sandboxNone && slices.ContainsFunc(c.Host.Plugins, isSandboxed)
}

// sandboxWarnings names the plugins that have what an operator would not expect of a sandboxed host: no
// sandbox, or the machine's network. It is silent about either if the operator has given it to the built-in plugin too.
func sandboxWarnings(plugins []host.Plugin) (warnings []string) {
	add := func(has func(host.Plugin) bool, format string) {
		if slices.ContainsFunc(plugins, func(p host.Plugin) bool { return p.Name == host.BuiltinName && has(p) }) {
			return
		}
		for _, p := range plugins {
			if has(p) {
				warnings = append(warnings, fmt.Sprintf(format, p.Name))
			}
		}
	}
	add(func(p host.Plugin) bool { return grant.CanStart(p.Grant) && !isSandboxed(p) },
		"plugin %s runs its commands outside the sandbox, since its entry has confine: false or isolate: false")
	add(func(p host.Plugin) bool { return isSandboxed(p) && p.Grant.Confine.Network },
		"plugin %s has network: inet, so even in the sandbox its shells reach this machine's services and the whole network; "+
			"run shellhost update %[1]s if shellhost add installed it, or set confine.network in its entry to loopback or a list of destinations")
	return warnings
}

const (
	confinedWay   = "--confine        commands write only the workspace, and have no network"
	unconfinedWay = "--sandbox=false  commands have all of your powers"
)

// waysWithout lists, on lines of their own, how a command can do without the sandbox.
func waysWithout(command string, canConfine bool) string {
	lines := "\n  " + command + " " + unconfinedWay
	if canConfine {
		lines = "\n  " + command + " " + confinedWay + lines
	}
	return lines
}

// sandboxSupport returns why this machine cannot make a sandbox, if so, and whether it can at least confine.
func sandboxSupport() (canConfine bool, err error) {
	if _, err := tracker.Unstable.ConfinementSupport(); err != nil {
		return false, err
	}
	return true, tracker.Unstable.IsolationSupport()
}

// withAlternatives adds to the error of a host that did not start what else to try, if the sandbox cannot work.
// It is worked out only after a failure, since trying the namespaces would slow every start.
func (c *configuration) withAlternatives(err error) error {
	if !c.flags.serves || !c.needsSandbox() {
		return err
	}
	const command = "shellhost serve"
	if canConfine, lack := sandboxSupport(); lack != nil {
		return fmt.Errorf("%w\nThe sandbox cannot work on this machine as it is; \"shellhost doctor\" says more about the mend. Or do without it:%s", err, waysWithout(command, canConfine))
	}
	workspace, _ := filepath.Abs(c.Host.Workspace) // Without a current folder, the error says so already.
	workspace = paths.Resolve(workspace)
	hasHome := paths.Within(workspace, paths.Resolve(cmp.Or(os.Getenv("HOME"), "/")))
	if hasHome || workspace == "/tmp" || workspace == "/var/tmp" {
		return fmt.Errorf("%w\nThe sandbox cannot have %s as its workspace. Start in a project's folder, or name one with --workspace. Or do without it:%s", err, workspace, waysWithout(command, !hasHome))
	}
	return err
}
