package policy

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// recorder writes its name and arguments to a file of its own, so that a pipeline's records do not mix.
const recorder = `#!/bin/sh
printf '%s\0' "${0##*/}" "$@" >"$RECORDS/$$"
[ "${0##*/}" != fail ]
`

// A lab runs commands among recording programs.
type lab struct {
	site
	bash string
}

func newLab(t testing.TB) lab {
	check.Need(t, "bash")
	bash, _ := exec.LookPath("bash")
	l := lab{newSite(t, recorder, "ok", "fail", "exact", "evil"), bash}
	for _, name := range []string{"a", "b", "a b", "push", "-x", "$(evil)", "é"} {
		check.Must(t, os.WriteFile(filepath.Join(l.workspace, name), nil, 0o644))
	}
	return l
}

func (l lab) closed(t testing.TB) *Policy {
	p := l.policy(t, Grant{Allow: []string{"ok *", "fail *", "exact a 'b c'"}, Deny: []string{"ok push"}})
	p.shell = l.bash
	return p
}

// granted says what closed allows, in other words than the policy's.
func granted(argv []string) bool {
	return argv[0] == "fail" || slices.Equal(argv, []string{"exact", "a", "b c"}) ||
		argv[0] == "ok" && (len(argv) == 1 || argv[1] != "push")
}

// run returns the argv of each program that cmd started, sorted.
func (l lab) run(t rapid.TB, cmd tracker.Command) [][]string {
	records, err := os.MkdirTemp(l.root, "")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(records)
	argv := cmd.Argv
	if argv == nil {
		argv = []string{cmp.Or(cmd.Shell, l.bash), "-c", "--", cmd.Line}
	}
	process := exec.Command(argv[0], argv[1:]...)
	process.Dir = l.workspace
	process.Env = []string{"PATH=" + l.bin, "RECORDS=" + records, "HOME=" + l.root}
	_ = process.Run() // the records are the result
	files, _ := filepath.Glob(records + "/*")
	var ran [][]string
	for _, file := range files {
		data, _ := os.ReadFile(file)
		ran = append(ran, strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"))
	}
	slices.SortFunc(ran, slices.Compare)
	return ran
}

func seed(t *testing.T) {
	if f := flag.Lookup("rapid.seed"); f.Value.String() == f.DefValue {
		check.Must(t, f.Value.Set("1"))
	}
}

func oneOf(choices ...string) *rapid.Generator[string] { return rapid.SampledFrom(choices) }

func joined(element *rapid.Generator[string], least, most int, separator string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(element, least, most), func(parts []string) string { return strings.Join(parts, separator) })
}

// grammatical generates lines in a closed grant's grammar, whose quoted text looks like anything else.
func grammatical() *rapid.Generator[string] {
	text := joined(oneOf("a", " ", "\n", "\t", "\r", "$(evil)", "`evil`", "$HOME", ";", "|", "&", ">x", "#", "*", "?", "[", "]", "{a,b}", "~", "!", "'", `"`, `\`, "é"), 0, 4, "")
	inDoubleQuotes := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	word := joined(rapid.OneOf(
		oneOf("a", "b", "-x", "é", "\r", "a=b", "%", "a#", "a~", "a^", "@{1}", "*", "?", "[ab]", "[!a]", "[a-c]", "[[:alpha:]]", `[a"-"c]`, "[", "]", "a\\\nb"),
		oneOf(`\ `, `\$`, `\*`, `\\`, `\'`, `\"`, `\;`, `\a`, `\é`, `"\a"`, "\"a\\\nb\""),
		rapid.Map(text, func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }),
		rapid.Map(text, func(s string) string { return `"` + inDoubleQuotes.Replace(s) + `"` }),
	), 1, 3, "")
	simple := rapid.Custom(func(t *rapid.T) string {
		redirect := oneOf("", "", " 2>&1", " >/dev/null", " </dev/null >&2", " &>/dev/null").Draw(t, "redirect")
		program := oneOf("ok a", "fail", `"ok" b`, `\fa'il'`, `exact a b\ c`).Draw(t, "program")
		if strings.HasPrefix(program, "exact") {
			return program + redirect
		}
		return program + " " + joined(word, 0, 3, " ").Draw(t, "words") + redirect
	})
	return rapid.Custom(func(t *rapid.T) string {
		line := simple.Draw(t, "first")
		for range rapid.IntRange(0, 3).Draw(t, "more") {
			line += oneOf("|", " && ", "||", ";", "\n", " # evil\n", " &&\n").Draw(t, "joint") + simple.Draw(t, "next")
		}
		return line
	})
}

