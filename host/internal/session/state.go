package session

import (
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi/phrase"
)

// A state is how a session's shell differs from a new one. Once made, it is never changed.
// What it does not name follows the host, which may give each start another value.
type state struct {
	variables []variable
	unset     []string
	functions []function
	// inherited has the functions that came in the environment. Those that are left are in functions too.
	inherited []string
	confined  bool // a confined shell left it
}

type variable struct {
	name  string
	flags string // the letters of declare's options
	// A variable that was only declared is not set. An array has elements and no value.
	set      bool
	value    string
	elements []element
}

type element struct{ key, value string }

type function struct{ name, flags, text string }

func (v variable) has(flags string) bool { return strings.ContainsAny(v.flags, flags) }

// shellsOwn has the variables that describe one shell, its options or its descriptors.
var shellsOwn = setOf(`_ PWD SHLVL PPID UID EUID GROUPS RANDOM SRANDOM SECONDS EPOCHSECONDS EPOCHREALTIME LINENO HISTCMD
	OPTIND FUNCNAME PIPESTATUS DIRSTACK COMP_WORDBREAKS COPROC COPROC_PID SHELLOPTS BASHOPTS BASH BASHPID BASH_ALIASES
	BASH_ARGC BASH_ARGV BASH_ARGV0 BASH_CMDS BASH_COMMAND BASH_EXECUTION_STRING BASH_LINENO BASH_MONOSECONDS BASH_REMATCH
	BASH_SOURCE BASH_SUBSHELL BASH_TRAPSIG BASH_VERSINFO BASH_VERSION BASH_XTRACEFD`)

// shellsDefaults has the variables that bash sets by itself. They are the session's once they are exported.
var shellsDefaults = setOf(`TERM COLUMNS LINES SHELL HOSTNAME HOSTTYPE MACHTYPE OSTYPE OPTERR POSIXLY_CORRECT BASH_LOADABLES_PATH`)

// initial has the values that other variables have in a new bash.
var initial = map[string]string{"IFS": " \t\n", "PS4": "+ "}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// isGitConfig reports whether a variable is part of git's list of settings, which makes sense only as a whole.
func isGitConfig(name string) bool {
	return name == "GIT_CONFIG_COUNT" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") || strings.HasPrefix(name, "GIT_CONFIG_VALUE_")
}

// overridden reports whether the request's env takes the place of what the session has for a variable.
func (r *Run) overridden(name string) bool {
	_, ok := r.own[name]
	if !ok && isGitConfig(name) {
		_, ok = r.own["GIT_CONFIG_COUNT"]
	}
	return ok
}

// stateAfter returns what the session has changed, given all that its shell had in the end.
func (r *Run) stateAfter(d *dump) *state {
	after := &state{confined: r.confined, functions: d.functions}
	given := make(map[string]string, len(r.env))
	for _, entry := range r.env {
		name, value, _ := strings.Cut(entry, "=")
		if function, ok := functionIn(name); ok {
			after.inherited = append(after.inherited, function)
		} else if isName(name) {
			given[name] = value
		}
	}
	earlier := make(map[string]variable, len(r.before.variables))
	for _, v := range r.before.variables {
		earlier[v.name] = v
	}
	changed := func(v variable) bool {
		value, inherited := given[v.name]
		usual, hasUsual := initial[v.name]
		old, had := earlier[v.name]
		switch {
		case shellsOwn[v.name]:
			return false
		case inherited && v.flags == "x" && v.set && v.value == value:
			// It may equal the host's by chance. If it has gone back to that, as after deactivate, it is the host's again.
			return r.overridden(v.name) || had && old.value == value || slices.Contains(r.before.unset, v.name)
		case inherited || v.flags != "":
			return true
		}
		return v.set && !shellsDefaults[v.name] && (!hasUsual || v.value != usual)
	}
	ownsGitConfig := slices.ContainsFunc(d.variables, func(v variable) bool { return isGitConfig(v.name) && changed(v) })

	present := make(map[string]bool, len(d.variables))
	for _, v := range d.variables {
		present[v.name] = true
		if changed(v) || ownsGitConfig && isGitConfig(v.name) {
			after.variables = append(after.variables, v.clone())
		}
	}
	for _, name := range d.shadowed {
		if v, had := earlier[name]; had {
			after.variables = append(after.variables, v)
		}
		present[name] = !slices.Contains(r.before.unset, name)
	}
	gone := func(name string) {
		if !present[name] && !shellsOwn[name] {
			after.unset = append(after.unset, name)
			present[name] = true
		}
	}
	for name := range given {
		gone(name)
	}
	for _, name := range r.before.unset {
		gone(name)
	}
	if r.dialect == bash {
		gone("IFS")
	}
	return after
}

// clone copies a variable's strings, which would otherwise keep the whole dump in memory.
func (v variable) clone() variable {
	v.name = strings.Clone(v.name)
	v.flags = strings.Clone(v.flags)
	v.value = strings.Clone(v.value)
	for i, e := range v.elements {
		v.elements[i] = element{strings.Clone(e.key), strings.Clone(e.value)}
	}
	return v
}

// functionIn returns the function that a variable of the environment exports. Apple's bash has a form of its own.
func functionIn(name string) (string, bool) {
	for _, form := range [][2]string{{"BASH_FUNC_", "%%"}, {"BASH_FUNC_", "()"}, {"__BASH_FUNC<", ">()"}} {
		if rest, ok := strings.CutPrefix(name, form[0]); ok && strings.HasSuffix(rest, form[1]) {
			return strings.TrimSuffix(rest, form[1]), true
		}
	}
	return "", false
}

func (s *state) size() (bytes int) {
	const overhead = 8 // Empty values take room too.
	for _, v := range s.variables {
		bytes += overhead + len(v.name) + len(v.value)
		for _, e := range v.elements {
			bytes += overhead + len(e.key) + len(e.value)
		}
	}
	for _, name := range s.unset {
		bytes += overhead + len(name)
	}
	for _, f := range s.functions {
		bytes += len(f.text)
	}
	return bytes
}

// functionsAmong lists those of the names that are the state's functions, for a warning.
func (s *state) functionsAmong(names map[string]bool) string {
	var found []string
	for _, f := range s.functions {
		if names[f.name] {
			found = append(found, f.name)
		}
	}
	return phrase.Clip(strings.Join(found, ", "), 200)
}
