package session

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestALaterCommandWins(t *testing.T) {
	r := newRig(t, "bash")
	server, later := r.begin(`A=server; cd /`), r.begin(`A=later`)
	check.Equal(t, "the folder while the later one runs", server().Cwd, r.workspace)
	later()
	server = r.begin(`A=server`)
	r.prints(`echo $A`, "later\n")
	server()
	r.prints(`echo $A`, "later\n")

	server = r.begin(`A=server`)
	cmd := r.command("true")
	failed, err := r.Begin("s", &cmd, nil, r.folder())
	check.Must(t, err)
	failed.End(tracker.Snapshot{})
	server()
	r.prints(`echo $A`, "server\n")
}

func TestATerminatedCommandSavesNothing(t *testing.T) {
	r := newRig(t, "bash")
	cmd := r.command(`cd /`)
	run, err := r.Begin("s", &cmd, nil, r.folder())
	check.Must(t, err)
	exit := r.spawn(cmd).Exit
	cwd, _ := run.End(tracker.Snapshot{Exit: &exit, Status: tracker.StatusTerminated})
	check.Equal(t, "the folder", cwd, r.workspace)
}

func TestLostKeepsAllButTheFolder(t *testing.T) {
	r := newRig(t, "bash")
	r.run(`cd /; A=1`)
	r.Lost("s")
	r.prints(`echo $PWD $A`, r.workspace+" 1\n")
}

func TestNumberOfSessions(t *testing.T) {
	r := newRig(t, "bash")
	begin := func(name string, final tracker.Snapshot) error {
		cmd := r.command("true")
		run, err := r.Begin(name, &cmd, nil, r.folder())
		if err == nil {
			run.End(final)
		}
		return err
	}
	ran := tracker.Snapshot{Exit: &tracker.Exit{}}
	var all sync.WaitGroup
	check.Must(t, begin("never started", tracker.Snapshot{}))
	for i := range maxSessions {
		all.Go(func() {
			if err := begin(fmt.Sprint(i), ran); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	check.Must(t, begin("0", ran))
	if refusal, ok := errors.AsType[*abi.Refusal](begin("another", ran)); !ok || refusal.Code != abi.CodeLimit {
		t.Errorf("one past the limit: %v", refusal)
	}
}

func TestWhatCannotBeKeptGivesAWarningAndTheOldState(t *testing.T) {
	r := newRig(t, "bash")
	r.run(`A=old`)
	folder := r.cache
	for line, want := range map[string]string{
		`B=$(printf '%01100000d' 1)`:       "limit of 1 MiB",
		`B=({1..140000})`:                  "limit of 1 MiB",
		`truncate -s 100G "$F"; exec true`: "limit of 1 MiB",
		`rm "$F"; exec true`:               "removed or replaced",
		`rm "$F"; exec mkfifo "$F"`:        "removed or replaced",
		`rm "$F"; exec mkdir "$F"`:         "removed or replaced",
		`printf '\0begin\0/\0\0\0\0end' >state; exec ln -fs "$PWD/state" "$F"`:      "removed or replaced",
		`printf '\0begin\0/\0declare -- A="torn' >>"$F"; exec true`:                 "damaged",
		`printf '\0begin\0relative\0\0\0\0end' >>"$F"; exec true`:                   "damaged",
		`printf '\0begin\0/\0declare -a A=([$(x)]=1)\n\0\0\0end' >>"$F"; exec true`: "damaged",
	} {
		got := r.run(`A=new; F=$(echo ` + quote(folder) + `/.session-*); ` + line)
		if !strings.Contains(got.Warning, want) || got.Cwd != r.workspace {
			t.Errorf("%s: %#v, want a warning with %q", line, got, want)
		}
		r.prints(`echo $A`, "old\n")
	}
}

func TestAFunctionThatCannotBeReadBackCostsNoOther(t *testing.T) {
	r := newRig(t, "bash")
	r.run(`a() { :; }; b() { echo b; }`)
	r.sessions["s"].state.functions[0].text = "function a () { if"
	got := r.run(`b`)
	check.Equal(t, "the output", got.Stdout+got.Stderr, "b\n")
	check.Equal(t, "the warning names it", strings.HasSuffix(got.Warning, "again: a"), true)
	r.prints(`b`, "b\n")
}

func TestAnUnconfinedShellTakesOnlyTheFolderFromAConfinedOne(t *testing.T) {
	r := newRig(t, "bash")
	r.run(`cd /; A=1; echo() { :; }`)
	r.sessions["s"].state.confined = true
	got := r.run(`echo $PWD ${A-no}`)
	check.Equal(t, "the output", got.Stdout, "/ no\n")
	check.Equal(t, "it warns", strings.Contains(got.Warning, "kept only its folder"), true)
}

func TestStateIsInNoArgumentOrVariableAndNotLeftOnDisk(t *testing.T) {
	r := newRig(t, "bash")
	r.run(`export A=hidden`)
	cmd := r.command("eval :")
	run, err := r.Begin("s", &cmd, nil, r.folder())
	check.Must(t, err)
	check.Equal(t, "the command has it", strings.Contains(fmt.Sprint(cmd.Line, cmd.Env), "hidden"), false)
	check.Equal(t, "its label", cmd.String(), "eval :")
	run.End(tracker.Snapshot{})
	folder := r.cache
	left, err := os.ReadDir(folder)
	check.Must(t, err)
	check.Equal(t, "files between commands", len(left), 0)
}

func TestReadsWhatBash32Prints(t *testing.T) {
	d, err := parseDump("script\x00begin\x00/\n\x00declare -a a='([0]=\"it'\\''s\" [2]=\"\")'\ndeclare -x b=\"1\\\n2\"\n\x00\x00\x00end", bash)
	check.Must(t, err)
	check.Equal(t, "the variables", fmt.Sprint(d.variables), "[{a a true  [{0 it's} {2 }]} {b x true 1\n2 []}]")
}

func FuzzParseDump(f *testing.F) {
	f.Add("declare -A m=([\"k\"]=$'\\n\\001' )\ndeclare -a a='([0]=\"x\")'\n", "declare -fx f\ndeclare -f g\n", "f () \n{ \n}\ndeclare -fx f\ng () \n{ \n}\n")
	f.Fuzz(func(t *testing.T, variables, list, functions string) {
		d, err := parseDump(strings.Join([]string{"", beginMark, "/", variables, list, functions, endMark}, "\x00"), bash)
		if err != nil {
			return
		}
		for _, v := range d.variables {
			if !isName(v.name) || strings.Contains(v.value, "\x00") {
				t.Errorf("%+v would not stay data in a script", v)
			}
		}
	})
}
