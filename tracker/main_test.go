package tracker_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// children are programs that the test binary becomes when CHILD names one.
var children = map[string]func(){
	"host": func() {
		t := tracker.New("doomed", tracker.Options{})
		sh, err := t.Start(context.Background(), tracker.Command{Line: os.Args[1]})
		if err != nil {
			panic(err)
		}
		<-sh.Done()
		fmt.Printf("%s", sh.Stdout())
	},
	"listen": func() {
		address := "127.0.0.1:0"
		if len(os.Args) > 1 {
			address = os.Args[1]
		}
		l, err := net.Listen("tcp", address)
		if err != nil {
			panic(err)
		}
		fmt.Println(l.Addr().(*net.TCPAddr).Port)
		_, _ = l.Accept()
	},
	"poll": func() {
		for n := 0; n <= 0; {
			n, _ = unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, -1)
		}
	},
	"read": func() { _, _ = io.ReadAll(os.Stdin) },
	// An event loop, which watches stdin while its timer runs.
	"woken": func() { // Something else wakes the loop, which then waits for what is left of its timer.
		var other [2]int
		_ = unix.Pipe(other[:])
		time.AfterFunc(600*time.Millisecond, func() { unix.Close(other[1]) })
		fds := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}, {Fd: int32(other[0]), Events: unix.POLLIN}}
		_, _ = unix.Poll(fds, 1900)
		_, _ = unix.Poll(fds[:1], 300)
		fmt.Println("late answer")
		_, _ = io.ReadAll(os.Stdin)
	},
	"timer": func() {
		_ = unix.SetNonblock(0, true)
		stdin := os.NewFile(0, "stdin")
		time.AfterFunc(600*time.Millisecond, func() { fmt.Println("late answer") })
		_, _ = io.ReadAll(stdin)
	},
}

func TestMain(m *testing.M) {
	if child := children[os.Getenv("CHILD")]; child != nil {
		child()
		syscall.Exit(0)
	}
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	_ = flag.Set("rapid.nofailfile", "true")
	goleak.VerifyTestMain(m)
}

func self(t testing.TB) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// A bench is a tracker that is closed with its test, and a folder to work in.
type bench struct {
	*tracker.Tracker
	t   testing.TB
	dir string
}

func newBench(t testing.TB, opts tracker.Options) *bench {
	b := &bench{tracker.New("test", opts), t, t.TempDir()}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func (b *bench) start(cmd tracker.Command) *tracker.Shell {
	b.t.Helper()
	cmd.Dir = b.dir
	sh, err := b.Start(b.t.Context(), cmd)
	if err != nil {
		b.t.Fatal(err)
	}
	return sh
}

func (b *bench) line(line string) *tracker.Shell {
	b.t.Helper()
	return b.start(tracker.Command{Line: line})
}

// wait fails the test if nothing but time ends the wait.
func (b *bench) wait(sh *tracker.Shell, until tracker.Until) tracker.Outcome {
	b.t.Helper()
	until.Timeout = check.Patience
	outcome, err := tracker.Unstable.Reader(sh, "").Wait(b.t.Context(), until)
	if err != nil || outcome.Expired {
		b.t.Fatalf("%q: waited in vain (%v) with output %.300q %.300q", outcome.Command, err, sh.Stdout(), sh.Stderr())
	}
	return outcome
}

func (b *bench) exit(sh *tracker.Shell) tracker.Snapshot {
	b.t.Helper()
	return b.wait(sh, tracker.Until{}).Snapshot
}

func (b *bench) await(sh *tracker.Shell, pattern string) {
	b.t.Helper()
	if !b.wait(sh, tracker.Until{Pattern: regexp.MustCompile("(?m)" + pattern), Background: true}).Matched {
		b.t.Fatalf("ended without %q: %q %q", pattern, sh.Stdout(), sh.Stderr())
	}
}

func (b *bench) read(sh *tracker.Shell) string {
	b.t.Helper()
	out, err := tracker.Unstable.Reader(sh, "").Read(tracker.View{Max: 1 << 20})
	if err != nil {
		b.t.Fatal(err)
	}
	return string(out.Stdout)
}

func (b *bench) write(sh *tracker.Shell, input string) {
	b.t.Helper()
	if _, err := io.WriteString(sh, input); err != nil {
		b.t.Fatal(err)
	}
}

// sleeper is a command that records its pid and then sleeps.
const sleeper = `sh -c 'echo $$ >> pids; exec sleep 300'`

// sleepers returns the recorded pids once there are n.
func (b *bench) sleepers(n int) (pids []int) {
	b.t.Helper()
	check.Eventually(b.t, "sleepers to start", func() bool {
		text, _ := os.ReadFile(filepath.Join(b.dir, "pids"))
		pids = pids[:0]
		for _, word := range strings.Fields(string(text)) {
			pid, _ := strconv.Atoi(word)
			pids = append(pids, pid)
		}
		return len(pids) >= n
	})
	return pids
}

// exists is true of zombies too.
func exists(pid int) bool { return syscall.Kill(pid, 0) == nil }

func number(t testing.TB, text []byte) int {
	t.Helper()
	n, err := strconv.Atoi(string(bytes.TrimSpace(text)))
	if err != nil {
		t.Fatal(err)
	}
	return n
}
