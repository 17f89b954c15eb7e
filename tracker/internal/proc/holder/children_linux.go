package holder

import (
	"runtime"
	"syscall"

	"github.com/shellhost/shellhost/tracker/internal/proc/supervisor"
)

// supervisors has those that have not been reaped. That is done only when
// the host asks, so that until then their pids cannot pass to other processes.
var supervisors = map[int]bool{}

// forks takes the descriptors of a Fork to the sealed thread, and forked brings back the outcome.
var (
	forks  chan []int
	forked = make(chan outcome)
)

type outcome struct {
	pid int
	err error
}

// seal does Seal. Landlock and seccomp bind a thread and its children, so one thread takes them
// on and forks every supervisor, which puts all shells in one domain. The main thread can still mount.
func seal(files []int) (mounts int, err error) {
	var buffer [8 << 10]byte
	n, err := syscall.Read(files[1], buffer[:])
	if err != nil {
		return none, err
	}
	ruleset := none
	if len(files) > 2 {
		ruleset = files[2]
	}
	// The new root is mounted on top of the machine's, so that ".." cannot lead under it, and the
	// kernel does not count this as a chroot, in which Chromium could make no user namespace.
	if err := syscall.Fchdir(files[0]); err != nil {
		return none, err
	}
	if err := syscall.Chroot("."); err != nil {
		return none, err
	}
	requests := make(chan []int)
	go forkAll(requests, ruleset, buffer[:n])
	if err := (<-forked).err; err != nil {
		return none, err
	}
	forks = requests
	return syscall.Open("/proc/self/mountinfo", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
}

func forkAll(requests <-chan []int, ruleset int, filter []byte) {
	runtime.LockOSThread()
	errno := disinherit()
	if errno == 0 {
		errno = supervisor.ConfineThread(ruleset, filter)
	}
	if errno != 0 {
		forked <- outcome{err: errno}
		return
	}
	forked <- outcome{}
	for files := range requests {
		pid, err := supervisor.Fork(files, supervisor.Isolation())
		forked <- outcome{pid, err}
	}
}

func fork(files []int) (pid int, err error) {
	if forks == nil {
		return 0, syscall.EPERM
	}
	forks <- files[:3]
	o := <-forked
	if o.err == nil {
		supervisors[o.pid] = true
		supervisor.Announce(files[3], o.pid)
	}
	return o.pid, o.err
}

func reap(pid int, orphans bool) (status syscall.WaitStatus, err error) {
	if !supervisors[pid] {
		return 0, syscall.ECHILD
	}
	_ = syscall.Kill(pid, syscall.SIGKILL) // One that is exiting keeps its own status.
	for err = syscall.EINTR; err == syscall.EINTR; {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	delete(supervisors, pid)
	if orphans {
		supervisor.EndOrphans(supervisors)
	}
	return status, err
}

// outliveSupervisors gives them the time to end their shells gently, once the
// host has gone. When the holder exits, the kernel kills what is left in its PID namespace.
func outliveSupervisors() {
	const rounds, pause = 200, 10_000_000
	for round := 0; round < rounds && len(supervisors) > 0; round++ {
		for pid := range supervisors {
			_ = syscall.Kill(pid, syscall.SIGCONT)
			if reaped, _ := syscall.Wait4(pid, nil, syscall.WNOHANG, nil); reaped != 0 {
				delete(supervisors, pid)
			}
		}
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: pause}, nil)
	}
	if syscall.Getpid() != 1 {
		supervisor.EndOrphans(supervisors)
	}
}
