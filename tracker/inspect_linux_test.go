package tracker_test

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestPorts(t *testing.T) {
	b := newBench(t, tracker.Options{})
	second := "[::1]:0"
	if l, err := net.Listen("tcp", second); err != nil {
		second = "127.0.0.1:0"
	} else {
		defer l.Close() // It is not the shell's, and must not be listed.
	}
	sh := b.line("export CHILD=listen; " + self(t) + " 127.0.0.1:0 & read; " + self(t) + " '" + second + "'")
	b.await(sh, `\d\n`)
	want := []int{number(t, []byte(b.read(sh)))}
	check.Equal(t, "the first port", tracker.Unstable.Ports(sh), want)
	b.write(sh, "\n")
	b.await(sh, `\d\n`)
	want = append(want, number(t, []byte(b.read(sh))))
	slices.Sort(want)
	check.Equal(t, "both ports", tracker.Unstable.Ports(sh), want)
	check.Must(t, sh.Terminate(t.Context()))
	check.Equal(t, "ports in the end", tracker.Unstable.Ports(sh), nil)
}

func TestUsageCountsDescendantsThatHaveEnded(t *testing.T) {
	// The kernel kills it once it has had a second of processor time.
	const burn = `sh -c 'ulimit -t 1; while :; do :; done'`
	b := newBench(t, tracker.Options{})
	// The second is an orphan, which the supervisor reaps.
	sh := b.line(`(` + burn + ` & echo $! > orphan); ` + burn + `; while kill -0 $(<orphan); do sleep 0.01; done; printf -v big %4000000s; read`)
	b.await(sh, "No such process")
	check.Eventually(t, "the end of its work", func() bool { return tracker.Unstable.WaitingForInput(sh) })
	if usage, ok := tracker.Unstable.Usage(sh); !ok || usage.CPU < 1500*time.Millisecond || usage.Memory < 4e6 || usage.Memory > 100e6 {
		t.Errorf("got %+v, %v", usage, ok)
	}
	sh.CloseStdin()
	b.exit(sh)
	_, ok := tracker.Unstable.Usage(sh)
	check.Equal(t, "usage is known after the exit", ok, false)

	// This one gets the same supervisor.
	if usage, ok := tracker.Unstable.Usage(b.line("read")); !ok || usage.CPU > 500*time.Millisecond {
		t.Errorf("the next shell has %+v, %v", usage, ok)
	}
}

func TestInputReader(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line("/bin/cat | wc -l")
	b.wait(sh, tracker.Until{Input: true})
	check.Equal(t, "the reader", tracker.Unstable.InputReader(sh), "cat")
	check.Equal(t, "the reader of a shell that sleeps", tracker.Unstable.InputReader(b.line("sleep 300")), "")
}

func TestEachWaitForInputIsAnnouncedOnce(t *testing.T) {
	const waiting = "[waitingForInput]"
	b := newBench(t, tracker.Options{})
	early := b.line("read")
	b.wait(early, tracker.Until{Input: true})
	d := b.observe()
	check.Eventually(t, "a shell that was already waiting", func() bool { return d.of(early.ID()) == waiting })

	// A caller that answers at once may be quicker than the tracker's own look.
	sh := b.line("read; read; read")
	for range 3 {
		b.wait(sh, tracker.Until{Input: true})
		b.write(sh, "\n")
	}
	b.exit(sh)
	check.Equal(t, "events of three quick answers", d.of(sh.ID()), "[start]"+strings.Repeat(waiting, 3)+"[exit]")

	sh = b.line("mkfifo pipe; cat pipe & printf '? '; head -1")
	check.Eventually(t, "the prompt", func() bool { return d.of(sh.ID()) == "[start]? "+waiting })
	b.exit(b.line("printf news > pipe"))
	b.await(sh, "news")
	check.Eventually(t, "the wait goes on", func() bool { return tracker.Unstable.WaitingForInput(sh) })
	sh.CloseStdin()
	b.exit(sh)
	check.Equal(t, "events of a wait during which another process prints", d.of(sh.ID()), "[start]? "+waiting+"news[exit]")
	check.Equal(t, "events of the first shell", d.of(early.ID()), waiting)
}
