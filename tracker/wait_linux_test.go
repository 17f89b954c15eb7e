package tracker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

var untilInput = tracker.Until{Input: true}

func TestWaitingForInput(t *testing.T) {
	for _, c := range []struct {
		line string
		tty  bool
	}{
		{"printf 'Go? '; read a", false},
		{"printf 'Go? '; read a", true},
		{"sleep .1; printf 'Go? '; read -t 300 a", false},
		{"printf 'Go? '; cat | cat | cat", false},
		{"sleep 300 & printf 'Go? '; (exec 5<&0 </dev/null; read -u 5 a)", false},
		{"echo piped | (printf 'Go? '; read -s a </dev/tty)", true},
		{"printf 'Go? '; CHILD=poll $SELF", false},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, tracker.Options{})
			sh := b.start(tracker.Command{Line: strings.ReplaceAll(c.line, "$SELF", self(t)), TTY: c.tty})
			check.Equal(t, "waiting", b.wait(sh, untilInput).WaitingForInput, true)
			check.Equal(t, "prompt", b.read(sh), "Go? ")
		})
	}
}

func TestNotWaitingForInput(t *testing.T) {
	for _, line := range []string{"printf 'loading> '; sleep .3", "sleep .3 | cat", "(sleep .3; echo) | read a", "for ((i = 0; i < 50000; i++)); do :; done"} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, tracker.Options{})
			check.Equal(t, "status", b.wait(b.line(line), untilInput).Status, tracker.StatusCompleted)
		})
	}
}

func TestAShellThatSleepsBesideItsReaderIsBusy(t *testing.T) {
	start := func(t *testing.T, prompt string) (b *bench, sh *tracker.Shell, sleeperPID int) {
		b = newBench(t, tracker.Options{})
		sh = b.line(sleeper + " & printf '" + prompt + "'; cat > /dev/null")
		return b, sh, b.sleepers(1)[0]
	}
	isBusy := func(t *testing.T, sh *tracker.Shell) {
		outcome, _ := sh.NewReader().Wait(t.Context(), tracker.Until{Input: true, Timeout: 100 * time.Millisecond})
		check.Equal(t, "waiting beside a sleeper", outcome.WaitingForInput, false)
	}
	t.Run("until the sleeper ends", func(t *testing.T) {
		b, sh, pid := start(t, `building\n`)
		isBusy(t, sh)
		check.Must(t, syscall.Kill(pid, syscall.SIGTERM))
		b.wait(sh, untilInput)
	})
	t.Run("until it has had input", func(t *testing.T) {
		b, sh, _ := start(t, "")
		isBusy(t, sh)
		b.write(sh, "x")
		b.wait(sh, untilInput)
	})
	t.Run("but Go's runtime is no sleeper", func(t *testing.T) {
		b := newBench(t, tracker.Options{})
		b.wait(b.start(tracker.Command{Argv: []string{self(t)}, Env: []string{"CHILD=read"}}), untilInput)
	})
}

func TestAStoppedReaderIsNotWaiting(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line("cat")
	b.wait(sh, untilInput)
	sh.Signal(syscall.SIGSTOP)
	check.Equal(t, "waiting", tracker.Unstable.WaitingForInput(sh), false)
	sh.Signal(syscall.SIGCONT)
	check.Eventually(t, "it to read again", func() bool { return tracker.Unstable.WaitingForInput(sh) })
}

func TestAnEventLoopGetsToAnswerOnItsTimer(t *testing.T) {
	for _, child := range []string{"timer", "woken"} {
		t.Run(child, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, tracker.Options{})
			sh := b.start(tracker.Command{Argv: []string{self(t)}, Env: []string{"CHILD=" + child}})
			check.Equal(t, "waiting", b.wait(sh, untilInput).WaitingForInput, true)
			check.Equal(t, "output", b.read(sh), "late answer\n")
		})
	}
}

func TestEachAnswerComesWithItsInput(t *testing.T) {
	for _, cmd := range []tracker.Command{{Line: "cat"}, {Line: "cat | cat | cat"}, {Line: "while read a; do /bin/echo $a; done"}, {Line: "stty -echo; cat", TTY: true}} {
		t.Run(cmd.Line, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, tracker.Options{})
			sh := b.start(cmd)
			b.wait(sh, untilInput)
			for n := range 200 {
				b.write(sh, fmt.Sprintln(n))
				b.wait(sh, untilInput)
				check.Equal(t, "answer", b.read(sh), fmt.Sprintln(n))
			}
		})
	}
}

func TestWaitingIsNewsOnlyOnce(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line("cat")
	b.wait(sh, untilInput)
	again, _ := tracker.Unstable.Reader(sh, "").Wait(t.Context(), tracker.Until{Input: true, Timeout: 20 * time.Millisecond})
	if !again.Expired || !again.WaitingForInput {
		t.Errorf("got %+v", again)
	}
	other, _ := tracker.Unstable.Reader(sh, "other").Wait(t.Context(), tracker.Until{Input: true, Timeout: check.Patience})
	check.Equal(t, "expired for another reader", other.Expired, false)
}

func TestWaitForPort(t *testing.T) {
	b := newBench(t, tracker.Options{})
	server := b.line("(CHILD=listen setsid " + self(t) + " &)")
	b.await(server, "\n")
	port := number(t, server.Stdout())
	check.Equal(t, "matched", b.wait(server, tracker.Until{Port: port, Background: true}).Matched, true)
	check.Equal(t, "another port", tracker.Unstable.Listening(server, port%65535+1), false)

	other := b.line("CHILD=listen " + self(t))
	b.await(other, "\n")
	check.Equal(t, "another's server", tracker.Unstable.Listening(other, port), false)
}

func TestWaitForOutputAndBytes(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line(`printf '\033[1m'; sleep .1; printf a >&2; read; seq 100; sleep 300`)
	b.wait(sh, tracker.Until{Output: true})
	check.Equal(t, "news", string(sh.Stderr()), "a")
	b.write(sh, "\n")
	b.wait(sh, tracker.Until{Bytes: 200})
	check.Equal(t, "enough", len(sh.Stdout()) >= 199, true)
}

func TestACancelledWaitLeavesTheShellAndItsOutput(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line("echo kept; sleep 300")
	b.await(sh, "kept")
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := tracker.Unstable.Reader(sh, "").Wait(ctx, tracker.Until{Timeout: time.Hour}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	out, _ := tracker.Unstable.Reader(sh, "").Read(tracker.View{})
	tracker.Unstable.Unread(tracker.Unstable.Reader(sh, ""), out)
	check.Equal(t, "output", b.read(sh), "kept\n")
	check.Equal(t, "status", sh.Snapshot().Status, tracker.StatusRunning)
}