func TestAcceptedLinesMeanWhatBashTakesThemToMean(t *testing.T) {
	seed(t)
	l := newLab(t)
	p := l.closed(t)
	rapid.Check(t, func(t *rapid.T) {
		line := grammatical().Draw(t, "line")
		cmd, refusal := p.Start(&abi.StartRequest{Command: line})
		if refusal != nil {
			t.Fatal(refusal)
		}
		want, got := l.run(t, tracker.Command{Line: line}), l.run(t, cmd)
		if len(want) == 0 || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("bash runs %q\nbut %q %q\nruns %q", want, cmd.Line, cmd.Argv, got)
		}
	})
}

// runIfAllowed runs line if it is accepted, and reports whether it was.
func (l lab) runIfAllowed(t rapid.TB, p *Policy, line string) bool {
	cmd, refusal := p.Start(&abi.StartRequest{Command: line})
	if refusal != nil {
		return false
	}
	approved, _ := p.approve(&abi.StartRequest{Command: line})
	for _, argv := range l.run(t, cmd) {
		same := func(c command) bool {
			return slices.Equal(c.argv(), argv) || c.words[0].text == argv[0] && slices.ContainsFunc(c.words, word.isGlob)
		}
		if !granted(argv) || !slices.ContainsFunc(approved, same) {
			t.Fatalf("%q, as %q, ran %q", line, cmd.Line, argv)
		}
	}
	return true
}

var oddTokens = []string{
	" ", " ", "ok ", "evil", "push", "pus?", "*", "[", "]", "'", `"`, `\`, "\n", "\r", "\\\r\n", ";", "|", "&&", "&", "#", "$", "$(evil)", "`",
	"${", "$'", "{", "}", ",", "(", ")", "@(", "!", "<", ">", "2>&1", "<<", "=", "~", "''", `""`, "\u00a0", "\v",
}

func TestWhateverIsAcceptedRunsOnlyWhatWasApproved(t *testing.T) {
	seed(t)
	l := newLab(t)
	p := l.closed(t)
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		for _, tail := range rapid.SliceOfN(joined(oneOf(oddTokens...), 1, 6, ""), 8, 8).Draw(t, "lines") {
			if l.runIfAllowed(t, p, "ok "+tail) {
				accepted++
			}
		}
	})
	if accepted < 50 {
		t.Errorf("only %d lines were accepted, so little was tried", accepted)
	}
}

func FuzzLine(f *testing.F) {
	for _, token := range oddTokens {
		f.Add("ok " + token + "evil" + token)
	}
	f.Add(`exact a "b c" 2>&1 | fail *.[ch] || ok '$(evil)'`)
	f.Add("if a; then {evil,b} $'\\x41'; fi <<E\n${a:-$((1))}\nE")
	l := newLab(f)
	closed, guarded := l.closed(f), l.policy(f, Grant{Allow: open, Deny: []string{"evil"}})
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(line, "\x00") {
			t.Skip("the request decoder refuses NUL")
		}
		l.runIfAllowed(t, closed, line)
		// Never run: an open grant may accept anything.
		if cmd, refusal := guarded.Start(&abi.StartRequest{Command: line}); refusal == nil && cmd.Line != line {
			t.Fatalf("an open grant changed %q to %q", line, cmd.Line)
		}
	})
}
