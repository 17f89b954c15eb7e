package control

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func peerUID(fd int) (int, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(cred.Uid), nil
}

func peerPID(fd int) (int, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	if cred.Pid == 0 {
		return 0, errors.New("it is outside the host's container; run it inside")
	}
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return 0, errors.New("/proc is missing, or shows the processes of another container")
	}
	return int(cred.Pid), nil
}

// checkPeerLives shows that the peer's pid has not passed to another process since it connected. Kernels
// before 6.5 cannot say. There the pid would have to be used again in the moment before the host accepts.
func checkPeerLives(fd int) error {
	pidfd, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PEERPIDFD)
	if errors.Is(err, unix.ENOPROTOOPT) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot find the process that connected: %w", err)
	}
	defer unix.Close(pidfd)
	for {
		exited, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
		if exited > 0 {
			return errPeerGone
		} else if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func readProcess(pid int) (process, error) {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return process{}, fmt.Errorf("a process has exited, or /proc is mounted with hidepid: %w", err)
	}
	// The name may contain anything, brackets too. The state, the parent and the start are fields 3, 4 and 22.
	_, stat, _ := strings.Cut(string(data), "(")
	end := strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if end < 0 || len(fields) < 20 {
		return process{}, fmt.Errorf("/proc/%d/stat is cut short", pid)
	}
	// A process that is being reaped shows no parent, as if it were the first.
	if fields[0] == "X" || fields[17] == "0" {
		return process{}, fmt.Errorf("process %d has exited", pid)
	}
	parent, err := strconv.Atoi(fields[1])
	return process{pid: pid, parent: parent, started: fields[19], supervisor: stat[:end] == supervisorName}, err
}
