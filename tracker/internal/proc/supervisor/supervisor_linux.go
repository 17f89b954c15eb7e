package supervisor

import (
	"syscall"
	"unsafe"
)

// Constants that package syscall lacks. Package unix has them, but imports too much.
const (
	prSetChildSubreaper = 36
	pollReadHangUp      = 0x2000
	waitForAny          = 0
	waitForPID          = 1
	sigSetMask          = 2
	sigDefault          = 0
	sigIgnore           = 1
	sigSetSize          = 8
	rlimitProcesses     = 6

	// waitAll takes in children that were cloned with an unusual exit signal.
	waitAll = syscall.WALL
)

// Executable returns the path that starts this binary again, even if its file has been replaced.
func Executable() (string, error) { return "/proc/self/exe", nil }

// Isolation returns what keeps a supervisor from signals to the host's group.
func Isolation() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func prepare() (refusal Event) {
	// A shell must not be able to read its parent's memory.
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0)
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0); errno != 0 {
		return failure(NoSubreaper, errno)
	}
	// A stopped supervisor would not see the host die. The signal also comes when
	// a mere thread of the host's ends, which does no harm.
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGCONT), 0)
	name := []byte(Name + "\x00")
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)
	restoreSignals()
	IgnoreSignals()
	_ = syscall.Getrlimit(rlimitProcesses, &processLimit)
	return closeInherited("/proc/self/fd")
}

// restoreSignals starts the supervisor again if SIGHUP or SIGINT was ignored, as under
// nohup. The runtime then installs no handler for it, and so shells would ignore it too.
func restoreSignals() {
	if hup, interrupt := setAction(syscall.SIGHUP, sigDefault), setAction(syscall.SIGINT, sigDefault); hup == sigIgnore || interrupt == sigIgnore {
		path, _ := Executable()
		_ = syscall.Exec(path, []string{Name}, Environ())
		syscall.Exit(1)
	}
}

// IgnoreSignals lets this process survive "kill $PPID" without package
// os/signal. Children do not inherit this: between fork and exec, the runtime
// resets each signal for which it once installed a handler.
func IgnoreSignals() {
	for sig := syscall.Signal(1); sig <= 64; sig++ {
		switch sig {
		case syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCHLD, syscall.SIGURG, 33: // beyond reach, or the runtime's
		case syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGCONT: // harmless to a session's leader
			setAction(sig, sigDefault)
		default:
			setAction(sig, sigIgnore)
		}
	}
}

// The runtime leaves these to the C library, and so does not reset them.
var unmanaged = [...]syscall.Signal{32, 34}

// processLimit is RLIMIT_NPROC as the host had it.
var processLimit syscall.Rlimit

// Headroom returns how far a shell's RLIMIT_NPROC lies below the host's. The kernel counts all
// of a user's threads against the limit of whoever forks, so what a shell cannot take is left
// for the host and its supervisors, whose runtime dies if it is refused a thread.
func Headroom(limit uint64) int { return int(min(limit/4, 256)) }

func lowerProcessLimit(by int) {
	if limit := processLimit; int64(limit.Cur) > 0 { // No limit is written as -1.
		limit.Cur -= uint64(by)
		_ = syscall.Setrlimit(rlimitProcesses, &limit)
	}
}

func beforeFork() {
	lowerProcessLimit(Headroom(processLimit.Cur))
	var none uint64
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, sigSetMask, uintptr(unsafe.Pointer(&none)), 0, sigSetSize, 0, 0)
	for _, sig := range unmanaged {
		setAction(sig, sigDefault)
	}
}

func afterFork() {
	lowerProcessLimit(0)
	for _, sig := range unmanaged {
		setAction(sig, sigIgnore)
	}
}

// setAction returns the earlier handler.
func setAction(sig syscall.Signal, handler uintptr) uintptr {
	var action, earlier struct {
		handler uintptr
		_       [3]uint64
	}
	action.handler = handler
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), uintptr(unsafe.Pointer(&earlier)), sigSetSize, 0, 0)
	return earlier.handler
}

// peek is waitid that reaps nothing. It fails for a process that is no child.
func peek(kind, pid, options int) syscall.Errno {
	var info [16]uint64
	_, _, errno := syscall.Syscall6(syscall.SYS_WAITID, uintptr(kind), uintptr(pid), uintptr(unsafe.Pointer(&info)), uintptr(options|syscall.WEXITED|syscall.WNOWAIT|waitAll), 0, 0)
	return errno
}

func (*supervisor) awaitChild() { _ = peek(waitForAny, 0, 0) }

// groupGone is true once there are no children, since orphans become children here.
func (*supervisor) groupGone() bool { return true }

func awaitHangUp() {
	poll := struct {
		fd              int32
		events, revents int16
	}{fd: control, events: pollReadHangUp}
	for poll.revents == 0 {
		_, _, _ = syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&poll)), 1, 0, 0, 0, 0)
	}
}

func sleep(milliseconds int) {
	left := syscall.NsecToTimespec(int64(milliseconds) * 1e6)
	for interrupted := true; interrupted; {
		interrupted = syscall.Nanosleep(&left, &left) != nil
	}
}
