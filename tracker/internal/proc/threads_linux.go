package proc

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/proc/supervisor"
)

// Go's runtime dies if it is refused a thread, and threads count as processes. Shells leave
// supervisor.Headroom of RLIMIT_NPROC unused. This file keeps new supervisors from using it
// up, and starts threads early in case other programs or a cgroup's limit leave no room later.

func processLimit() uint64 {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &limit)
	return limit.Cur
}

// newSupervisors is a semaphore for supervisors that have not started their first shell yet. Until they
// have, their threads may be using up the headroom.
var newSupervisors = sync.OnceValue(func() chan struct{} {
	const share = 16 // of the headroom: twice the threads that a supervisor may have
	return make(chan struct{}, max(1, supervisor.Headroom(processLimit())/share))
})

// admitSupervisor acquires newSupervisors, and returns the function that releases it.
func admitSupervisor() (done func()) {
	places := newSupervisors()
	places <- struct{}{}
	leave := sync.OnceFunc(func() { <-places })
	stuck := time.AfterFunc(time.Second, leave) // A start that hangs on a file system must not block the rest.
	return func() {
		stuck.Stop()
		leave()
	}
}

// limitMu is held while keepHeadroom has the limit lowered.
var limitMu sync.Mutex

// keepHeadroom lowers this process's limit for the making of a user namespace. Inside one, a shell's
// own limit counts only the processes there; the user's total is checked against the limit that its creator had.
func keepHeadroom() (restore func()) {
	limitMu.Lock()
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return limitMu.Unlock
	}
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: limit.Cur - uint64(supervisor.Headroom(limit.Cur)/2), Max: limit.Max})
	return func() {
		_ = unix.Setrlimit(unix.RLIMIT_NPROC, &limit)
		limitMu.Unlock()
	}
}

var threadsReserved atomic.Bool

// reserveThreads has the runtime start the threads that it may come to need, which it then
// keeps. It is called when a shell has just started, which shows that the headroom is free.
func reserveThreads() {
	const (
		blocked = 32   // threads in system calls: floods, starts, reaping, and writes to files
		distant = 4096 // a RLIMIT_NPROC that only a runaway shell reaches, which the headroom is for
	)
	if threadsReserved.Swap(true) {
		return
	}
	go func() {
		limit := processLimit()
		room, err := cgroupRoom(os.DirFS("/"))
		if err != nil {
			threadsReserved.Store(false)
		} else if limit < distant || room != math.MaxInt {
			startThreads(min(runtime.GOMAXPROCS(0)+blocked, supervisor.Headroom(limit)/2, room/4))
		}
	}()
}

// startThreads occupies n threads at once, and leaves them idle.
func startThreads(n int) {
	var occupied sync.WaitGroup
	occupied.Add(n)
	for range n {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			occupied.Done()
			occupied.Wait()
		}()
	}
}

// cgroupRoom returns how many more threads this process's cgroups allow, or
// math.MaxInt if they show no limit. It fails only in a shortage.
func cgroupRoom(root fs.FS) (room int, err error) {
	read := func(name string) string {
		text, readErr := fs.ReadFile(root, name)
		if isShortage(readErr) {
			err = errors.Join(err, readErr)
		}
		return strings.TrimSpace(string(text))
	}
	room = math.MaxInt
	for line := range strings.SplitSeq(read("proc/self/cgroup"), "\n") {
		// The controller is unnamed in version 2, and is the name of its mount in version 1.
		fields := strings.SplitN(line, ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "pids" {
			continue
		}
		for group, last := path.Clean("/"+fields[2]), ""; group != last; group, last = path.Dir(group), group {
			dir := path.Join("sys/fs/cgroup", fields[1], group)
			if most, unlimited := strconv.Atoi(read(dir + "/pids.max")); unlimited == nil {
				used, _ := strconv.Atoi(read(dir + "/pids.current"))
				room = min(room, max(0, most-used))
			}
		}
	}
	return room, err
}
