package proc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// quietPeriod is for a reader that also waits on other things, as event loops do.
	quietPeriod = 200 * time.Millisecond
	// A reader whose timeout is due within nearTimer does not count as blocked until that has passed.
	nearTimer = 2 * time.Second
	never     = time.Duration(-1)
	maxFDs    = 1024 // looked at in one select or poll
)

// probe reads which system call each thread of the tree is blocked in.
func (p *Process) probe() Verdict {
	tree, seen := p.members(false)
	tasks, err := threadsOf(tree)
	if seen == unreadable || err != nil {
		return Verdict{}
	}
	verdict := p.inspect(tasks)
	if !verdict.Blocked || len(tasks) == 1 {
		return verdict
	}
	// Threads are read one at a time, and work may pass from one not yet read to
	// one already read. So they must all sleep through a second look.
	before := timesRun(tasks)
	if p.inspect(tasks) != verdict || timesRun(tasks) != before {
		return Verdict{}
	}
	if now, _ := p.members(false); len(now) != len(tree) {
		return Verdict{}
	}
	return verdict
}

// A task is a thread, with its folder in /proc.
type task struct {
	id    int
	dir   string
	state byte
}

func threadsOf(tree []member) (tasks []task, _ error) {
	for _, m := range tree {
		if m.threads == 1 {
			tasks = append(tasks, task{m.pid, procPath(m.pid, ""), m.state})
			continue
		}
		err := eachNumber(procPath(m.pid, "task"), func(id int, _ uint64) {
			tasks = append(tasks, task{id: id, dir: procPath(m.pid, "task/"+strconv.Itoa(id)+"/")})
		})
		if isShortage(err) {
			return nil, err
		}
	}
	return tasks, nil
}

func timesRun(tasks []task) string {
	var all []byte
	var buf [128]byte
	for _, t := range tasks {
		counts, _ := readSmall(t.dir+"schedstat", buf[:])
		all = append(all, counts...)
	}
	return string(all)
}

func (p *Process) inspect(tasks []task) (verdict Verdict) {
	opaque, sleeps := false, false
	for _, t := range tasks {
		var buf [256]byte
		line, err := readSmall(t.dir+"syscall", buf[:])
		if err != nil {
			now, statErr := readStatus(t.dir + "stat")
			if statErr != nil || isShortage(err) || now.state == 'R' || now.state == 'D' {
				return Verdict{}
			}
			opaque = opaque || now.state == 'S'
			continue
		}
		if bytes.HasPrefix(line, []byte("running")) {
			return Verdict{}
		}
		c := parseCall(line)
		sleeps = sleeps || c.number == unix.SYS_NANOSLEEP || c.number == unix.SYS_CLOCK_NANOSLEEP
		quiet, reads := p.readsStdin(t, c)
		if reads && t.interruptible() && (!verdict.Blocked || quiet > verdict.Quiet) {
			verdict = Verdict{Blocked: true, Quiet: quiet, reader: t.id}
		}
	}
	if opaque && !verdict.Blocked {
		return guess
	}
	verdict.Guess = verdict.Blocked && sleeps && !p.hadInput.Load()
	return verdict
}

// interruptible tells a sleeping thread from a stopped one, which shows its last call too.
func (t task) interruptible() bool {
	if t.state == 'S' {
		return true
	}
	now, _ := readStatus(t.dir + "stat")
	return now.state == 'S'
}

// A call is a system call in progress.
type call struct {
	number int
	args   [6]uint64
}

func parseCall(line []byte) (c call) {
	number, rest, _ := bytes.Cut(line, []byte(" "))
	c.number = atoi(number)
	for i := range c.args {
		var arg []byte
		arg, rest, _ = bytes.Cut(rest, []byte(" "))
		c.args[i], _ = strconv.ParseUint(string(arg), 0, 64)
	}
	return c
}

