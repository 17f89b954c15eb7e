package tracker_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func bothWays(t *testing.T, test func(*testing.T, *bench)) {
	for _, direct := range []bool{false, true} {
		t.Run(fmt.Sprint("NoSupervisor=", direct), func(t *testing.T) {
			t.Parallel()
			test(t, newBench(t, tracker.Options{NoSupervisor: direct}))
		})
	}
}

func TestStatusFollowsTheExit(t *testing.T) {
	bothWays(t, func(t *testing.T, b *bench) {
		for _, c := range []struct {
			line   string
			status tracker.Status
			exit   tracker.Exit
		}{
			{"echo ' out '; echo err >&2", tracker.StatusCompleted, tracker.Exit{}},
			{"echo ' out '; echo err >&2; exit 3", tracker.StatusError, tracker.Exit{Code: 3}},
			{"echo ' out '; echo err >&2; kill -TERM $$", tracker.StatusError, tracker.Exit{Signal: syscall.SIGTERM}},
		} {
			sh := b.line(c.line)
			got := b.exit(sh)
			check.Equal(t, "status", got.Status, c.status)
			check.Equal(t, "exit", *got.Exit, c.exit)
			check.Equal(t, "signaled", got.Signaled, c.exit.Signal != 0)
			check.Equal(t, "output", []string{string(sh.Stdout()), string(sh.Stderr())}, []string{" out \n", "err\n"})
			if id, err := uuid.Parse(got.ID); err != nil || id.Version() != 4 || got.PID == 0 || got.EndTime.Before(got.StartTime) {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func TestAShellHasOneIDAndIsListedByStatus(t *testing.T) {
	b := newBench(t, tracker.Options{})
	shells := []*tracker.Shell{b.line("true"), b.line("false"), b.line("sleep 300"), b.line("sleep 300")}
	b.exit(shells[0])
	b.exit(shells[1])
	check.Must(t, b.Terminate(t.Context(), shells[3].ID()))
	check.Equal(t, "shells", len(b.List()), 4)
	for i, status := range []tracker.Status{tracker.StatusCompleted, tracker.StatusError, tracker.StatusRunning, tracker.StatusTerminated} {
		if list := b.List(status); len(list) != 1 || list[0].ID != shells[i].ID() || b.List()[i].ID != shells[i].ID() {
			t.Errorf("%s: got %+v", status, list)
		}
	}
	if err := b.Terminate(t.Context(), "nobody"); !errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestCallersSignals(t *testing.T) {
	bothWays(t, func(t *testing.T, b *bench) {
		for _, c := range []struct {
			trap   string
			sig    syscall.Signal
			status tracker.Status
		}{
			{"", syscall.SIGUSR1, tracker.StatusTerminated},
			{"trap 'exit 0' TERM;", syscall.SIGTERM, tracker.StatusTerminated},
			{"trap 'exit 0' INT;", syscall.SIGINT, tracker.StatusCompleted},
			{"trap 'exit 7' INT;", syscall.SIGINT, tracker.StatusError},
		} {
			sh := b.line(c.trap + "echo up; while :; do sleep .05; done")
			b.await(sh, "up")
			check.Equal(t, "reached", sh.Signal(c.sig), true)
			got := b.wait(sh, tracker.Until{Background: true})
			check.Equal(t, c.trap+" status", got.Status, c.status)
			check.Equal(t, "signaled", got.Signaled, true)
			check.Equal(t, "reached when finished", sh.Signal(c.sig), false)
		}
	})
}

func TestTerminateEscalates(t *testing.T) {
	bothWays(t, func(t *testing.T, b *bench) {
		sh := b.line("trap '' TERM; echo up; sleep 300")
		b.await(sh, "up")
		sh.Signal(syscall.SIGTERM)
		check.Equal(t, "status", sh.Snapshot().Status, tracker.StatusRunning)
		check.Must(t, sh.Terminate(t.Context()))
		check.Equal(t, "exit", *sh.Snapshot().Exit, tracker.Exit{Signal: syscall.SIGKILL})
	})
}

func TestKillAfter(t *testing.T) {
	b := newBench(t, tracker.Options{})
	got := b.exit(b.start(tracker.Command{Line: "sleep 300", KillAfter: time.Millisecond}))
	if got.Status != tracker.StatusTerminated || !got.TimedOut {
		t.Errorf("got %+v", got)
	}
	check.Equal(t, "timed out", b.exit(b.start(tracker.Command{Line: "true", KillAfter: time.Hour})).TimedOut, false)
}

func TestSpawnFailureIsListedAndNamesThePath(t *testing.T) {
	bothWays(t, func(t *testing.T, b *bench) {
		check.Must(t, os.WriteFile(b.dir+"/data", nil, 0o644))
		check.WriteProgram(t, b.dir+"/script", []byte("#!/no/such\n"))
		for naming, cmd := range map[string]tracker.Command{
			"/gone as the working directory": {Line: "true", Dir: b.dir + "/gone"},
			"/data as the working directory": {Line: "true", Dir: b.dir + "/data"},
			"no-such-program: not found":     {Argv: []string{"no-such-program"}},
			"./data: permission denied":      {Argv: []string{"./data"}, Dir: b.dir},
			"data is not executable":         {Argv: []string{"data"}, Env: []string{"PATH=" + b.dir}},
			"script: its interpreter":        {Argv: []string{b.dir + "/script"}},
		} {
			_, err := b.Start(t.Context(), cmd)
			failure, ok := errors.AsType[*tracker.SpawnError](err)
			if !ok || !strings.Contains(err.Error(), naming) {
				t.Fatalf("got %v, want %q", err, naming)
			}
			sh, _ := b.Get(failure.ID)
			check.Equal(t, "status", b.exit(sh).Status, tracker.StatusError)
			check.Equal(t, "terminating it", sh.Terminate(t.Context()), nil)
		}
	})
}

func TestNothingIsInherited(t *testing.T) {
	t.Setenv("PRIVATE", "x")
	b := newBench(t, tracker.Options{})
	sh := b.line("echo \"[$PRIVATE]\"")
	b.exit(sh)
	check.Equal(t, "output", b.read(sh), "[]\n")
}

func TestNoOutputIsLostOrRepeatedInParallel(t *testing.T) {
	b := newBench(t, tracker.Options{FinishedShells: 2})
	var all sync.WaitGroup
	for n := range 100 {
		all.Go(func() {
			var release func()
			sh := b.start(tracker.Command{Line: fmt.Sprint("printf ", n), TTY: n%10 == 0, OnStart: func(sh *tracker.Shell) error {
				release = tracker.Unstable.Retain(sh)
				return nil
			}})
			defer release()
			b.exit(sh)
			check.Equal(t, "output", []string{b.read(sh), b.read(sh)}, []string{fmt.Sprint(n), ""})
		})
	}
	all.Wait()
	check.Equal(t, "remembered", len(b.List()), 2)
}

func TestInput(t *testing.T) {
	b := newBench(t, tracker.Options{})
	input := bytes.Repeat([]byte("a\\nb\t'$x'\x00\xff\n"), 100_000)
	sh := b.start(tracker.Command{Argv: []string{"cat"}, Input: input})
	b.exit(sh)
	check.Equal(t, "output", string(sh.Stdout()), string(input))

	closed := b.line("exec <&-; echo closed; sleep 300")
	b.await(closed, "closed")
	for _, sh := range []*tracker.Shell{sh, closed, b.start(tracker.Command{Line: "sleep 300", CloseStdin: true})} {
		_, err := io.WriteString(sh, "late")
		check.Equal(t, "writing to a closed stdin", err, tracker.ErrStdinClosed)
		sh.CloseStdin()
	}
}

func TestInputIsQueuedUpToALimit(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line("until [ -e go ]; do sleep .01; done; wc -c")
	megabyte := strings.Repeat("x", 1<<20)
	for range 8 {
		b.write(sh, megabyte)
	}
	_, err := io.WriteString(sh, megabyte)
	check.Equal(t, "error", err, tracker.ErrTooMuchInput)
	sh.CloseStdin()
	b.line("touch go")
	b.exit(sh)
	check.Equal(t, "bytes taken", number(t, sh.Stdout()), 8<<20)
}

func TestRunningShellsAreLimitedByGroup(t *testing.T) {
	b := newBench(t, tracker.Options{RunningShells: 1})
	parent := b.start(tracker.Command{Line: "sleep 300 &", Group: "a"})
	b.exit(parent)
	b.start(tracker.Command{Line: "sleep 300", Group: "b"})
	if _, err := b.Start(t.Context(), tracker.Command{Line: "true", Group: "a"}); !errors.Is(err, tracker.ErrTooManyShells) {
		t.Errorf("got %v", err)
	}
	check.Equal(t, "terminating", parent.Terminate(t.Context()), nil)
	b.start(tracker.Command{Line: "true", Group: "a"})
}

func TestShellsWithUnreadOutputAreForgottenLast(t *testing.T) {
	b := newBench(t, tracker.Options{FinishedShells: 3})
	remembered := func() string {
		var commands []string
		for _, s := range b.List() {
			commands = append(commands, strings.TrimPrefix(s.Command, "echo "))
		}
		return strings.Join(commands, "")
	}
	for _, c := range []struct{ name, want string }{{"A", "A"}, {"b", "Ab"}, {"c", "Abc"}, {"D", "AcD"}, {"E", "ADE"}, {"f", "DEf"}} {
		sh := b.line("echo " + c.name)
		b.exit(sh)
		if c.name >= "a" {
			b.read(sh)
		}
		check.Equal(t, "remembered", remembered(), c.want)
	}
}

func TestOutputTotalTakesFromFinishedShellsFirst(t *testing.T) {
	b := newBench(t, tracker.Options{OutputTotal: 1_000_000})
	const prints = "head -c 400000 /dev/zero; echo end"
	live := b.line(prints + "; sleep 300")
	b.await(live, "end")
	older := b.line(prints)
	b.exit(older)
	newer := b.line(prints)
	b.exit(newer)
	check.Equal(t, "retained", []int{len(live.Stdout()), len(older.Stdout()), len(newer.Stdout())}, []int{400004, 0, 400004})
	if out, _ := older.NewReader().Read(tracker.View{Cut: true}); !slices.Equal(out.Omitted, []tracker.Range{{Bytes: 400004}}) {
		t.Errorf("got %+v", out)
	}

	shells := []*tracker.Shell{live}
	for range 4 {
		shells = append(shells, b.line(prints+"; sleep 300"))
		b.await(shells[len(shells)-1], "end")
	}
	check.Eventually(t, "live shells to fit", func() bool {
		total := 0
		for _, sh := range shells {
			total += len(sh.Stdout())
			if !bytes.HasSuffix(sh.Stdout(), []byte("end\n")) {
				t.Fatal("a live shell lost its tail")
			}
		}
		return total <= 1_000_000
	})
}

func TestAnUnusableTempDirLosesOnlyTheMiddle(t *testing.T) {
	b := newBench(t, tracker.Options{TempDir: filepath.Join(t.TempDir(), "gone")})
	sh := b.line("seq 1000000")
	got, text := b.exit(sh), string(sh.Stdout())
	if got.Status != tracker.StatusCompleted || got.OutputErr == nil || !strings.HasPrefix(text, "1\n2\n") || !strings.HasSuffix(text, "\n1000000\n") {
		t.Errorf("got %+v", got)
	}
}

func TestCleanupLeavesTheTrackerUsableAndCloseDoesNot(t *testing.T) {
	bothWays(t, func(t *testing.T, b *bench) {
		for range 20 {
			b.line("trap '' TERM; " + sleeper)
		}
		pids := b.sleepers(20)
		check.Equal(t, "cleanup", b.Cleanup(), nil)
		check.Equal(t, "terminated", len(b.List(tracker.StatusTerminated)), 20)
		check.Equal(t, "survivors", slices.ContainsFunc(pids, exists), false)
		check.Equal(t, "status", b.exit(b.line("true")).Status, tracker.StatusCompleted)
		check.Equal(t, "close", b.Close(), nil)
		_, err := b.Start(t.Context(), tracker.Command{Line: "true"})
		check.Equal(t, "start", err, tracker.ErrClosed)
	})
}

func TestEcho(t *testing.T) {
	var log bytes.Buffer
	b := newBench(t, tracker.Options{Logger: slog.New(slog.NewJSONHandler(&log, nil))})
	b.exit(b.start(tracker.Command{Line: "tr a-z A-Z", Input: []byte("quiet")}))
	b.exit(b.start(tracker.Command{Line: "tr a-z A-Z", Input: []byte("typed\u009b"), ShowStdin: true}))
	b.exit(b.start(tracker.Command{Line: "tr a-z A-Z", Input: []byte("loud"), ShowStdout: true}))
	later := b.line("echo later")
	b.exit(later)
	tracker.Unstable.Show(tracker.Unstable.Reader(later, ""), false, true)()
	for text, want := range map[string]bool{"quiet": false, "QUIET": false, "typed": true, "\u009b": false, "TYPED": false, "loud": false, "LOUD": true, "later": true} {
		check.Equal(t, "logging of "+text, strings.Contains(log.String(), text), want)
	}
}

// However calls interleave, a status changes once, and each byte is read once.
func TestLifeCycleUnderConcurrentCalls(t *testing.T) {
	b := newBench(t, tracker.Options{})
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"seq 300; cat", "seq 300 & exit 2", "seq 300; sleep 300 & wait", "seq 300"}).Draw(t, "line")
		plans := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 7), 0, 6), 1, 4).Draw(t, "plans")
		sh := b.start(tracker.Command{Line: line, TTY: rapid.Bool().Draw(t, "tty")})
		var mu sync.Mutex
		statuses, read := map[tracker.Status]bool{}, 0
		take := func(most int) {
			status := sh.Snapshot().Status
			out, _ := tracker.Unstable.Reader(sh, "").Read(tracker.View{Format: tracker.Exact, Max: most})
			mu.Lock()
			defer mu.Unlock()
			statuses[status] = true
			read = read + len(out.Stdout) + len(out.Stderr)
		}
		ctx := context.Background()
		actions := []func(){
			func() { take(100) },
			func() { _, _ = io.WriteString(sh, "input\n") },
			func() {
				_, _ = tracker.Unstable.Reader(sh, "").Wait(ctx, tracker.Until{Timeout: 3 * time.Millisecond, Input: true})
			},
			sh.CloseStdin,
			func() { b.List(tracker.StatusRunning) },
			func() { sh.Signal(syscall.SIGINT) },
			func() { _ = sh.Terminate(ctx) },
			func() { _ = b.Cleanup() },
		}
		var callers sync.WaitGroup
		for _, plan := range plans {
			callers.Go(func() {
				for _, i := range plan {
					actions[i]()
				}
			})
		}
		callers.Wait()
		if err := sh.Terminate(ctx); err != nil {
			t.Fatal(err)
		}
		take(1 << 20)
		delete(statuses, tracker.StatusRunning)
		final := sh.Snapshot()
		if written := len(sh.Stdout()) + len(sh.Stderr()); len(statuses) != 1 || final.Live() || final.Exit == nil || exists(final.PID) || read != written {
			t.Fatalf("saw %v and read %d of %d bytes; it ended as %+v", statuses, read, written, final)
		}
	})
}
