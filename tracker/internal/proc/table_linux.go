package proc

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// table caches the parent of each process, for all the shells of this process. Not every
// kernel has /proc/PID/task/TID/children, and reading every process's status for
// each look would make one shell as slow as the machine is busy.
var table struct {
	sync.Mutex
	entries  map[int]*entry
	children map[int][]int
	read     time.Time // when the last reading began
	forks    string    // forkCount at that time
	failed   bool      // it failed, and left the entries as they were
}

type entry struct {
	status
	inode uint64 // of its folder, which changes when its id is used again
}

// members returns the live processes in a scope, parents first. Unless exact,
// it trusts a recent reading if no task has come or gone since.
func members(s scope, exact bool) (tree []member, _ sight) {
	found, seen := candidates(s, exact)
	for _, m := range found {
		// A process whose first thread has exited looks like a zombie.
		switch now, err := readStatus(procPath(m.pid, "stat")); {
		case isShortage(err):
			tree = append(tree, m)
			seen = unreadable
		case err == nil && now.start == m.start && (now.state != 'Z' || now.threads > 1):
			tree = append(tree, member{m.pid, now})
		}
	}
	return tree, seen
}

// candidates is members by the table alone: some may have exited, or changed group.
func candidates(s scope, exact bool) (tree []member, _ sight) {
	const trust = 250 * time.Millisecond
	asked := time.Now()
	table.Lock()
	defer table.Unlock()
	// Callers that queued up behind one reading share the next.
	if table.read.Before(asked) {
		if forks := forkCount(); exact || table.failed || forks == "" || forks != table.forks || asked.Sub(table.read) > trust {
			table.read = time.Now()
			table.forks = forks
			table.failed = readTable() != nil
		}
	}
	// Another shell's look may have read this one's first process between its fork and its setsid.
	if leader := table.entries[s.session]; leader != nil && leader.session != s.session {
		now, err := readStatus(procPath(s.session, "stat"))
		table.failed = table.failed || isShortage(err)
		if err == nil && now.start == leader.start {
			leader.session = now.session
		}
	}

	var pids []int
	if s.parent > 1 {
		pids = slices.Clone(table.children[s.parent])
	}
	if s.session > 1 || s.streams != nil {
		for pid, e := range table.entries {
			if e.parent != s.parent && (s.session > 1 && e.session == s.session || s.sharesStream(pid, e)) {
				pids = append(pids, pid)
			}
		}
	}
	for seen := map[int]bool{}; len(pids) > 0; pids = pids[1:] {
		if pid := pids[0]; !seen[pid] {
			seen[pid] = true
			tree = append(tree, member{pid, table.entries[pid].status})
			pids = append(pids, table.children[pid]...)
		}
	}
	switch {
	case table.failed:
		return tree, unreadable
	case s.parent > 1 && table.entries[s.parent] == nil: // /proc hides the supervisor, so it hides every process that is not dumpable.
		return tree, seesSome
	}
	return tree, seesAll
}

// sharesStream reports whether a process has one of the scope's streams as its stdin, stdout or stderr.
func (s scope) sharesStream(pid int, e *entry) bool {
	since := s.since
	if parent := table.entries[s.parent]; parent != nil {
		since = parent.start
	}
	// The host's own children are other supervisors, and an embedder's.
	if s.streams == nil || e.start < since || pid == os.Getpid() || e.parent == os.Getpid() {
		return false
	}
	return slices.ContainsFunc([]string{"fd/0", "fd/1", "fd/2"}, func(name string) bool {
		var stat unix.Stat_t
		return unix.Stat(procPath(pid, name), &stat) == nil && slices.Contains(s.streams, identify(&stat))
	})
}

// readTable changes nothing if it fails: a process that it left out would pass for one that has gone.
func readTable() error {
	entries := make(map[int]*entry, len(table.entries))
	var shortage error
	add := func(pid int, inode uint64) {
		now, err := readStatus(procPath(pid, "stat"))
		if err == nil {
			entries[pid] = &entry{now, inode}
			return
		}
		delete(entries, pid)
		if isShortage(err) {
			shortage = err
		}
	}
	switch own, err := ownProc(); {
	case err != nil:
		return err
	case own:
		if err := eachNumber("/proc", func(pid int, inode uint64) {
			if e := table.entries[pid]; e != nil && e.inode == inode && inode > 1 {
				entries[pid] = e
			} else {
				add(pid, inode)
			}
		}); err != nil {
			return err
		}
	}
	// A process changes parent only when its parent dies.
	hasParent := func(e *entry) bool { return entries[e.parent] != nil && entries[e.parent].start <= e.start }
	for again := true; again; {
		again = false
		for pid, e := range entries {
			if e.parent != 0 && !hasParent(e) {
				add(pid, e.inode)
				again = again || entries[pid] == nil || entries[pid].parent != e.parent
			}
		}
	}
	if shortage != nil {
		return shortage
	}
	table.entries = entries
	table.children = make(map[int][]int, len(table.children))
	for pid, e := range entries {
		// A supervisor may be hidden from /proc, but its id cannot have been used again.
		if entries[e.parent] == nil || hasParent(e) {
			table.children[e.parent] = append(table.children[e.parent], pid)
		}
	}
	return nil
}

// ownProc reports whether /proc numbers processes as this one does. If it
// belongs to another namespace, its pids would name unrelated processes.
func ownProc() (bool, error) {
	self, err := os.Readlink("/proc/self")
	if isShortage(err) {
		return false, err
	}
	return self == strconv.Itoa(os.Getpid()), nil
}

var loadAverage = sharedFile{path: "/proc/loadavg", mode: unix.O_RDONLY}

// forkCount returns the number of tasks and the last id given out, or "" if they are unknown.
func forkCount() string {
	fd, err := loadAverage.get()
	if err != nil {
		return ""
	}
	var buf [128]byte
	n, _ := unix.Pread(fd, buf[:], 0)
	_, counts, _ := bytes.Cut(buf[:max(n, 0)], []byte("/"))
	if bytes.HasSuffix(counts, []byte(" 0\n")) { // as in sandboxes that make the file up
		return ""
	}
	return string(counts)
}

// signal never reaches a later process with the same pid: it opens a pidfd first,
// and then checks the start time.
func (m member) signal(sig syscall.Signal) bool {
	fd, err := unix.PidfdOpen(m.pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return false
	}
	if err == nil {
		defer closeAll(fd)
	}
	if now, err := readStatus(procPath(m.pid, "stat")); err != nil || now.start != m.start {
		return false
	}
	if err != nil { // before Linux 5.3
		return unix.Kill(m.pid, sig) == nil
	}
	return unix.PidfdSendSignal(fd, sig, nil, 0) == nil
}
