package session

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// anyShell has lines that must do in a session just what they do in none.
var anyShell = []string{
	`true`, `false`, `exit 3`, `false; exit`, `echo "$0 $# $? $-"`, `# only a comment`, "\n\necho late",
	`echo a # comment`, `echo a\`, "echo a\\\n", "cat <<E\nunclosed", "cat <<E\nclosed\nE", `echo "unclosed`, `echo a &&`, `echo a |`,
	`if true; then`, `echo (`, "echo a\nfi", "echo a\n\nnosuch", `nosuch`, `cd .; nosuch`, `cd . && nosuch`, `false || nosuch`, `./nosuch`,
	`trap`, `trap; exit 4`, `false; trap; false; exit`, `trap 'echo bye $?' EXIT; false`, `trap 'echo bye $?' EXIT; exit 2`,
	`trap 'exit 7' EXIT`, `trap : INT; trap`, `trap - EXIT; echo a\`, "trap - EXIT; cat <<E\nunclosed", `eval : # comment`, "eval echo a\\\n",
	`set -x; echo a`, `set -x; cd . && env true`, `set -x; false`, `set -x; eval false`, `set -x; trap 'echo bye' EXIT; echo a`, `set -x; trap; exit 1`,
	`set -e; false; echo no`, `set -e; false && true`, `set -e; eval :; false && true`, `set -e; ! true`, `set -eu; echo a`, `set -u; echo $nosuch`,
	`set -eu; eval :`, `set -e; false || env true`, `set -C; echo a`, `set -a; x=1`, `set -- a b; trap 'echo $#' EXIT`,
	`ls /dev/fd`, `ls /dev/fd; true`, `eval :; ls /dev/fd`, `env | sort`, `exec >&- 2>&-`, `exec echo a`, `ulimit -f 0`, `umask 777`, `cat </dev/null &`,
	`kill -TERM $$`, `kill -KILL $$`, `false; env echo $?`, `false && env true`, `true || env false`, "echo a\r",
}

var bashOnly = []string{
	`echo $_`, `echo $LINENO`, "\n\necho $LINENO", "cd .\nenv echo $LINENO", `echo $SHLVL; printenv SHLVL`, `printenv SHLVL`, `: a; env echo $_`,
	`trap -p`, `trap -p EXIT; declare -F; alias; shopt; set -o`, `echo "$(trap -p)"`, `builtin trap -p`, `trap -p; f() { :; } && exit 3`, `:; compgen -v`, `:; compgen -v; trap -p`,
	`echo "$BASH_EXECUTION_STRING"; eval :`, `echo ${BASH_SOURCE[@]} ${FUNCNAME[@]} ${BASH_ARGV[@]}`, `declare -p BASH_ENV`,
	`trap 'echo $_' EXIT; : last`, `trap 'echo err' ERR; false`, `trap 'echo debug' DEBUG; true`, `set -E; trap 'echo err' ERR; false && true`,
	`BASH_XTRACEFD=1; set -x; env true`, `set -o posix; echo a`, `set -o pipefail; false | true`, `f() { exit 5; }; f`, `IFS=/; PATH=; true`,
	`sh -c 'kill -SEGV $$'`, `cd . && sh -c 'kill -SEGV $$'`, `cd .; A=$HOME sh -c 'kill -TERM $$'`, `false || sh -c 'kill -KILL $$'`,
	`"${B:-/bin}/sh" -c "$(echo kill) -SEGV \$\$" "${a[@]}"`,
	"shopt -s extglob\necho !(*)", `shopt -s expand_aliases; alias builtin=echo declare=echo`,
}

func (r *rig) sameAsWithout(lines []string) {
	r.t.Helper()
	for _, line := range lines {
		r.sessions = nil
		want, got := r.spawn(r.command(line)), r.run(line)
		want.Cwd = r.workspace
		if got != want {
			r.t.Errorf("%.80q\nin a session: %#v\nin none:      %#v", line, got, want)
		}
	}
}

func TestIsInvisible(t *testing.T) {
	t.Run("bash", func(t *testing.T) { newRig(t, "bash").sameAsWithout(slices.Concat(anyShell, bashOnly)) })
	t.Run("zsh", func(t *testing.T) { newRig(t, "zsh").sameAsWithout(anyShell) })
	t.Run("dash", func(t *testing.T) { newRig(t, "dash").sameAsWithout(anyShell) })
}

