package tracker_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const readAnswer = `IFS= read -rs -d R a; echo " at ${a#*[}"`

func TestAProgramThatAsksItsTerminalIsNotWaitingForInput(t *testing.T) {
	for name, cmd := range map[string]tracker.Command{
		"raw":              {Line: `stty -icanon -echo; printf 'ab\033[6n'; ` + readAnswer},
		"split":            {Line: `stty -icanon -echo; printf 'ab\033['; sleep .02; printf 6n; ` + readAnswer},
		"raw after asking": {Line: `printf 'ab\033[6n'; sleep .02; ` + readAnswer},
		"stdin closed":     {Line: `stty -icanon -echo; printf 'ab\033[6n'; ` + readAnswer, CloseStdin: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var echoed []string
			b := newBench(t, tracker.Options{Logger: slog.New(handlerFunc{handle: func(_, text string) { echoed = append(echoed, text) }})})
			cmd.TTY = true
			cmd.ShowStdin = true
			for range 5 {
				sh := b.start(cmd)
				check.Equal(t, "status", b.wait(sh, untilInput).Status, tracker.StatusCompleted)
				check.Equal(t, "output", b.read(sh), "ab at 1;3\n")
			}
			check.Equal(t, "echoed input", echoed, nil)
		})
	}
}

func TestQueriesThatOnlyPassThroughLeaveInputAlone(t *testing.T) {
	for name, line := range map[string]string{
		"canonical":     `printf '\033[c\033[6n\n'; read -p '? ' a`,
		"a line editor": `printf '\033[c\033[6n\n'; sleep .02; read -e -p '? ' a`,
		"a flood":       `yes $'\033[6n' | head -100000; read -p '? ' a`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, tracker.Options{})
			sh := b.terminal(line + `; echo "got [$a]"`)
			b.wait(sh, untilInput)
			b.write(sh, "x\r")
			b.exit(sh)
			check.Equal(t, "output", strings.TrimLeft(b.read(sh), "\n"), "? x\ngot [x]\n")
		})
	}
}

func TestUnreadAnswersLeaveRoomForAnInterrupt(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.terminal(`stty -icanon -echo; for i in {1..20}; do printf '\033]11;?\a%.0s' {1..500}; sleep .005; done; echo asked; sleep 300`)
	b.await(sh, "asked")
	b.write(sh, "\x03")
	check.Equal(t, "status", b.exit(sh).Status, tracker.StatusTerminated)
}

func TestAProgramMayAskForEveryColourBeforeItReads(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.terminal(`stty -icanon -echo; printf '\033]4;%d;?\a' {0..255}; printf '\033[5n'; read -rd n a; a=${a//[!:]}; echo ${#a}`)
	b.exit(sh)
	check.Equal(t, "colours", b.read(sh), "256\n")
}

func TestAnAnswerIsNotInput(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.terminal(`stty -icanon -echo; printf '\033[6n'; ` + readAnswer + "; " + sleeper + " & cat")
	b.sleepers(1)
	outcome, _ := sh.NewReader().Wait(t.Context(), tracker.Until{Input: true, Timeout: 100 * time.Millisecond})
	check.Equal(t, "waiting beside a sleeper", outcome.WaitingForInput, false)
}
