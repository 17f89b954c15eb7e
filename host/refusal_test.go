package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A stiffProcess runs until it is signalled, and fails to resize its terminal.
type stiffProcess struct {
	ended  context.Context
	end    func()
	resize error
}

func (stiffProcess) Streams() (io.WriteCloser, io.Reader, io.Reader) { return nil, nil, nil }
func (p stiffProcess) Signal(syscall.Signal) error                   { p.end(); return nil }
func (p stiffProcess) Wait() (tracker.Exit, error)                   { <-p.ended.Done(); return tracker.Exit{}, nil }
func (p stiffProcess) Resize(int, int) error                         { return p.resize }

func TestRefusalsSayWhatWentWrong(t *testing.T) {
	for _, c := range []struct {
		err    error
		code   abi.Code
		naming string
	}{
		{errors.New("the link is down"), abi.CodeInvalid, "the link is down"},
		{syscall.EMFILE, abi.CodeLimit, "ulimit -n"},
		{syscall.ENFILE, abi.CodeLimit, "fs.file-max"},
		{syscall.EAGAIN, abi.CodeLimit, "ulimit -u"},
		{syscall.ENOMEM, abi.CodeLimit, "ulimit -v"},
	} {
		t.Run(c.naming, func(t *testing.T) {
			err := fmt.Errorf("wrapped: %w", c.err)
			a := newAgent(t, host.Config{Spawn: func(_ context.Context, cmd tracker.Command) (tracker.Process, error) {
				if !cmd.TTY {
					return nil, err
				}
				ended, end := context.WithCancel(context.Background())
				return stiffProcess{ended, end, err}, nil
			}})
			refused(t, a.start("true"), abi.CodeSpawnFailed, c.naming)
			refused(t, a.message(a.start("true", args{"tty": true, "timeout": 0}), args{"rows": 9}), c.code, c.naming)
		})
	}
}

func TestFinishedCommandsAreNotKeptWhole(t *testing.T) {
	audit := filepath.Join(t.TempDir(), "audit")
	a := newAgent(t, host.Config{AuditFile: audit})
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The first only ages what pools keep.
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const word, few, rounds = 100_000, 6, 3
	command := func(words int) args {
		return args{"argv": append([]string{"true"}, slices.Repeat([]string{strings.Repeat("x", word)}, words)...), "timeout": patient}
	}
	round := func() {
		check.Equal(t, "status", a.call("shellStart", command(few)).Status, abi.StatusCompleted)
		refused(t, a.call("shellStart", command(65)), abi.CodeSpawnFailed, "past the system's limit")
	}
	round()
	before := heap()
	for range rounds {
		round()
	}
	check.Eventually(t, "the commands to be let go", func() bool { return heap()-before < rounds*few*word/2 })

	text, err := os.ReadFile(audit)
	check.Must(t, err)
	whole := map[string]int{}
	for line := range strings.Lines(string(text)) {
		var entry struct{ Event, Command string }
		check.Must(t, json.Unmarshal([]byte(line), &entry))
		if len(entry.Command) > few*word {
			whole[entry.Event]++
		}
	}
	check.Equal(t, "starts audited whole", whole["start"], 2*(1+rounds))
	check.Equal(t, "exits audited whole", whole["exit"], 2*(1+rounds))
}
