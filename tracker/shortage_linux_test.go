package tracker_test

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// hog forks until it cannot, and then lives until its stdin ends, as its children do.
var hog = []string{"perl", "-e", `while (defined($child = fork)) { $child or <STDIN>, exit } $| = 1; print "full\n"; <STDIN>; 1 while wait > 0`}

// underProcessLimit is apart for a user who may have 200 processes.
func underProcessLimit(t *testing.T) bool {
	t.Helper()
	check.Need(t, "prlimit", "perl")
	return apart(t, append(newUser(t), "prlimit", "--nproc=200")...)
}

// occupyThreads returns once n threads have been in use at the same time.
func occupyThreads(n int) {
	var occupied, done sync.WaitGroup
	occupied.Add(n)
	for range n {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			occupied.Done()
			occupied.Wait()
		})
	}
	done.Wait()
}

// refusesStarts checks that each of several starts at once fails for lack of processes.
func (b *bench) refusesStarts(n int, confine *tracker.Confinement) {
	var starts sync.WaitGroup
	for range n {
		starts.Go(func() {
			_, err := b.Start(b.t.Context(), tracker.Command{Line: "true", Confine: confine})
			check.Equal(b.t, "the error of a start", err, error(syscall.EAGAIN))
		})
	}
	starts.Wait()
}

// anyConfinement returns nil where there can be none.
func anyConfinement(t *testing.T) *tracker.Confinement {
	confinement, err := tracker.NewConfinement(tracker.ConfineRules{})
	if err == nil {
		t.Cleanup(func() { _ = confinement.Close() })
	}
	return confinement
}

func TestAShellCannotUseUpTheHostsProcesses(t *testing.T) {
	if !underProcessLimit(t) {
		return
	}
	b, confinement := newBench(t, tracker.Options{}), anyConfinement(t)
	bystander := b.start(tracker.Command{Line: "read; echo $REPLY", Confine: confinement})
	sh := b.start(tracker.Command{Argv: hog})
	b.await(sh, "full")

	occupyThreads(30) // This is more than are started in advance.
	b.refusesStarts(20, nil)
	b.refusesStarts(20, confinement)
	b.write(bystander, "alive\n")
	check.Equal(t, "the bystander's status", b.exit(bystander).Status, tracker.StatusCompleted)
	check.Equal(t, "error", sh.Terminate(t.Context()), nil)
	check.Equal(t, "status afterwards", b.exit(b.line("true")).Status, tracker.StatusCompleted)
}

func TestAnotherProgramUsesUpTheProcesses(t *testing.T) {
	if !underProcessLimit(t) {
		return
	}
	b, confinement := newBench(t, tracker.Options{}), anyConfinement(t)
	bystanders := []*tracker.Shell{b.line("read"), b.start(tracker.Command{Line: "read", Confine: confinement})}
	b.exit(b.line("true")) // Its supervisor stays, idle.
	check.Eventually(t, "threads to be started in advance", func() bool { return pprof.Lookup("threadcreate").Count() > 25 })

	other := exec.Command(hog[0], hog[1:]...)
	stdin, _ := other.StdinPipe()
	stdout, _ := other.StdoutPipe()
	check.Must(t, other.Start())
	_, err := fmt.Fscanln(stdout, new(string))
	check.Must(t, err)

	occupyThreads(12)
	b.refusesStarts(1, confinement)
	// That freed a supervisor's threads, which leaves too few for another and a shell.
	b.refusesStarts(3, confinement)
	for _, sh := range bystanders {
		b.write(sh, "\n")
		check.Equal(t, "a bystander's status", b.exit(sh).Status, tracker.StatusCompleted)
	}
	check.Must(t, errors.Join(stdin.Close(), other.Wait()))
	check.Equal(t, "status afterwards", b.exit(b.line("true")).Status, tracker.StatusCompleted)
}

// withoutDescriptors calls f while this process can open no file.
func withoutDescriptors(t *testing.T, f func()) {
	t.Helper()
	var usual unix.Rlimit
	check.Must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &usual))
	check.Must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: usual.Max}))
	defer func() { check.Must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &usual)) }()
	f()
}

func TestStartsRecoverFromALackOfDescriptors(t *testing.T) {
	if !apart(t) {
		return
	}
	b := newBench(t, tracker.Options{})
	commands := []tracker.Command{{Line: "true", CloseStdin: true}, {Line: "true"}, {Line: "true", TTY: true}}
	withoutDescriptors(t, func() {
		for _, cmd := range commands {
			_, err := b.Start(t.Context(), cmd)
			check.Equal(t, "error", err, error(syscall.EMFILE))
		}
	})
	for _, cmd := range commands {
		check.Equal(t, "status", b.exit(b.start(cmd)).Status, tracker.StatusCompleted)
	}
}

func TestEveryShortageOfDescriptorsIsNamed(t *testing.T) {
	if !apart(t) {
		return
	}
	var usual unix.Rlimit
	check.Must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &usual))
	defer func() { check.Must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &usual)) }()
	// The descriptors that the first start keeps get numbers above the limits to come.
	var low []int
	for range 50 {
		fd, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 0)
		check.Must(t, err)
		low = append(low, fd)
	}
	first := newBench(t, tracker.Options{})
	first.exit(first.line("true"))
	for _, fd := range low {
		check.Must(t, unix.Close(fd))
	}
	for _, noSupervisor := range []bool{false, true} {
		b := newBench(t, tracker.Options{NoSupervisor: noSupervisor})
		for limit := uint64(3); ; limit++ { // Each step of a start fails in turn.
			check.Must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: usual.Max}))
			_, err := b.Start(t.Context(), tracker.Command{Line: "true", CloseStdin: true})
			if err == nil {
				break
			}
			if !errors.Is(err, syscall.EMFILE) {
				t.Fatalf("with a limit of %d: %v", limit, err)
			}
		}
	}
}

func TestShellsAreEndedWithoutDescriptors(t *testing.T) {
	if !apart(t) {
		return
	}
	for name, end := range map[string]func(*tracker.Shell){
		"terminate": (*tracker.Shell).Stop,
		"SIGTERM":   func(sh *tracker.Shell) { sh.Signal(syscall.SIGTERM) },
		"SIGKILL":   func(sh *tracker.Shell) { sh.Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, tracker.Options{})
			sh := b.line("setsid " + sleeper + " &")
			pids := b.sleepers(1)
			b.exit(sh)
			withoutDescriptors(t, func() {
				check.Equal(t, "background", sh.Snapshot().Background, 1)
				end(sh)
				b.wait(sh, tracker.Until{Background: true})
			})
			check.Equal(t, "survivors", slices.ContainsFunc(pids, exists), false)
		})
	}
	t.Run("no supervisor", func(t *testing.T) {
		b := newBench(t, tracker.Options{NoSupervisor: true})
		sh := b.line(sleeper + " & read")
		pids := b.sleepers(1)
		withoutDescriptors(t, func() {
			b.write(sh, "\n")
			check.Equal(t, "live", b.exit(sh).Live(), true)
		})
		check.Equal(t, "error", sh.Terminate(t.Context()), nil)
		check.Equal(t, "survivors", slices.ContainsFunc(pids, running), false)
	})
}
