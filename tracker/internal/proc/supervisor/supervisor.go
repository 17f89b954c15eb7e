// Package supervisor is the process that stands between the host and a shell.
// It is the host's own binary, started again and taken over by this package's
// init function. It starts one process at a time, adopts every orphan among
// that one's descendants, and ends them all if the host hangs up or dies.
//
// On Linux it imports nothing that needs package os. Go therefore initializes
// it before almost every other package, so a supervisor starts fast, stays
// small, and runs next to none of an embedder's init functions.
package supervisor

import (
	"runtime"
	"sync"
	"syscall"
)

// Name is what a supervisor is called in process lists. It leaves out the
// host's name, so that killing the host by name leaves them to clean up.
const Name = "sh-supervisor"

const marker = "SHELLHOST_SUPERVISOR"

// Environ returns a supervisor's whole environment. It collects no garbage, so
// the host must retire it once it has been sent enough.
func Environ() []string {
	return []string{marker + "=1", "GOGC=off", "GOMAXPROCS=1", "GORACE=atexit_sleep_ms=0"}
}

// Fork starts a supervisor on the given standard streams.
func Fork(files []int, sys *syscall.SysProcAttr) (pid int, err error) {
	path, err := Executable()
	if err != nil {
		return 0, err
	}
	attributes := &syscall.ProcAttr{Dir: "/", Env: Environ(), Sys: sys}
	for _, fd := range files {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	return ForkExec(path, []string{Name}, attributes)
}

// ForkExec is syscall.ForkExec with a lack of descriptors reported as that. The child
// moves some above the highest that it is given, and past the limit the kernel says EBADF.
func ForkExec(path string, argv []string, attributes *syscall.ProcAttr) (pid int, err error) {
	if pid, err = syscall.ForkExec(path, argv, attributes); err == syscall.EBADF {
		err = syscall.EMFILE
	}
	return pid, err
}

// Announce makes the group that a child leads the owner of a file that the host has open too. The kernel
// then gives the host that group's id in the host's own PID namespace, for as long as it has a member.
func Announce(file, pid int) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(file), syscall.F_SETOWN, uintptr(-pid))
}

// control is a supervisor's stdin: a stream socket to the host.
const control = 0

func init() {
	if _, ok := syscall.Getenv(marker); !ok {
		return
	}
	if kind, err := syscall.GetsockoptInt(control, syscall.SOL_SOCKET, syscall.SO_TYPE); err != nil || kind != syscall.SOCK_STREAM {
		return // The marker has strayed into some other program's environment.
	}
	s := &supervisor{refusal: prepare()}
	// The runtime dies if it wants a thread and can get none, so it is made to start them all
	// before a crash could cost a shell: one to watch, and a spare to wake this goroutine.
	watching := make(chan struct{})
	go func() {
		close(watching)
		awaitHangUp()
		s.endAll()
	}()
	<-watching
	for s.serve() {
	}
	syscall.Exit(0)
}

type supervisor struct {
	refusal Event // if set, the answer to every request

	// mu is held to reap a child and to signal one. The id of a child that has
	// not been reaped cannot be reused, and nor can that of its group.
	mu     sync.Mutex
	leader int // the process that was asked for; zero once it is reaped
	group  int // its process group
	// These sum up the children that have been reaped, in nanoseconds.
	userTime, systemTime int64

	buffer [16 << 10]byte
	rights [64]byte
}

// serve runs one request to its end, and reports whether there was one.
func (s *supervisor) serve() bool {
	request, files := s.receive()
	if request == nil {
		return false
	}
	s.mu.Lock()
	event := s.refusal
	if event.Kind == 0 {
		event = spawn(request, files)
	}
	if event.Kind == Started {
		s.leader = event.Value
		s.group = event.Value
		event.Ticks = int(s.userTime/Tick + s.systemTime/Tick)
		if request.Announce {
			Announce(files[len(files)-1], event.Value)
		}
	}
	s.mu.Unlock()
	for _, fd := range files {
		_ = syscall.Close(fd)
	}
	send(event)
	if event.Kind == Started {
		s.follow()
	}
	return true
}

