package neighbours

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A process is looked at each time that its age doubles, until it is this old, since a new one has yet to become what it will be.
	youth = 2 * time.Second
	// Past this many new ids, it is cheaper to list /proc.
	mostNewIDs = 4096
	// Ids may go full circle between two looks, but not this fast.
	shortestLap = 100 * time.Millisecond
)

// newcomers tells of new processes without listing /proc, as the kernel gives out ids in order. Its zero value is ready.
type newcomers struct {
	counter *os.File // ends with the last id that was given out
	last    int
	young   []newcomer

	forks   int // since the machine started
	counted time.Time
}

type newcomer struct {
	pid        int
	seen, next time.Time
}

// each calls look for the processes and threads that are new or young. The first time, that is all processes.
func (n *newcomers) each(look func(pid int)) {
	now := time.Now()
	first := n.last + 1
	n.last = n.lastID()
	lapped := n.lapped(now)
	if first == 1 || n.last < first-1 || n.last-first > mostNewIDs || lapped {
		for _, pid := range allProcesses() {
			look(pid)
		}
		first = max(n.last-64, 1) // These may be young.
	}
	for pid := first; pid <= n.last; pid++ {
		n.young = append(n.young, newcomer{pid: pid, seen: now})
	}
	kept := n.young[:0]
	for _, c := range n.young {
		age := now.Sub(c.seen)
		if !now.Before(c.next) {
			// An id is given out a moment before its process exists.
			if _, err := unix.Getpgid(c.pid); err != unix.ESRCH {
				look(c.pid)
			} else if age > 0 {
				continue
			}
			if age > youth {
				continue
			}
			c.next = now.Add(age)
		}
		kept = append(kept, c)
	}
	n.young = kept
}

// lastID returns zero if it cannot tell.
func (n *newcomers) lastID() int {
	// The second is on every kernel, but some containers are shown an imitation.
	for _, path := range []string{"/proc/sys/kernel/ns_last_pid", "/proc/loadavg"} {
		if n.counter == nil {
			n.counter, _ = os.Open(path)
		}
	}
	if n.counter == nil {
		return 0
	}
	var buffer [128]byte
	size, _ := unix.Pread(int(n.counter.Fd()), buffer[:], 0)
	text := bytes.TrimSpace(buffer[:max(size, 0)])
	id, _ := strconv.Atoi(string(text[bytes.LastIndexByte(text, ' ')+1:]))
	return id
}

// lapped reports whether there have been so many forks that the last id says nothing.
func (n *newcomers) lapped(now time.Time) bool {
	if now.Sub(n.counted) < shortestLap {
		return false
	}
	before := n.forks
	text, _ := os.ReadFile("/proc/stat")
	n.forks = lastNumber(text, "processes ")
	n.counted = now
	return n.forks-before > 4*mostNewIDs
}

func (n *newcomers) close() { n.counter.Close() }

// allProcesses returns their ids, the highest first.
func allProcesses() (pids []int) {
	for _, name := range list("/proc") {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Reverse(pids)
	return pids
}

func list(folder string) []string {
	file, err := os.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(-1)
	return names
}

func proc(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// namespaceOf returns nothing for a process that has ended or is another user's.
func namespaceOf(pid int, kind string) string {
	namespace, _ := os.Readlink(proc(pid, "ns/"+kind))
	return namespace
}

// lastNumber returns the number that ends the line with this label, or zero. The line is not the first.
func lastNumber(text []byte, label string) int {
	_, rest, _ := bytes.Cut(text, []byte("\n"+label))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	number, _ := strconv.Atoi(string(line[bytes.LastIndexAny(line, " \t")+1:]))
	return number
}

// A group is the processes that have something in common, of which one is enough to keep it alive.
type group struct {
	pids    []int
	belongs func(pid int) bool
}

func (g *group) add(pid int) {
	if slices.Contains(g.pids, pid) {
		return
	}
	if len(g.pids) == cap(g.pids) {
		g.pids = slices.DeleteFunc(g.pids, func(pid int) bool { return !g.belongs(pid) })
		g.pids = slices.Grow(g.pids, len(g.pids))
	}
	g.pids = append(g.pids, pid)
}

// member returns one of the processes, or zero if none is left.
func (g *group) member() int {
	for ; len(g.pids) > 0; g.pids = g.pids[1:] {
		if g.belongs(g.pids[0]) {
			return g.pids[0]
		}
	}
	return 0
}