func TestIsInvisibleUnderVariablesThatBashReadsAtItsStart(t *testing.T) {
	startup := filepath.Join(t.TempDir(), "startup")
	lines := []string{`echo $- $0 $#; shopt -o; env | sort`, `false; echo on`, `echo ${FROM-}; compgen -v; declare -F`, `trap -p`, `sh -c 'kill -SEGV $$'`}
	for _, c := range []struct{ env, startup string }{
		{env: "POSIXLY_CORRECT=1"}, {env: "SHELLOPTS=errexit:nounset:posix"}, {env: "BASHOPTS=extglob"}, {env: "_=/usr/bin/host"},
		{env: "BASH_FUNC_f%%=() { :; }"}, {env: "BASH_ENV=/nosuch"}, {env: "SSH_CLIENT=x"}, {env: "odd.name=1"},
		{"BASH_ENV=" + startup, `FROM=file; f() { :; }; echo read`},
		{"BASH_ENV=${DIR}/startup", `set -eu; readonly FROM=file; trap 'echo bye' EXIT; exec 2>/dev/null`},
	} {
		check.Must(t, os.WriteFile(startup, []byte(c.startup), 0o600))
		r := newRig(t, "bash", c.env, "DIR="+filepath.Dir(startup), "HOME=/nosuch")
		r.sameAsWithout(lines)
		r.run("cd /; export A=1; g() { echo $A; }")
		if got := r.run("g; pwd"); !strings.Contains(got.Stdout, "1\n/\n") || got.Stderr+got.Warning != "" {
			t.Errorf("%s: %#v", c.env, got)
		}
	}
}

func TestOptionsFromTheEnvironmentPrintNoState(t *testing.T) {
	r := newRig(t, "bash", "SHELLOPTS=xtrace:verbose")
	r.run("A=hidden; f() { : hidden; }")
	if got := r.run("echo ${#A}"); got.Stdout != "6\n" || strings.Contains(got.Stderr, "hidden") {
		t.Errorf("%#v", got)
	}
}

// Each line counts in A as it goes, and leaves the count in a file, to which the next command's A is compared.
func TestRandomLinesAreUnchangedAndSaved(t *testing.T) {
	const count = "{ A=$((A+1)); echo $A >count; }"
	commands := []string{
		count, count, count, `true`, `false`, `env true`, `env false`, `! env true`, `nosuch`, `echo $? $_ $LINENO`, `env echo $? "$_"`, `exit`, `exit 3`,
		`set -e`, `set -x`, `set -u`, `eval false`, `(exit 2)`, `f() { return 4; }`, `f`, `trap 'echo err' ERR`, `if false; then exit 1; fi`, `env echo é`,
		`X=1 env echo "$(echo a)"`, `env echo a >/dev/null`, "{ cat <<E\nexit\nE\n}", `env echo \; '#'`, `for i in 1 2; do false; done`,
	}
	joints := []string{"; ", ";", " && ", "&&\n", " || ", "\n", " # note\n", " \\\n&& "}
	endings := []string{"", "", ";", "\n", " # note", " \\\n"}
	random, r := rand.New(rand.NewPCG(3, 4)), newRig(t, "bash")
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	for range 150 {
		line := pick([]string{"", "", "", "trap -p; "}) + count
		for range 1 + random.IntN(5) {
			line += pick(joints) + pick(commands)
		}
		line += pick(endings)
		if strings.Contains(line, "set -e") {
			line = strings.TrimPrefix(line, "trap -p; ")
		}
		r.sameAsWithout([]string{line})
		if got := r.run(`[[ $A = $(<count) ]]`); got.Exit.Code != 0 {
			t.Errorf("%q did not save its last state", line)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, line := range slices.Concat(anyShell, bashOnly) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		r := read(line, func(string) bool { return false })
		if r.last != nil && r.last.offset >= len(line) {
			t.Errorf("its last command is at %d", r.last.offset)
		}
		for _, exit := range r.exits {
			if exit[0] >= exit[1] || exit[1] > len(line) {
				t.Errorf("an exit is at %v", exit)
			}
		}
	})
}