func (s *supervisor) receive() (*Request, []int) {
	n, rightsLength, _, _, err := syscall.Recvmsg(control, s.buffer[:], s.rights[:], 0)
	if err == syscall.EINTR {
		return s.receive()
	}
	if err != nil || n < wordSize {
		return nil, nil
	}
	messages, err := syscall.ParseSocketControlMessage(s.rights[:rightsLength])
	if err != nil || len(messages) != 1 {
		return nil, nil
	}
	files, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, nil
	}
	for _, fd := range files {
		syscall.CloseOnExec(fd)
	}

	b := s.buffer[:n]
	if size := word(b); size > n {
		b = append(make([]byte, 0, size), b...)
		for len(b) < size {
			n, err := syscall.Read(control, b[len(b):size])
			if n <= 0 && err != syscall.EINTR {
				return nil, nil
			}
			b = b[:len(b)+max(n, 0)]
		}
	}
	return decode(b), files
}

func spawn(r *Request, files []int) Event {
	if len(r.Filter) == 0 {
		return forkExec(r, files)
	}
	// Confinement applies to a thread and its children for good. This goroutine
	// never unlocks its thread, so the thread ends with it.
	result := make(chan Event)
	go func() {
		runtime.LockOSThread()
		// The thread that replaces this one is started now, while a failure to start it costs no shell.
		replaced := make(chan struct{})
		go close(replaced)
		<-replaced
		ruleset := -1
		if r.Landlock {
			ruleset = files[3]
		}
		if errno := ConfineThread(ruleset, r.Filter); errno != 0 {
			result <- Event{Kind: ConfineFailed, Value: int(errno)}
			return
		}
		result <- forkExec(r, files)
	}()
	return <-result
}

// Attributes returns how to start the request's process on the given standard
// streams: in a session of its own, and so without the host's terminal.
func (r *Request) Attributes(files []int) *syscall.ProcAttr {
	return &syscall.ProcAttr{
		Dir:   r.Dir,
		Env:   r.Env,
		Files: []uintptr{uintptr(files[0]), uintptr(files[1]), uintptr(files[2])},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: r.Terminal},
	}
}

func forkExec(r *Request, files []int) Event {
	beforeFork()
	defer afterFork()
	pid, err := ForkExec(r.Path, r.Argv, r.Attributes(files))
	if err != nil {
		return failure(SpawnFailed, err)
	}
	return Event{Kind: Started, Value: pid}
}

func failure(kind Kind, err error) Event {
	errno, _ := err.(syscall.Errno) //nolint:errorlint // Package syscall does not wrap.
	return Event{Kind: kind, Value: int(errno)}
}

// follow reaps children until none is left, and reports on the way.
func (s *supervisor) follow() {
	var status syscall.WaitStatus
	var alone bool
	for s.leader != 0 {
		s.awaitChild()
		alone = s.reap(&status)
	}
	if alone && s.groupGone() {
		send(Event{Kind: ExitedAlone, Value: int(status)})
		return
	}
	send(Event{Kind: Exited, Value: int(status)})
	for !alone || !s.groupGone() {
		s.awaitChild()
		alone = s.reap(&status)
	}
	send(Event{Kind: Empty})
}

// reap collects the children that have exited, and reports whether that was all of them.
func (s *supervisor) reap(leaderStatus *syscall.WaitStatus) (alone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|waitAll, &usage)
		if pid <= 0 {
			return err == syscall.ECHILD
		}
		s.userTime += usage.Utime.Nano()
		s.systemTime += usage.Stime.Nano()
		if pid == s.leader {
			s.leader = 0
			*leaderStatus = status
		}
	}
}

// endAll never returns: the process exits when serve has seen the last child
// go and finds the socket closed.
func (s *supervisor) endAll() {
	const grace = 500
	s.mu.Lock()
	leader := s.leader
	if leader != 0 {
		_ = syscall.Kill(-leader, syscall.SIGTERM)
		_ = syscall.Kill(-leader, syscall.SIGCONT)
	}
	s.mu.Unlock()
	var children childFinder
	if leader == 0 {
		children.signal(s, syscall.SIGTERM, syscall.SIGCONT)
	}
	sleep(grace)
	// Each round orphans the next generation, which then become children.
	for pause := 1; ; pause = min(pause+1, grace) {
		children.signal(s, syscall.SIGKILL)
		sleep(pause)
	}
}

// send ignores failure: if the host has gone, endAll is at work.
func send(event Event) {
	var b [EventSize]byte
	_, _ = syscall.Write(control, appendWord(appendWord(append(b[:0], byte(event.Kind)), event.Value), event.Ticks))
}