// readsStdin reports whether the call waits to read stdin, and how long it must
// go on doing so before that means that the program wants input.
func (p *Process) readsStdin(t task, c call) (quiet time.Duration, reads bool) {
	var fds []int
	timer := never
	switch c.number {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREADV2, unix.SYS_SPLICE, unix.SYS_TEE:
		return 0, p.isStdin(t, int(int32(c.args[0])))
	case sysSelect:
		fds = t.selected(c)
		timer = t.duration(c.args[4], time.Microsecond)
	case unix.SYS_PSELECT6:
		fds = t.selected(c)
		timer = t.duration(c.args[4], time.Nanosecond)
	case sysPoll:
		fds = t.polled(c)
		timer = milliseconds(c.args[2])
	case unix.SYS_PPOLL:
		fds = t.polled(c)
		timer = t.duration(c.args[2], time.Nanosecond)
	case sysEpollWait, unix.SYS_EPOLL_PWAIT:
		fds = t.watched(c)
		timer = milliseconds(c.args[3])
	case unix.SYS_EPOLL_PWAIT2:
		fds = t.watched(c)
		timer = t.duration(c.args[3], time.Nanosecond)
	}
	for _, fd := range fds {
		switch {
		case !p.isStdin(t, fd):
		case timer >= 0 && timer <= nearTimer:
			return timer + quietPeriod, true
		case timer >= 0 || len(fds) > 1:
			return quietPeriod, true
		default:
			return 0, true
		}
	}
	return 0, false
}

func (p *Process) isStdin(t task, fd int) bool {
	var stat unix.Stat_t
	if unix.Stat(t.dir+"fd/"+strconv.Itoa(fd), &stat) != nil {
		return false
	}
	devTTY := stat.Mode&unix.S_IFMT == unix.S_IFCHR && uint64(stat.Rdev) == unix.Mkdev(5, 0) //nolint:unconvert // Its type differs by processor.
	return identify(&stat) == p.stdin || devTTY && p.terminal != nil
}

// memory returns size bytes of the task's memory, or zeros.
func (t task) memory(address uint64, size int) []byte {
	buf := make([]byte, size)
	if address != 0 && size > 0 {
		local := unix.Iovec{Base: &buf[0]}
		local.SetLen(size)
		_, err := unix.ProcessVMReadv(t.id, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
		if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // as in some containers
			if f, err := os.Open(t.dir + "mem"); err == nil {
				defer f.Close()
				_, _ = f.ReadAt(buf, int64(address))
			}
		}
	}
	return buf
}

// duration reads a struct of seconds and then smaller units.
func (t task) duration(address uint64, unit time.Duration) time.Duration {
	if address == 0 {
		return never
	}
	b := t.memory(address, 16)
	return time.Duration(min(binary.NativeEndian.Uint64(b), 1<<20))*time.Second + time.Duration(binary.NativeEndian.Uint64(b[8:]))*unit
}

func milliseconds(arg uint64) time.Duration { return time.Duration(int32(arg)) * time.Millisecond }

// selected, polled and watched return the descriptors that a call waits to read.
func (t task) selected(c call) (fds []int) {
	count := int(min(uint32(c.args[0]), maxFDs))
	set := t.memory(c.args[1], (count+7)/8)
	for fd := range count {
		if set[fd/8]&(1<<(fd%8)) != 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}

func (t task) polled(c call) (fds []int) {
	const size = 8 // of struct pollfd
	for b := t.memory(c.args[0], size*int(min(uint32(c.args[1]), maxFDs))); len(b) > 0; b = b[size:] {
		if binary.NativeEndian.Uint16(b[4:])&(unix.POLLIN|unix.EPOLLRDNORM) != 0 {
			fds = append(fds, int(int32(binary.NativeEndian.Uint32(b))))
		}
	}
	return fds
}

func (t task) watched(c call) (fds []int) {
	info, _ := os.ReadFile(t.dir + "fdinfo/" + strconv.Itoa(int(int32(c.args[0]))))
	for line := range strings.Lines(string(info)) {
		// tfd: 0 events: 19 data: ...
		if fields := strings.Fields(line); len(fields) >= 4 && fields[0] == "tfd:" && len(fds) < maxFDs {
			if events, _ := strconv.ParseUint(fields[3], 16, 32); events&unix.EPOLLIN != 0 {
				fds = append(fds, atoi([]byte(fields[1])))
			}
		}
	}
	return fds
}
