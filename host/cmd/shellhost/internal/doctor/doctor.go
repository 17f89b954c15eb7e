// Package doctor finds out what this machine can enforce, by trying it on real shells.
package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// patience is how long one trial may take.
const patience = 10 * time.Second

// A Finding is the outcome of one trial.
type Finding struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Weaker marks a failure that takes something away, but with which the sandbox still works.
	Weaker bool `json:"weaker,omitempty"`
	// Detail says what was seen, and for a failure what follows from it.
	Detail string `json:"detail"`
	// Mend, if set, has commands that mend a failure, on lines of their own.
	Mend string `json:"mend,omitempty"`
}

var trials = []struct {
	name           string
	try            func(*examiner, context.Context) error
	works, without string
}{
	{"start", (*examiner).starts, "a command ran", "no shell can be used"},
	{"clean-up", (*examiner).cleanUp, "a daemon that left its process group ended with its shell", "descendants may outlive a terminate"},
	{"input", (*examiner).input, "a shell blocked on stdin was noticed", "calls on such a shell wait until their timeout, or for a second of silence after a prompt"},
	{"terminals", (*examiner).terminal, "a command ran on a pseudo-terminal", "tty cannot be used"},
	{"files", (*examiner).files, "Landlock denied a write outside its paths, and a read of a hidden one", "confine cannot be relied on"},
	{"signals", (*examiner).signals, "Landlock denied a signal to another process", "shells that are confined but not in the sandbox can signal any process of this user's"},
	{"sockets", (*examiner).sockets, "seccomp denied a connection on loopback", "confine cannot be relied on"},
	{"limits", (*examiner).limits, "a shell with too many processes was terminated", "eachShell cannot be used"},
	{namespaces, (*examiner).namespaces, "namespaces were made, with mounts and a loopback", "serve is refused, unless it has --confine or --sandbox=false"},
	{"mounts", (*examiner).mounts, "an isolated shell had its own home and /tmp, and could neither change a protected file nor read a hidden one", "the sandbox cannot be relied on"},
	{"processes", (*examiner).processes, "an isolated shell had processes of its own, and could not end them all",
		"isolated shells see the command lines of all the processes around them, and before Linux 6.12 can signal them"},
	{"network", (*examiner).network, "an isolated shell had a resolver, and reached a listed port and no other", "--allow-net cannot be relied on"},
	{"stores", (*examiner).stores, "an isolated shell wrote to a copy of a package store", "isolated shells start with empty stores"},
}

// namespaces names the trial that all those after it need.
const namespaces = "isolation"

// Examine runs each trial on a tracker with these options. It touches only
// temporary folders, loopback listeners and processes of its own, and runs no program from an untrusted folder.
func Examine(ctx context.Context, opts tracker.Options, untrusted paths.Untrusted) (findings []Finding, err error) {
	dir, err := os.MkdirTemp("", "shellhost-doctor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	e := &examiner{opts: opts, tracker: tracker.New("doctor", opts), path: untrusted.SearchPath(os.Getenv("PATH")), shell: "/bin/sh"}
	if bash, ok := untrusted.LookPath("bash", e.path); ok {
		e.shell = bash
	}
	defer func() { err = errors.Join(err, e.tracker.Close()) }()
	if e.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	lacking, _ := tracker.Unstable.ConfinementSupport() // Its error fails some trials.
	var blocked string                                  // why the remaining trials cannot be tried
	for _, trial := range trials {
		finding := Finding{Name: trial.name, Detail: "not tried, since " + blocked}
		if blocked == "" {
			ctx, cancel := context.WithTimeout(ctx, patience)
			if err := trial.try(e, ctx); err != nil {
				finding.Detail = fmt.Sprintf("%v; so %s", err, trial.without)
				finding.Weaker = errors.Is(err, errSharedProcesses) || trial.name == "signals" && len(lacking) > 0
			} else {
				finding.OK = true
				finding.Detail = trial.works
			}
			cancel()
		}
		switch {
		case finding.OK && trial.name == "sockets" && !tracker.Unstable.FiltersUnixSockets():
			finding.Detail += "; this kernel cannot tell one Unix socket from another, so only shells in the sandbox get any"
		case finding.OK || blocked != "":
		case len(findings) == 0:
			blocked = "no shell can be started"
		case trial.name == namespaces:
			binary, _ := os.Executable()
			blocked = "no shell can be isolated"
			finding.Mend = appArmorMend(os.DirFS("/proc"), binary)
		}
		findings = append(findings, finding)
	}
	for _, part := range lacking {
		findings = append(findings, Finding{Name: "kernel", Weaker: true, Detail: "it lacks " + part + "; the sandbox does not need that"})
	}
	return findings, ctx.Err()
}

type examiner struct {
	opts    tracker.Options
	tracker *tracker.Tracker
	dir     string
	path    string // the PATH of every trial
	shell   string
}

func (e *examiner) start(ctx context.Context, cmd tracker.Command) (*tracker.Shell, error) {
	cmd.Dir = e.dir
	cmd.Shell = e.shell
	cmd.Env = []string{"PATH=" + e.path}
	return e.tracker.Start(ctx, cmd)
}

// succeeds runs cmd to its end.
func (e *examiner) succeeds(ctx context.Context, cmd tracker.Command) (bool, error) {
	sh, err := e.start(ctx, cmd)
	if err != nil {
		return false, err
	}
	select {
	case <-sh.Done():
		return sh.Snapshot().Status == tracker.StatusCompleted, nil
	case <-ctx.Done():
		return false, fmt.Errorf("%q did not end", cmd)
	}
}

func poll(ctx context.Context, met func() bool) bool {
	for !met() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(5 * time.Millisecond):
		}
	}
	return true
}

