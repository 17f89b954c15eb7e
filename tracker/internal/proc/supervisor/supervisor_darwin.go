package supervisor

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// macOS has no subreapers. Here a supervisor is a watchdog over one process
// group, and a descendant that leaves the group is lost.

const waitAll = 0

var childExits chan os.Signal

// Executable returns the path that starts this binary again.
func Executable() (string, error) { return os.Executable() }

// Isolation returns what keeps a supervisor from signals to the host's group. It stays in the
// host's session, so that the host's death orphans its group, which resumes it if it is stopped.
func Isolation() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func prepare() (refusal Event) {
	refusal = closeInherited("/dev/fd")
	// Caught signals, unlike ignored ones, are reset in children.
	signal.Notify(make(chan os.Signal, 1))
	childExits = make(chan os.Signal, 1)
	signal.Notify(childExits, syscall.SIGCHLD)
	return refusal
}

func beforeFork() {}
func afterFork()  {}

// ConfineThread fails.
func ConfineThread(int, []byte) syscall.Errno { return syscall.ENOTSUP }

func (s *supervisor) awaitChild() {
	if s.leader != 0 {
		<-childExits
	} else {
		sleep(50)
	}
}

func (s *supervisor) groupGone() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.group != 0 && syscall.Kill(-s.group, 0) != nil {
		s.group = 0
	}
	return s.group == 0
}

// A childFinder has only the one group to find.
type childFinder struct{}

func (childFinder) signal(s *supervisor, signals ...syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sig := range signals {
		if s.group > 1 {
			_ = syscall.Kill(-s.group, sig)
		}
	}
}

func awaitHangUp() {
	queue, err := syscall.Kqueue()
	if err != nil {
		syscall.Exit(1)
	}
	events := make([]syscall.Kevent_t, 1)
	syscall.SetKevent(&events[0], control, syscall.EVFILT_READ, syscall.EV_ADD|syscall.EV_CLEAR)
	_, _ = syscall.Kevent(queue, events, nil, nil)
	for events[0].Flags&syscall.EV_EOF == 0 {
		_, _ = syscall.Kevent(queue, nil, events, nil)
	}
}

func sleep(milliseconds int) { time.Sleep(time.Duration(milliseconds) * time.Millisecond) }
