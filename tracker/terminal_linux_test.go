package tracker_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func (b *bench) terminal(line string) *tracker.Shell {
	b.t.Helper()
	return b.start(tracker.Command{Line: line, TTY: true})
}

func TestTerminalSize(t *testing.T) {
	bothWays(t, func(t *testing.T, b *bench) {
		sh := b.terminal("stty size; read -s; stty size >&2")
		b.wait(sh, untilInput)
		check.Equal(t, "resize", sh.Resize(10, 0), nil)
		b.write(sh, "\n")
		b.exit(sh)
		check.Equal(t, "sizes", b.read(sh), "40 160\n10 160\n")
		check.Equal(t, "resizing a pipe", b.line("true").Resize(1, 1), tracker.ErrNoTerminal)
	})
}

func TestTerminalKeepsTheTailOfItsOutput(t *testing.T) {
	b := newBench(t, tracker.Options{})
	for range 10 {
		sh := b.terminal("seq 20000")
		b.exit(sh)
		check.Equal(t, "lines", strings.Count(b.read(sh), "\n"), 20000)
	}
}

func TestTypedInterruptIsACallersSignal(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.terminal("cat")
	b.wait(sh, untilInput)
	b.write(sh, "\x03")
	if got := b.exit(sh); got.Status != tracker.StatusTerminated || got.Exit.Signal != syscall.SIGINT {
		t.Errorf("got %+v", got)
	}
}

func TestSignalGoesToTheForegroundJob(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.terminal("set -m; cat; echo job ended with $?")
	b.wait(sh, untilInput)
	sh.Signal(syscall.SIGUSR1)
	b.await(sh, "job ended with 138")
}

func TestLongLinesArriveWhole(t *testing.T) {
	long := strings.Repeat("0123456789", 3000)
	for name, c := range map[string]struct {
		line   string
		writes []string
	}{
		"at once":      {"stty -echo; cat > got", []string{"short\n" + long + "\n" + long}},
		"in pieces":    {"stty -echo; cat > got", []string{long[:3999], "x", "y", long[:3000], long[:3000], "\n"}},
		"raw":          {"stty -icanon -echo; head -c 30001 > got", []string{long + "\n"}},
		"mode changes": {"read -e; stty -echo; cat > got", []string{"\n" + long + "\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, tracker.Options{})
			sh := b.terminal(c.line)
			b.wait(sh, untilInput)
			for _, input := range c.writes {
				b.write(sh, input)
			}
			sh.CloseStdin()
			b.exit(sh)
			got := b.line("cat got")
			b.exit(got)
			if got, want := b.read(got), strings.TrimPrefix(strings.Join(c.writes, ""), "\n"); got != want {
				t.Errorf("%d bytes arrived, not the %d typed", len(got), len(want))
			}
		})
	}
}

func TestEndOfFileWaitsForALineEditor(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.start(tracker.Command{Line: "sleep .1; read -e a || echo end of file", TTY: true, CloseStdin: true})
	b.await(sh, "end of file")
}

func TestEndOfFileAfterEnter(t *testing.T) {
	// A second end-of-file would end the second cat too, and with too few the first would not end.
	for modes, want := range map[string]string{"icrnl": "a\n", "-icrnl": "a\r"} {
		b := newBench(t, tracker.Options{})
		sh := b.terminal("stty -echo -opost " + modes + "; cat; printf next; cat")
		b.wait(sh, untilInput)
		b.write(sh, "a\r")
		sh.CloseStdin()
		b.await(sh, "next")
		check.Eventually(t, "the second cat to read", func() bool { return tracker.Unstable.WaitingForInput(sh) })
		check.Equal(t, "output with "+modes, string(sh.Stdout()), want+"next")
	}
}

func TestALineTypedAheadOfALineEditorStillEnds(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.terminal(`read -e a; read b; read -e c; echo "got $a$b$c"`)
	b.wait(sh, untilInput)
	b.write(sh, "1\r2\r3\r")
	b.await(sh, "got 123")
}

func TestScreen(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.terminal(`printf 'junk\033[2J\033[2;3Hhello'; sleep 300`)
	b.await(sh, "hello")
	out, err := tracker.Unstable.Reader(sh, "").Read(tracker.View{Format: tracker.Screen})
	check.Equal(t, "error", err, nil)
	check.Equal(t, "screen", string(out.Stdout), "\n  hello\n")
	check.Equal(t, "unread", b.read(sh), "")

	check.Equal(t, "resize", sh.Resize(1000, 1000), nil)
	_, err = tracker.Unstable.Reader(sh, "").Read(tracker.View{Format: tracker.Screen})
	check.Equal(t, "error", err, tracker.ErrScreenTooLarge)
}
