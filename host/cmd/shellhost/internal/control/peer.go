package control

import (
	"errors"
	"fmt"
	"net"
	"slices"
)

// supervisorName is the name of the process above each shell. Only that process can change its name.
const supervisorName = "sh-supervisor"

var errFromShell = errors.New("this command runs inside one of shellhost's shells, and only the user may answer a question or reload a host; run it in a terminal of your own")

// A process is one link in a line of descent.
type process struct {
	pid, parent int
	// started tells it from a later process with the same pid.
	started    string
	supervisor bool
}

func withDescriptor(conn *net.UnixConn, use func(fd int) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	if controlErr := raw.Control(func(fd uintptr) { err = use(int(fd)) }); controlErr != nil {
		return controlErr
	}
	return err
}

// checkPeer refuses a connection whose other end is not uid's. The folder's
// mode would not stop root, nor anyone after a chmod.
func checkPeer(conn *net.UnixConn, uid int) error {
	return withDescriptor(conn, func(fd int) error {
		peer, err := peerUID(fd)
		if err == nil && peer != uid {
			return fmt.Errorf("the socket is for uid %d alone, and its other end is uid %d", uid, peer)
		}
		return err
	})
}

// checkOperator refuses a connection unless the process that made it is seen to descend from no shell of any host's.
func checkOperator(conn *net.UnixConn) error {
	var line []process
	err := withDescriptor(conn, func(fd int) error {
		pid, err := peerPID(fd)
		if err == nil {
			line, err = steadyDescent(pid, readProcess)
		}
		if err == nil {
			err = checkPeerLives(fd)
		}
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("the host cannot tell whether this command runs inside one of shellhost's shells, and so refuses it: %w", err)
	case slices.ContainsFunc(line, func(p process) bool { return p.supervisor }):
		return errFromShell
	}
	return nil
}

// steadyDescent returns a process and its ancestors, once two readings agree. In a single one an
// ancestor might exit after its child was read, and its pid lead to the ancestors of an unrelated process.
func steadyDescent(pid int, read func(pid int) (process, error)) ([]process, error) {
	const attempts = 5
	first, err := read(pid)
	if err != nil {
		return nil, err
	}
	var before, now []process
	for range attempts {
		now, err = descent(pid, read)
		if err == nil && now[0].started != first.started {
			return nil, errPeerGone
		} else if err == nil && slices.Equal(before, now) {
			return now, nil
		}
		before = now
	}
	if err == nil {
		err = errors.New("its ancestors keep changing")
	}
	return nil, err
}

var errPeerGone = errors.New("the process that connected has exited")

func descent(pid int, read func(pid int) (process, error)) (line []process, err error) {
	const deepest = 1024
	for len(line) < deepest {
		p, err := read(pid)
		if err != nil {
			return nil, err
		}
		// The first process has no parent, and nor has one that was put into a container from outside.
		line = append(line, p)
		pid = p.parent
		if pid == 0 || p.supervisor {
			return line, nil
		}
	}
	return nil, fmt.Errorf("it has over %d ancestors", deepest)
}
