package consent

import (
	"path"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/policy"
)

// No such list is complete. They only choose which rules come first; every rule is shown.
var (
	// launchers run whatever program or code they are given.
	launchers = strings.Fields(`sh bash dash ash zsh ksh csh tcsh fish pwsh busybox python pypy node nodejs deno bun perl ruby php lua luajit
		tclsh expect Rscript R julia java osascript awk gawk mawk sed find env xargs parallel sudo doas su pkexec runuser nice nohup setsid stdbuf
		timeout time watch flock chroot unshare nsenter script strace gdb lldb ssh tmux screen vi vim nvim emacs npx pnpx bunx uvx pipx
		docker podman kubectl systemd-run at crontab shellhost`)
	// builders run the project's code, and with free arguments any other.
	builders = strings.Fields(`make gmake cmake ninja just task npm pnpm yarn pip uv poetry pytest tox nox go cargo rustc gcc cc clang
		mvn gradle dotnet bundle rake gem composer bazel`)
	// These have an option that names a program to run.
	hooked = strings.Fields(`git hg tar zip rsync scp rg fd sort less man sqlite psql`)
)

// risk returns why a rule amounts to more than it seems, or "".
func risk(rule string) string {
	words := strings.Fields(strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(rule))
	if len(words) == 0 {
		return ""
	}
	program := strings.TrimRight(path.Base(words[0]), "0123456789.-")
	free := words[len(words)-1] == "*"
	switch {
	case words[0] == "*":
		return "that is any command"
	case slices.Contains(launchers, program), free && len(words) == 2 && slices.Contains(hooked, program):
		return "that can run any program"
	case free && slices.Contains(builders, program):
		return "that runs the project's code, and can run any program"
	case strings.Contains(words[0], "/") && !path.IsAbs(words[0]):
		return "whoever writes the workspace chooses that program"
	}
	return ""
}

// permits returns a test of whether a grant allows all that part does.
func permits(part policy.Grant) func(*Grant) bool {
	return func(other *Grant) bool {
		g := other.plugin.Grant
		_, err := policy.Narrow(part, policy.Grant{Allow: g.Allow, Ask: g.Ask, Stdin: g.Stdin, SetEnv: g.SetEnv, PassEnv: g.PassEnv})
		return err == nil
	}
}

// stops reports whether one of some deny or ask rules matches all that rule does.
func stops(rules []string, rule string) bool {
	asPrefix := func(rule string) policy.Grant {
		return policy.Grant{Allow: []string{strings.TrimSuffix(" "+rule, " *") + " *"}}
	}
	return slices.ContainsFunc(rules, func(other string) bool {
		_, err := policy.Narrow(asPrefix(rule), asPrefix(other))
		return other == rule || err == nil
	})
}

func (g *Grant) commands() {
	grant := g.plugin.Grant
	run := func(in func(*Grant) bool, verb, rule string) {
		switch why := risk(rule); {
		case why != "":
			g.add(dangerous, in, "%s: %s  (%s)", verb, rule, why)
		case strings.HasSuffix(rule, " *"):
			g.add(ordinary, in, "%s: %s  (* is any arguments)", verb, rule)
		default:
			g.add(ordinary, in, "%s: %s", verb, rule)
		}
	}
	for _, rule := range grant.Allow {
		allowed := permits(policy.Grant{Allow: []string{rule}})
		if g.open {
			g.add(gravest, allowed, "run any command, with any input and all your environment but its secrets (allow: *)")
		} else {
			run(func(other *Grant) bool { return slices.Contains(other.plugin.Grant.Allow, rule) || allowed(other) }, "run", rule)
		}
	}
	for _, rule := range grant.Ask {
		if !g.open {
			run(permits(policy.Grant{Ask: []string{rule}}), "run, if you agree when it asks", rule)
		}
		g.add(restraint, func(other *Grant) bool {
			return stops(slices.Concat(other.plugin.Grant.Ask, other.plugin.Grant.Deny), rule)
		}, "it must ask you before it runs: %s", rule).implied = !g.open
	}
	for _, rule := range grant.Deny {
		g.add(restraint, func(other *Grant) bool { return stops(other.plugin.Grant.Deny, rule) }, "it is denied: %s", rule)
	}
	for i, dir := range grant.BinPath {
		// A folder that moves ahead of another chooses other programs.
		g.add(dangerous, func(other *Grant) bool {
			at := slices.Index(other.plugin.Grant.BinPath, dir)
			return other.open || at >= 0 && !slices.ContainsFunc(other.plugin.Grant.BinPath[:at], func(ahead string) bool {
				return slices.Contains(grant.BinPath[i:], ahead)
			})
		}, "take its programs first from %s, so that whoever writes there chooses them (binPath)", place(dir))
	}
	if grant.Stdin {
		g.add(dangerous, permits(policy.Grant{Stdin: true}), "send any input to its commands, which an interpreter would run (stdin)")
	}
	if grant.AllShells {
		g.add(dangerous, func(other *Grant) bool { return other.plugin.Grant.AllShells }, "read the output of all the agent's other shells, and end them (shells: all)")
	} else if g.entry.Get("shells") != nil {
		g.add(restraint, always, "it sees only its own shells")
	}
}

func (g *Grant) environment() {
	for _, name := range g.plugin.Grant.PassEnv {
		part := policy.Grant{PassEnv: []string{name}}
		// An open grant inherits all but the secrets.
		_, secret := policy.Narrow(part, policy.Grant{Allow: []string{"*"}})
		switch {
		case strings.HasSuffix(name, "*"):
			g.add(dangerous, permits(part), "read all your variables that match %s, secrets too (passEnv)", name)
		case secret != nil:
			g.add(dangerous, permits(part), "read your secret %s (passEnv)", name)
		default:
			g.add(ordinary, permits(part), "read your variable %s (passEnv)", name)
		}
	}
	for _, name := range g.plugin.Grant.SetEnv {
		g.add(dangerous, permits(policy.Grant{SetEnv: []string{name}}), "set the variable %s, which may change what its commands do or run (setEnv)", name)
	}
}