func (e *examiner) starts(ctx context.Context) error {
	ok, err := e.succeeds(ctx, tracker.Command{Line: ":"})
	if err == nil && !ok {
		return errors.New("a command that does nothing failed")
	}
	return err
}

func (e *examiner) cleanUp(ctx context.Context) error {
	sh, err := e.start(ctx, tracker.Command{Line: `
		if command -v setsid >/dev/null; then (setsid sh -c 'echo $$; exec sleep 60' &)
		else bash -c 'set -m; sleep 60 & echo $!'; fi
		exec sleep 60`})
	if err != nil {
		return err
	}
	poll(ctx, func() bool { return bytes.HasSuffix(sh.Stdout(), []byte("\n")) })
	pid, err := strconv.Atoi(strings.TrimSpace(string(sh.Stdout())))
	if err != nil {
		return fmt.Errorf("no daemon could be started (%s)", bytes.TrimSpace(sh.Stderr()))
	}
	daemon, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	defer daemon.Release() //nolint:errcheck // fails only on Windows
	if err := sh.Terminate(ctx); err != nil {
		return err
	}
	if daemon.Signal(syscall.SIGKILL) == nil {
		return errors.New("a daemon outlived its shell")
	}
	return nil
}

func (e *examiner) input(ctx context.Context) error {
	sh, err := e.start(ctx, tracker.Command{Line: "read line"})
	if err != nil {
		return err
	}
	soon, cancel := context.WithTimeout(ctx, patience/4)
	defer cancel()
	if !poll(soon, func() bool { return tracker.Unstable.WaitingForInput(sh) }) {
		return errors.New("a shell blocked on stdin went unnoticed" + whyUnnoticed(os.DirFS("/proc")))
	}
	return nil
}

func (e *examiner) terminal(ctx context.Context) error {
	ok, err := e.succeeds(ctx, tracker.Command{Line: `[ -t 1 ] && [ "$(stty size </dev/tty)" = "12 34" ]`, TTY: true, Rows: 12, Cols: 34})
	if err == nil && !ok {
		return errors.New("a command found no terminal of the size asked for")
	}
	return err
}

func (e *examiner) files(ctx context.Context) error {
	for _, name := range []string{"writable", "hidden", "other"} {
		if err := os.WriteFile(filepath.Join(e.dir, name), []byte("text\n"), 0o600); err != nil {
			return err
		}
	}
	rules := tracker.ConfineRules{Write: []string{filepath.Join(e.dir, "writable")}, Hide: []string{filepath.Join(e.dir, "hidden")}}
	return e.denies(ctx, rules, "cat other >writable", "echo >>other", "echo >new", "cat hidden")
}

func (e *examiner) signals(ctx context.Context) error {
	return e.denies(ctx, tracker.ConfineRules{}, "kill -0 $$", fmt.Sprint("kill -0 ", os.Getpid()))
}

func (e *examiner) sockets(ctx context.Context) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	connect := fmt.Sprintf("bash -c ': >/dev/tcp/%s'", strings.Replace(listener.Addr().String(), ":", "/", 1))
	return e.denies(ctx, tracker.ConfineRules{}, "bash -c :", connect)
}

// denies checks that under rules one line succeeds, and the others fail though
// they succeed unconfined. A failure alone would prove nothing.
func (e *examiner) denies(ctx context.Context, rules tracker.ConfineRules, allowed string, denied ...string) error {
	confinement, err := tracker.NewConfinement(rules)
	if err != nil {
		return err
	}
	defer confinement.Close()
	expect := func(want bool, line string, confine *tracker.Confinement, otherwise string) error {
		ok, err := e.succeeds(ctx, tracker.Command{Line: line, Confine: confine})
		if err == nil && ok != want {
			return fmt.Errorf("%q %s", line, otherwise)
		}
		return err
	}
	if err := expect(true, allowed, confinement, "failed in a confined shell"); err != nil {
		return err
	}
	for _, line := range denied {
		if err := expect(false, line, confinement, "succeeded in a confined shell"); err != nil {
			return err
		}
		if err := expect(true, line, nil, "could not be tried: it fails unconfined too"); err != nil {
			return err
		}
	}
	return nil
}
