package policy

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/environ"
)

// unattended keeps programs from waiting for a person who is not there. Each
// tool's own variable is here because it outranks PAGER or EDITOR, and the
// tool's configuration files too.
var unattended = []string{
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "GH_PAGER=cat",
	"PSQL_PAGER=cat", "BAT_PAGER=cat", "DELTA_PAGER=cat", "AWS_PAGER=",

	"EDITOR=false", "VISUAL=false", "GH_EDITOR=false", "PSQL_EDITOR=false", "SYSTEMD_EDITOR=false",
	"SUDO_EDITOR=false", "KUBE_EDITOR=false", "HGEDITOR=false", "SVN_EDITOR=false",
	// An editor that changes nothing: a merge or rebase --continue keeps the
	// message it has, and a commit without one fails.
	"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",

	// An empty GIT_ASKPASS overrides core.askPass and SSH_ASKPASS as well.
	"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never",
	"GCM_INTERACTIVE=never", "GH_PROMPT_DISABLED=1",

	"PYTHONUNBUFFERED=1",
}

var (
	// basics is what a closed grant's shells inherit, besides a PATH.
	basics = []string{"HOME", "USER", "LANG", "LC_*", "TZ"}
	// stale describes the host's own terminal and directory, and would mislead a shell.
	stale = []string{"COLUMNS", "LINES", "PWD", "OLDPWD"}

	secretName = regexp.MustCompile(`(?i)(^|_)(KEYS?|APIKEY|TOKEN|SECRETS?|PASS(WORDS?|WD|PHRASE)?|PGPASSWORD|CREDENTIALS?)(_|$)`)
	// Without these, git refuses the GIT_CONFIG_COUNT that comes with them.
	gitConfigKey = regexp.MustCompile(`^GIT_CONFIG_KEY_\d+$`)
	namePattern  = regexp.MustCompile(`^[^=*\s\x00$,]*\*?$`)
)

// CheckName reports what is wrong with an entry of setEnv or passEnv.
func CheckName(name string) error {
	if name == "" || !namePattern.MatchString(name) {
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

// inherit returns the variables that every shell of a grant starts with.
func inherit(scope Scope, open bool, pass []string) []string {
	var env []string
	for _, entry := range scope.Environ {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || slices.Contains(stale, name) || scope.isSecret(name, value) {
			continue
		}
		harmless := !secretName.MatchString(name) || gitConfigKey.MatchString(name)
		if named(pass, name) || harmless && (open || named(basics, name)) {
			env = environ.Set(env, name, value)
		}
	}
	for _, entry := range unattended {
		name, value, _ := strings.Cut(entry, "=")
		env = environ.Set(env, name, value)
	}
	return env
}

// isSecret also finds a secret that was copied into another variable.
func (s Scope) isSecret(name, value string) bool {
	const shortest = 16 // A shorter secret could be in another value by chance.
	return slices.ContainsFunc(s.Secrets, func(secret string) bool {
		token := environ.Get(s.Environ, secret)
		return name == secret || len(token) >= shortest && strings.Contains(value, token)
	})
}

// environment returns the whole environment of one shell.
func (p *Policy) environment(req *abi.StartRequest, dir string) ([]string, *abi.Refusal) {
	const room = 8 // for PWD, TERM and what confinement adds
	env := append(make([]string, 0, len(p.env)+len(req.Env)+room), p.env...)
	env = append(env, "PWD="+dir)
	if req.TTY {
		env = environ.Set(env, "TERM", "xterm-256color")
	}
	if len(req.Env) == 0 {
		return env, nil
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
	return env, nil
}
