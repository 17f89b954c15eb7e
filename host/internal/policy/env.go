package policy

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/sandbox/tools"
)

var (
	// basics is what a closed grant's shells inherit, besides a PATH.
	basics = []string{"HOME", "USER", "LANG", "LC_*", "TZ"}
	// provided are not missed by a closed grant's shells, since a shell or its confinement sets them anew.
	provided = []string{"_", "SHLVL", "TMPDIR", "XDG_CACHE_HOME", "GOCACHE", "npm_config_cache", "npm_config_userconfig"}
	// stale describes the host's own terminal and directory, and would mislead a shell.
	stale = []string{"COLUMNS", "LINES", "PWD", "OLDPWD"}

	namePattern = lazy.Regexp(`^[^=*\s\x00$,]*\*?$`)
)

// CheckName reports what is wrong with an entry of setEnv or passEnv.
func CheckName(name string) error {
	if name == "" || !namePattern().MatchString(name) {
		return fmt.Errorf("bad variable name %q: give one name without a value, such as GIT_TRACE, or its beginning and a *, such as GO*", name)
	}
	return nil
}

func named(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return name == pattern || wild && strings.HasPrefix(name, prefix)
	})
}

// A reason says why a variable of the host's is not inherited.
type reason int

const (
	notGranted reason = iota + 1 // A closed grant inherits only what it names.
	isSecret
	hasSecret // Shells inherit the rest of it, such as a URL's host.
	hostToken // Not even passEnv lets it through.
)

// inherit sorts the host's variables into those that every shell starts with, and the rest.
func (p *Policy) inherit(scope Scope) {
	p.withheld = map[string]reason{}
	for _, entry := range scope.Environ {
		name, value, ok := strings.Cut(entry, "=")
		switch {
		case !ok || name == "" || slices.Contains(stale, name):
		case scope.isHostToken(name, value):
			p.withheld[name] = hostToken
		case named(p.grant.PassEnv, name):
			p.inherited = environ.Set(p.inherited, name, value)
		case p.isNamedSecret(name, value):
			p.withheld[name] = isSecret
		case p.open || named(basics, name) || named(p.grant.inheritEnv, name) || p.isToolchain(name, value) || !p.unconfined && tools.IsRegistry(name):
			p.inheritWithoutSecrets(name, value, scope.Environ)
		case !named(provided, name):
			p.withheld[name] = notGranted
		}
	}
	if !p.open {
		p.inherited = environ.Set(p.inherited, "PATH", p.path.String())
	}
	p.base = p.withoutPrompts()
	p.env = p.configureGit(slices.Clone(p.base), false)
	maps.DeleteFunc(p.withheld, func(name string, why reason) bool {
		_, set := environ.Lookup(p.env, name)
		return set && why != hasSecret
	})
}

// isToolchain reports whether a variable selects a toolchain, and one that no repository could have put there.
// Without those, the shims and proxies in a closed grant's PATH find no toolchain, or the wrong one.
func (p *Policy) isToolchain(name, value string) bool {
	if tools.IsVersion(name) && !strings.Contains(value, "/") {
		return true
	}
	return tools.IsHome(name) && !slices.ContainsFunc(filepath.SplitList(value), p.isUntrusted)
}

// environment returns the whole environment of one shell.
func (p *Policy) environment(req *abi.StartRequest, dir string) ([]string, *abi.Refusal) {
	const room = 8 // for PWD and what confinement adds
	if len(req.Env) == 0 && !req.TTY {
		return append(append(make([]string, 0, len(p.env)+room), p.env...), "PWD="+dir), nil
	}
	env := append(slices.Clone(p.base), "PWD="+dir)
	if req.TTY {
		env = environ.Set(env, "TERM", "xterm-256color")
	}
	env = slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := req.Env[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(req.Env)) {
		switch {
		case name == "" || strings.Contains(name, "="):
			return nil, abi.Refuse(abi.CodeInvalid, "env: %q is not the name of a variable", excerpt(name))
		case p.open || named(p.grant.SetEnv, name):
			env = append(env, name+"="+req.Env[name])
		case len(p.grant.SetEnv) == 0:
			return nil, p.denied("may not set %q in env: its grant has no setEnv", excerpt(name))
		default:
			return nil, p.denied("may not set %q in env: its grant's setEnv allows %s", excerpt(name), list(p.grant.SetEnv))
		}
	}
	return p.configureGit(env, req.TTY), nil
}
