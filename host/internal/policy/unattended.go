package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
)

// A setting is a variable, or a key of git's configuration, with its value.
type setting struct {
	name, value string
	// outranks lists the more general variables that programs ignore once this is set.
	outranks []string
}

var pager, editor = []string{"PAGER"}, []string{"VISUAL", "EDITOR"}

// unattended keeps programs from waiting for a person who is not there. Each
// tool's own variable is here because it outranks the tool's configuration files.
var unattended = []setting{
	{"PAGER", "cat", nil}, {"MANPAGER", "cat", pager}, {"SYSTEMD_PAGER", "cat", pager}, {"GH_PAGER", "cat", pager},
	{"PSQL_PAGER", "cat", pager}, {"BAT_PAGER", "cat", pager}, {"DELTA_PAGER", "cat", pager}, {"AWS_PAGER", "", pager},

	{"EDITOR", "false", nil}, {"VISUAL", "false", editor}, {"GH_EDITOR", "false", editor}, {"PSQL_EDITOR", "false", editor},
	{"SYSTEMD_EDITOR", "false", editor}, {"SUDO_EDITOR", "false", editor}, {"KUBE_EDITOR", "false", editor},
	{"HGEDITOR", "false", editor}, {"SVN_EDITOR", "false", editor},

	{"GIT_TERMINAL_PROMPT", "0", nil}, {"SSH_ASKPASS_REQUIRE", "never", nil}, {"GCM_INTERACTIVE", "never", nil}, {"GH_PROMPT_DISABLED", "1", nil},

	{"PYTHONUNBUFFERED", "1", nil}, {"PYTHON_BASIC_REPL", "1", nil},
}

// Git's own variables would beat git -c. So they are not inherited, and its defaults go
// through GIT_CONFIG_COUNT, which outranks every file and yields to -c.
var (
	gitVariables = []string{"GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_ASKPASS"}

	unattendedGit = []setting{
		// An editor that changes nothing: a merge or rebase --continue keeps the
		// message it has, and a commit without one fails.
		{"core.editor", "true", editor},
		// This undoes a file's value. A plain true would also beat -c core.editor and GIT_EDITOR in a rebase.
		{"sequence.editor", `f() { eval "$(git var GIT_EDITOR)" '"$@"'; }; f`, nil},
		{"core.pager", "cat", pager},
		{"core.askPass", "", []string{"SSH_ASKPASS"}},
	}

	// pagedCommands may each have a pager of their own in a file, which outranks core.pager.
	// Only a terminal gets a pager, so only there is that undone.
	pagedCommands = []string{"log", "show", "diff", "blame", "reflog", "grep", "shortlog", "range-diff", "branch", "tag"}
)

// chosen returns a variable of the host's if the grant's passEnv names it in full. No default beats such a one.
func (p *Policy) chosen(name string) (value string, ok bool) {
	if !slices.Contains(p.grant.PassEnv, name) && !slices.Contains(p.grant.inheritEnv, name) {
		return "", false
	}
	return environ.Lookup(p.inherited, name)
}

// yielding returns s with the value of a chosen variable that it would otherwise beat.
func (p *Policy) yielding(s setting) setting {
	for _, name := range s.outranks {
		if value, ok := p.chosen(name); ok {
			s.value = value
			break
		}
	}
	return s
}

// withoutPrompts returns the inherited variables with the defaults, but for git's configuration.
func (p *Policy) withoutPrompts() []string {
	env := slices.Clone(p.inherited)
	for _, name := range gitVariables {
		if _, ok := p.chosen(name); !ok {
			env = environ.Unset(env, name)
		}
	}
	_, hasAskPass := p.chosen("SSH_ASKPASS")
	for _, s := range unattended {
		if _, ok := p.chosen(s.name); !ok && (!hasAskPass || s.name != "SSH_ASKPASS_REQUIRE") {
			env = environ.Set(env, s.name, p.yielding(s).value)
		}
	}
	return env
}

// configureGit adds git's defaults after the entries that env has under GIT_CONFIG_COUNT,
// leaving out the keys that those set. It may change env.
func (p *Policy) configureGit(env []string, terminal bool) []string {
	count := 0
	if text := strings.TrimSpace(environ.Get(env, "GIT_CONFIG_COUNT")); text != "" {
		var err error
		if count, err = strconv.Atoi(text); err != nil || count < 0 || count > len(env) {
			return env // Git refuses to run with such a count, and says why.
		}
	}
	taken := map[string]bool{}
	for _, entry := range env {
		if rest, ok := strings.CutPrefix(entry, "GIT_CONFIG_KEY_"); ok {
			number, key, _ := strings.Cut(rest, "=")
			if n, err := strconv.Atoi(number); err == nil && n < count {
				taken[strings.ToLower(key)] = true
			}
		}
	}
	add := func(s setting) {
		if !taken[strings.ToLower(s.name)] {
			env = environ.Set(env, "GIT_CONFIG_KEY_"+strconv.Itoa(count), s.name)
			env = environ.Set(env, "GIT_CONFIG_VALUE_"+strconv.Itoa(count), s.value)
			count++
		}
	}
	for _, s := range unattendedGit {
		add(p.yielding(s))
	}
	if terminal {
		for _, command := range pagedCommands {
			add(setting{name: "pager." + command, value: `eval "$(git var GIT_PAGER)"`})
		}
	}
	return environ.Set(env, "GIT_CONFIG_COUNT", strconv.Itoa(count))
}
