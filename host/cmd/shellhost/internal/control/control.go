// Package control is the operator's socket, both ends. Each host listens on a
// Unix socket in a folder private to its user. It lists its shells, streams one's
// output and ends one; it shows its questions and takes answers; and it reloads.
// Nothing here can start a shell or write to one.
//
// A connection carries one JSON request and then JSON replies, the last of
// which has Done or Error set.
package control

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
)

// DirEnv names the variable that overrides the folder of sockets.
const DirEnv = "SHELLHOST_RUN_DIR"

// Dir returns the folder of this user's sockets. It does not follow
// XDG_RUNTIME_DIR or TMPDIR, because MCP clients strip those from the hosts
// that they launch, which would then be out of the operator's sight.
func Dir() string {
	if dir := os.Getenv(DirEnv); dir != "" {
		return dir
	}
	return "/tmp/shellhost-" + strconv.Itoa(os.Geteuid())
}

// Shell is a shell as the operator sees it.
type Shell struct {
	abi.Process
	Client          string `json:"client"`
	HostPID         int    `json:"hostPid"`
	WaitingForInput bool   `json:"waitingForInput"`

	socket string // of the host that listed it
}

// Live reports whether the shell or any descendant of it still runs.
func (s Shell) Live() bool { return s.Status == abi.StatusRunning || s.Background > 0 }

// LogOptions say what to read of a shell's output.
type LogOptions struct {
	// Follow goes on until the shell and its descendants have ended.
	Follow bool `json:"follow,omitempty"`
	// Raw gives the exact bytes instead of cleaned text.
	Raw bool `json:"raw,omitempty"`
}

// Chunk is a piece of one stream.
type Chunk struct {
	Stream abi.Stream `json:"stream"`
	// Lost counts the bytes, before or within Data, that the host no longer retains.
	Lost int64  `json:"lost,omitempty"`
	Data []byte `json:"data,omitempty"`
}

const (
	opList = "list"
	opLogs = "logs"
	opKill = "kill"

	opDescribe = "describe"
	opAnswer   = "answer"
	opReload   = "reload"
)

type request struct {
	Op     string      `json:"op"`
	ID     string      `json:"id,omitempty"`
	Answer host.Answer `json:"answer,omitempty"`
	LogOptions
}

type reply struct {
	Shells   []Shell   `json:"shells,omitempty"`
	Chunk    *Chunk    `json:"chunk,omitempty"`
	Host     *Host     `json:"host,omitempty"`
	Reloaded *Reloaded `json:"reloaded,omitempty"`
	Done     bool      `json:"done,omitempty"`
	Error    string    `json:"error,omitempty"`
}

// openDir opens dir if it is this user's alone. Anyone can make a folder in
// /tmp, and its owner could swap the sockets in it.
func openDir(dir string) (*os.File, error) {
	mend := "; remove it, or name another in " + DirEnv
	f, err := os.OpenFile(filepath.Clean(dir), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, err
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ELOOP):
		return nil, fmt.Errorf("%s is a file or a link, not a folder%s", dir, mend)
	case err != nil:
		return nil, fmt.Errorf("%w%s", err, mend)
	}
	var stat unix.Stat_t
	switch err = unix.Fstat(int(f.Fd()), &stat); {
	case err != nil:
	case int(stat.Uid) != os.Geteuid():
		err = fmt.Errorf("the folder %s belongs to uid %d%s", dir, stat.Uid, mend)
	case stat.Mode&0o077 != 0:
		err = fmt.Errorf("the folder %s has mode %04o, not 0700%s", dir, stat.Mode&0o777, mend)
	default:
		return f, nil
	}
	f.Close()
	return nil, err
}

const socketSuffix = ".sock"

// sockets lists the sockets in an open folder.
func sockets(dir *os.File) ([]string, error) {
	entries, err := dir.ReadDir(0)
	var paths []string
	for _, entry := range entries {
		if entry.Type() == fs.ModeSocket && strings.HasSuffix(entry.Name(), socketSuffix) {
			paths = append(paths, filepath.Join(dir.Name(), entry.Name()))
		}
	}
	return paths, err
}

// pidOf returns the pid with which a socket's name begins, or zero.
func pidOf(socket string) int {
	digits, _, _ := strings.Cut(filepath.Base(socket), "-")
	pid, _ := strconv.Atoi(digits)
	return pid
}

// clearDead removes those of the sockets that nobody listens on. A socket also
// refuses between its bind and its listen, so hosts hold a shared lock on the
// folder for that moment. Whatever is not cleared now will be next time.
func clearDead(dir *os.File, sockets []string) {
	if len(sockets) == 0 || unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return
	}
	defer unlock(dir)
	for _, socket := range sockets {
		conn, err := net.Dial("unix", socket)
		if err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			os.Remove(socket)
		}
	}
}

func unlock(dir *os.File) {
	_ = unix.Flock(int(dir.Fd()), unix.LOCK_UN) // closing the folder unlocks it too
}
