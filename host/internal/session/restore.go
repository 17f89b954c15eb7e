package session

import (
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/tracker"
)

// deferred has the variables with which bash would not read BASH_ENV, or would print it. The script sets them instead.
var deferred = []string{"BASH_ENV", "POSIXLY_CORRECT", "POSIX_PEDANTIC", "SSH_CLIENT", "SSH2_CLIENT", "SHELLOPTS"}

// withStartup returns a copy of an environment in which bash runs the script before its line.
func (r *Run) withStartup(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(deferred, name)
	})
	if len(r.before.functions) > 0 {
		env = append(env, "BASH_FUNC_"+definer+"%%="+definerBody)
	}
	// Bash expands the value as if it were in double quotes.
	return append(env, "BASH_ENV="+strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`").Replace(r.file.inside))
}

// A script restores a state. Every value in it is quoted, and only the text of a function is ever evaluated.
type script struct {
	strings.Builder
	builtin string
}

// run adds a builtin with its arguments.
func (s *script) run(words ...string) { s.line(s.builtin + strings.Join(words, " ")) }

func (s *script) line(code string) {
	s.WriteString(code)
	s.WriteByte('\n')
}

// restore returns the script that the shell runs before its line. last is the command that sees to saving.
func (r *Run) restore(cmd *tracker.Command, lineChanged bool, last string) string {
	s := &script{builtin: r.dialect.builtin()}
	variables := slices.DeleteFunc(slices.Clone(r.before.variables), func(v variable) bool { return r.overridden(v.name) })
	unset := slices.DeleteFunc(slices.Clone(r.before.unset), r.overridden)
	if r.dialect != bash {
		s.line("{")
		s.restoreExports(variables, unset)
		s.line(last)
		s.line("return 0\n} 2>/dev/null") // Otherwise the shell would go on to run the dump that follows.
		return s.String()
	}

	if lineChanged {
		s.line("BASH_EXECUTION_STRING=" + quote(cmd.Line))
	}
	s.run("unset -v BASH_ENV")
	for _, entry := range cmd.Env {
		if name, _, _ := strings.Cut(entry, "="); name != "SHELLOPTS" && slices.Contains(deferred, name) {
			s.run("export", quote(entry))
		}
	}
	startup := environ.Get(cmd.Env, "BASH_ENV")
	s.runStartup(startup)
	// With the options that the user's file may have set, a failure would end the shell, or values would be printed.
	if startup != "" {
		s.line(quietly(temp + `options=$-; ` + s.builtin + "set +aeuvx"))
	}
	s.line("{")
	s.restoreFunctions(r.before, quote(r.file.inside))
	s.restoreVariables(variables, unset, startup != "")
	if startup != "" {
		s.run(`set -- "${` + temp + `options//[^aeuvx]}"`)
		s.run("unset -v " + temp + "options")
	}
	s.line(last)
	if startup != "" {
		s.line(`if [[ $1 ]]; then ` + s.builtin + `set "-$1" --; else ` + s.builtin + `set --; fi`)
	}
	if options := environ.Get(cmd.Env, "SHELLOPTS"); options != "" {
		s.run("export SHELLOPTS")
		for option := range strings.SplitSeq(options, ":") {
			s.run("set -o", quote(option), "||", s.builtin+":")
		}
	}
	// This leaves $? and $_ as a new shell has them.
	if program := environ.Get(cmd.Env, "_"); program != "" {
		s.run(":", quote(program))
	} else {
		s.run(`: "$0"`)
	}
	s.line("} >/dev/null 2>&1")
	return s.String()
}

// temp begins the names of the script's own variables, which it unsets.
const temp = "__shellhost_"

// The function definer defines the others. As it comes from the environment, their error messages
// begin with "environment", as those of a line's own functions do, and not with the script's path.
const definer, definerBody = temp + "define", `() { \builtin eval "$1"; }`

// runStartup reads the user's own BASH_ENV as bash would have: expanded, not looked up in PATH, and only if it exists.
func (s *script) runStartup(name string) {
	if name == "" {
		return
	}
	s.run("eval", quote(temp+`file="`+strings.ReplaceAll(name, `"`, `\"`)+`"`))
	s.line(strings.ReplaceAll(`case $F in /*) ;; \~/*) F=~/${F#??} ;; *) F=./$F ;; esac`, "F", temp+"file"))
	s.line(`if [[ -e $` + temp + `file && ! -d $` + temp + `file ]]; then ` + s.builtin + `. "$` + temp + `file"; fi`)
	s.line(quietly(s.builtin + "unset -v " + temp + "file"))
}

func (s *script) restoreExports(variables []variable, unset []string) {
	for _, name := range unset {
		s.run("unset -v", name)
	}
	for _, v := range variables {
		if v.has("x") && !v.has("aAn") && v.set {
			s.run("export", quote(v.name+"="+v.value))
		}
	}
}

func (s *script) restoreFunctions(st *state, file string) {
	for _, name := range st.inherited {
		s.run("unset -f --", quote(name))
	}
	if len(st.functions) == 0 {
		return
	}
	// A body can contain patterns that parse only with extglob, and a name that POSIX forbids.
	s.line(temp + "extglob=-u " + temp + "posix=${POSIXLY_CORRECT+x}")
	s.run("shopt -q extglob && " + temp + "extglob=-s")
	s.run("shopt -s extglob")
	s.line("[[ $" + temp + "posix ]] && " + temp + "posix=x$POSIXLY_CORRECT && " + s.builtin + "unset -v POSIXLY_CORRECT")
	s.run("declare -F", definer, "||", definer+definerBody) // Some builds import functions under other names.
	for _, f := range st.functions {
		s.line(definer + " " + quote(f.text) + " || " + s.builtin + `printf '\0` + lostMark + `\0%s' ` + quote(f.name) + " >>" + file)
		if f.flags != "" {
			s.run("declare -f"+f.flags, "--", quote(f.name))
		}
	}
	s.line("[[ $" + temp + "posix ]] && " + s.builtin + `export "POSIXLY_CORRECT=${` + temp + `posix#x}"`)
	s.run(`shopt "$` + temp + `extglob" extglob`)
	s.run("unset -v " + temp + "extglob " + temp + "posix")
	s.run("unset -f", definer)
}

func (s *script) restoreVariables(variables []variable, unset []string, hasStartup bool) {
	for _, v := range variables {
		unset = append(unset, v.name)
	}
	if len(unset) == 0 {
		return
	}
	if hasStartup { // It may have made one a reference, and unset would follow that.
		s.run("unset -n", strings.Join(unset, " "))
	}
	s.run("unset -v", strings.Join(unset, " "))
	for _, v := range variables {
		s.restoreVariable(v)
	}
}

// restoreVariable gives a variable its value before its flags: with -i, bash would evaluate the value, and with -u change it.
func (s *script) restoreVariable(v variable) {
	kind, flags := "", v.flags
	if i := strings.IndexAny(flags, "aAn"); i >= 0 {
		kind = flags[i : i+1]
		flags = flags[:i] + flags[i+1:]
	}
	switch {
	case flags == "x" && kind == "" && v.set:
		s.run("export", quote(v.name+"="+v.value))
		return
	case !v.set:
		s.run("declare -"+kind+"-"[len(kind):], v.name)
	case kind == "" || kind == "n":
		s.run("declare -"+kind+"-"[len(kind):], quote(v.name+"="+v.value))
	default:
		// An assignment to a variable that the user's BASH_ENV made read-only would end the script.
		s.WriteString(s.builtin + "unset -v " + v.name + " && " + s.builtin + "declare -" + kind + " " + v.name + " && " + v.name + "=(")
		for _, e := range v.elements {
			if kind == "A" {
				e.key = quote(e.key)
			}
			s.WriteString(" [" + e.key + "]=" + quote(e.value))
		}
		s.line(" )")
	}
	if flags != "" {
		if kind == "n" {
			flags += kind
		}
		s.run("declare -"+flags, v.name)
	}
}
