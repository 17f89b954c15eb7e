package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

var (
	soakOperations = flag.Int("soak.operations", 1000, "how many operations TestSoak does")
	soakSeed       = flag.Uint64("soak.seed", 1, "picks the operations of TestSoak, though not how they interleave")
)

// A soak has several workers do random things to the same few shells.
type soak struct {
	*agent
	slots [6]slot

	shells, cancelled, late, checked atomic.Int64
}

// A slot has one shell after another.
type slot struct {
	mu    sync.RWMutex // held to read while the shell is used, and to write while it is checked and replaced
	shell *ledger      // nil if its start was cancelled
}

func TestSoak(t *testing.T) {
	const workers = 8
	warm := newAgent(t, host.Config{}) // The runtime opens some descriptors once, and keeps them.
	warm.start("true")
	check.Must(t, warm.host.Close())
	goroutines, descriptors := goleak.IgnoreCurrent(), openDescriptors(t)

	s := &soak{agent: newAgent(t, host.Config{})}
	check.Must(t, os.WriteFile(filepath.Join(s.dir, "text"), []byte(characters(0, mostPrinted)), 0o600))
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			random := rand.New(rand.NewPCG(*soakSeed, uint64(worker)))
			for n := worker; n < *soakOperations && !t.Failed(); n += workers {
				s.operate(random)
			}
		})
	}
	working.Wait()
	for i := range s.slots {
		s.settle(&s.slots[i])
	}
	t.Logf("seed %d: %d operations on %d shells; %d calls cancelled, %d replies out of order, %d bytes checked",
		*soakSeed, *soakOperations, s.shells.Load(), s.cancelled.Load(), s.late.Load(), s.checked.Load())

	check.Eventually(t, "the shells of cancelled starts to end", func() bool { return len(s.Tracker().List(tracker.StatusRunning)) == 0 })
	check.Equal(t, "processes of shells that have ended", processesWith(t, "environ", "HOME="+s.dir+"\x00"), nil)
	// Idle supervisors and retained output use a few.
	if open := openDescriptors(t); len(open) > len(descriptors)+16 {
		t.Errorf("%d descriptors are open with no shell running, and %d were at first", len(open), len(descriptors))
	}
	check.Must(t, s.host.Close())
	check.Equal(t, "children", processesWith(t, "status", fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())), nil)
	if open := openDescriptors(t); len(open) > len(descriptors) {
		t.Errorf("descriptors are left open: there are %q, and at first there were %q", open, descriptors)
	}
	goleak.VerifyNone(t, goroutines)
}

// openDescriptors returns what each descriptor stands for.
func openDescriptors(t *testing.T) (open []string) {
	links, err := filepath.Glob("/proc/self/fd/*")
	check.Must(t, err)
	for _, link := range links {
		// The process opens /proc/loadavg once, when it first needs it, and keeps it.
		if target, err := os.Readlink(link); err == nil && target != "/proc/loadavg" {
			open = append(open, target)
		}
	}
	return open
}

