package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/sandbox/tools"
	"github.com/shellhost/shellhost/host/internal/secret"
)

// Git refuses to run if it lacks one of these that GIT_CONFIG_COUNT counts.
const gitKeyPrefix, gitValuePrefix = "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"

// Withheld returns the sorted names of the variables whose secrets shells do not inherit, and that passEnv could let through.
// Shells may have such a variable without its secret.
func (p *Policy) Withheld() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.withheld)), func(name string) bool {
		return p.withheld[name] != isSecret && p.withheld[name] != hasSecret
	})
}

// isHostToken also finds a token that was copied into another variable.
func (s Scope) isHostToken(name, value string) bool {
	const shortest = 16 // A shorter token could be in another value by chance.
	return slices.ContainsFunc(s.Secrets, func(variable string) bool {
		token := environ.Get(s.Environ, variable)
		return name == variable || len(token) >= shortest && strings.Contains(value, token)
	})
}

// isNamedSecret looks less closely for an unconfined shell, which can read the user's files anyway.
func (p *Policy) isNamedSecret(name, value string) bool {
	if number, ok := strings.CutPrefix(name, gitKeyPrefix); ok && number != "" && strings.Trim(number, "0123456789") == "" {
		return false
	}
	if p.unconfined {
		return secret.IsPlainName(name)
	}
	// A registry's own name may have a secret's word, as in CARGO_REGISTRIES_KEY_TEAM_INDEX.
	return (secret.IsPlainName(name) || secret.IsNamed(name, value)) && !tools.IsRegistry(name)
}

// inheritWithoutSecrets gives shells as much of a variable as is no secret.
func (p *Policy) inheritWithoutSecrets(name, value string, host []string) {
	kept, ok := value, true
	if !p.unconfined {
		kept, ok = withoutSecrets(name, value, host)
	}
	if !ok {
		p.withheld[name] = isSecret
		return
	}
	if kept != value {
		p.withheld[name] = hasSecret
	}
	p.inherited = environ.Set(p.inherited, name, kept)
}

// withoutSecrets returns false if nothing of a variable can be kept.
func withoutSecrets(name, value string, host []string) (string, bool) {
	kept, ok := secret.Remove(value)
	number, isGitValue := strings.CutPrefix(name, gitValuePrefix)
	switch {
	case isGitValue:
		return tools.GitValue(environ.Get(host, gitKeyPrefix+number), value), true
	case strings.HasPrefix(name, "BASH_FUNC_"): // Code that lost a word would do something else.
		return value, ok
	case ok:
		return kept, kept != "" || value == ""
	case strings.HasPrefix(name, gitKeyPrefix):
		return "shellhost.withheld", true
	case tools.IsRegistry(name):
		return secret.UnusableURL, true
	}
	return "", false
}
