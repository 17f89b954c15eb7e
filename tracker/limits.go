package tracker

import (
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// Limits bound what a shell and its descendants use together. Zero fields bound nothing.
//
// They guard against accidents: the tracker looks from time to time, so a shell can pass
// one for a moment. It cannot look at a Process that it did not start.
type Limits struct {
	// Memory is in bytes. Shared pages count once, and those that a file backs do not count.
	Memory int64
	// Processes does not count threads.
	Processes int
}

// check returns an error unless this system can enforce the limits.
func (l Limits) check() error {
	if l.Memory < 0 || l.Processes < 0 {
		return errors.New("a limit on a shell's memory or processes cannot be negative")
	} else if l != (Limits{}) && !proc.MeasuresUsage {
		return errors.New("limits on a shell's memory and processes need Linux, and this is " + runtime.GOOS)
	}
	return nil
}

// Resource is what one of the Limits bounds.
type Resource string

// The resources.
const (
	ResourceMemory    Resource = "memory"
	ResourceProcesses Resource = "processes"
)

// A shell whose use is changing is looked at before it could have filled what is left
// of its limit. One whose use stands still is looked at less and less often.
const (
	fastestGrowth = 4 << 30 // bytes a second
	minLookPause  = 5 * time.Millisecond
	busyLookPause = 100 * time.Millisecond
	maxLookPause  = 5 * time.Second
)

// idleLookPause is the time in which all the shells of this process can be looked at for
// well under 1% of a processor: the sum of what each limitWatch has added.
var idleLookPause atomic.Int64

// A limitWatch enforces one shell's limits. Its looks never overlap.
type limitWatch struct {
	shell   *Shell
	process *proc.Process
	limits  Limits

	// These are from the last look.
	processes    int
	resident     int64
	pause, share time.Duration
}

// watch looks at the shell until it has gone. The first look comes after most commands have ended.
func (w *limitWatch) watch() {
	waiter := w.shell.newWaiter()
	defer waiter.close()
	defer w.setShare(0)
	timer := time.NewTimer(minLookPause)
	defer timer.Stop()
	for !waiter.phase(false).gone {
		select {
		case <-waiter.signal:
		case <-timer.C:
			if exceeded := w.look(); exceeded != "" {
				w.shell.stop(usualGrace, func(state *Snapshot) { state.Exceeded = exceeded })
				return
			}
			timer.Reset(w.pause)
		}
	}
}

// look returns the resource of which the shell has too much, if any, and sets the next pause.
func (w *limitWatch) look() Resource {
	processes, resident := w.process.Usage()
	if w.limits.Processes > 0 && processes > w.limits.Processes {
		return ResourceProcesses
	}
	pause := busyLookPause
	share := busyLookPause + time.Duration(processes)*5*time.Millisecond
	if w.limits.Memory > 0 {
		used := resident
		if used > w.limits.Memory {
			used = w.process.Memory()
			if used > w.limits.Memory {
				return ResourceMemory
			}
			share += time.Duration(resident>>20) * 2 * time.Millisecond
		}
		pause = time.Duration(min(pause.Seconds(), float64(w.limits.Memory-used)/fastestGrowth) * float64(time.Second))
	}
	w.setShare(share)
	if processes == w.processes && resident == w.resident {
		pause = min(2*w.pause, time.Duration(idleLookPause.Load()), maxLookPause)
	} else if processes > w.processes {
		pause /= 4
	}
	// However busy the shell, looking at it takes about a tenth of a processor at most.
	w.processes = processes
	w.resident = resident
	w.pause = max(pause, minLookPause, (share-busyLookPause)/20)
	return ""
}

func (w *limitWatch) setShare(share time.Duration) {
	idleLookPause.Add(int64(share - w.share))
	w.share = share
}