// processesWith returns the processes that have the text in that file of theirs.
func processesWith(t *testing.T, file, text string) (found []string) {
	paths, err := filepath.Glob("/proc/[0-9]*/" + file)
	check.Must(t, err)
	for _, path := range paths {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) { // It may have gone, or be another user's.
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// operate does one operation. It takes one number from the worker, so what it finds cannot change the next operation.
func (s *soak) operate(worker *rand.Rand) {
	random := rand.New(rand.NewPCG(worker.Uint64(), 0))
	slot, kind := &s.slots[random.IntN(len(s.slots))], random.IntN(100)
	var patience time.Duration
	if random.IntN(4) == 0 {
		patience = 1 + time.Duration(random.Int64N(int64(pick(random, 300*time.Microsecond, 5*time.Millisecond))))
	}
	request := args{
		"maxOutput": pick(random, 64, 1000, 16384, 200_000), "overflow": pick(random, "keep", "keep", "keep", "cut"),
		"format": pick(random, "text", "raw"), "timeout": pick(random, 0, 0, 2, 10), "waitFor": pick(random, "", "", "never", `[\x{10400}-\x{10410}]`),
	}
	slot.mu.RLock()
	if shell := slot.shell; shell != nil && kind >= 8 {
		defer slot.mu.RUnlock()
		switch {
		case kind < 12:
			s.end(shell, patience, request, pick(random, args{"terminate": true}, args{"signal": "KILL"}, args{"signal": "HUP"}, args{"closeStdin": true}))
		case kind < 40 && shell.terminal: // Its echo would mix input into the output at any byte.
			s.send(shell, patience, request, args{"rows": 1 + random.IntN(100), "cols": 1 + random.IntN(200)})
		case kind < 40:
			s.write(shell, patience, request, pick(random, 1, 10, 300, 20_000))
		default:
			s.send(shell, patience, request)
		}
		return
	}
	slot.mu.RUnlock()
	slot.mu.Lock()
	defer slot.mu.Unlock()
	s.settle(slot)
	s.begin(slot, patience, request, random)
}

// try makes a call, and cancels it once its patience is over, unless that is zero.
func (s *soak) try(tool string, patience time.Duration, request args) (r reply, answered bool) {
	ctx := s.t.Context()
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	result, err := s.Call(ctx, tool, request)
	if errors.Is(err, context.DeadlineExceeded) {
		s.cancelled.Add(1)
		return r, false
	}
	if err == nil {
		err = json.Unmarshal(result.StructuredContent, &r)
	}
	if err != nil {
		s.t.Errorf("%s: %v", tool, err)
	}
	if strings.Contains(r.Warning, "out of order") {
		s.late.Add(1)
	}
	return r, err == nil
}

func (s *soak) begin(slot *slot, patience time.Duration, request args, random *rand.Rand) {
	shell := newLedger(pick(random, 0, 50, 20_000, mostPrinted), pick(random, 0, 0, 500, 30_000))
	shell.terminal = random.IntN(4) == 0
	if shell.terminal {
		shell.printed[1] = 0
		request["tty"] = true
	}
	command := fmt.Sprintf("%s head -c %d text >&2 & head -c %d text; wait $!; exec cat",
		pick(random, "", "", "sleep 300 &", "(setsid sleep 300 &);"), shell.printed[1]*width, shell.printed[0]*width)
	r, answered := s.try("shellStart", patience, with([]args{request}, "command", command))
	if !answered {
		return
	}
	handle, ok := s.Tracker().Get(r.ShellID)
	if !ok {
		s.t.Errorf("a start gave %s: %s", r.Code, r.Error)
		return
	}
	shell.id, shell.release = r.ShellID, tracker.Unstable.Retain(handle) // or it could be forgotten before it is checked
	shell.note(r)
	slot.shell = shell
	s.shells.Add(1)
}

// send sends a message, and notes the output in its reply.
func (s *soak) send(shell *ledger, patience time.Duration, request ...args) (r reply, answered bool) {
	r, answered = s.try("shellMessage", patience, with(request, "shellId", shell.id))
	if closed := r.Code == abi.CodeInvalid && shell.ending.Load() && strings.Contains(r.Error, "input has ended"); r.Code != "" && !closed {
		s.t.Errorf("a message gave %s: %s", r.Code, r.Error)
	}
	shell.note(r)
	return r, answered
}

func (s *soak) write(shell *ledger, patience time.Duration, request args, length int) {
	in, ok := shell.nextInput(length)
	if !ok {
		s.send(shell, patience, request)
		return
	}
	r, answered := s.send(shell, patience, request, args{"stdin": in.text, "newline": false})
	in.taken = answered && r.Code == ""
	in.refused = r.Code != ""
}

func (s *soak) end(shell *ledger, patience time.Duration, request, how args) {
	shell.ending.Store(true)
	if how["closeStdin"] == nil {
		shell.killed.Store(true)
	}
	s.send(shell, patience, request, how)
}

// settle ends the slot's shell, reads the rest of its output, and checks all that became of it.
func (s *soak) settle(slot *slot) {
	shell := slot.shell
	slot.shell = nil
	if shell == nil {
		return
	}
	defer shell.release()
	rest := args{"overflow": "keep", "maxOutput": 1 << 20, "timeout": patient}
	for deadline := time.Now().Add(check.Patience); !shell.killed.Load() && time.Now().Before(deadline); {
		if r, _ := s.send(shell, 0, rest, args{"closeStdin": true}); r.Completed || s.t.Failed() {
			break
		}
	}
	for more := true; more; {
		r, _ := s.send(shell, 0, rest, args{"terminate": true})
		more = r.More
		if !r.Completed || r.Background > 0 {
			s.t.Errorf("after terminate the status is %s, with %d in the background", r.Status, r.Background)
		}
	}
	handle, _ := s.Tracker().Get(shell.id)
	for stream, written := range []string{string(handle.Stdout()), string(handle.Stderr())} {
		if err := errors.Join(shell.checkWritten(stream, written), shell.checkRead(stream, written)); err != nil {
			s.t.Errorf("%v of %q: %v", tracker.Stream(stream), handle.Snapshot().Command, err)
		}
		s.checked.Add(int64(len(written)))
	}
}
