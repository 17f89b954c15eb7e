package proc

import (
	"os"
	"strconv"
	"strings"
)

// Sockets yields the inode of each socket of the tree, and where it is.
func (p *Process) Sockets(yield func(inode uint64, at Descriptor) bool) {
	more := true
	for _, m := range p.tree() {
		_ = eachNumber(procPath(m.pid, "fd"), func(fd int, _ uint64) {
			at := Descriptor{m.pid, fd}
			if inode, _ := socketAt(at); inode != 0 && more {
				more = yield(inode, at)
			}
		})
	}
}

// SocketsFrom yields the sockets at one descriptor and those above it, up to the first that is not open.
func SocketsFrom(at Descriptor, yield func(inode uint64, at Descriptor) bool) {
	for ; ; at.FD++ {
		inode, open := socketAt(at)
		if !open || inode != 0 && !yield(inode, at) {
			return
		}
	}
}

// socketAt returns an inode of zero for what is not a socket.
func socketAt(at Descriptor) (inode uint64, open bool) {
	target, err := os.Readlink(procPath(at.PID, "fd/"+strconv.Itoa(at.FD)))
	if digits, ok := strings.CutPrefix(target, "socket:["); ok {
		inode, _ = strconv.ParseUint(strings.TrimSuffix(digits, "]"), 10, 64)
	}
	return inode, err == nil
}

// OpenFiles returns the paths, as the tree's processes know them, of the files that they have open, are running or are in.
func (p *Process) OpenFiles() (all []string) {
	add := func(pid int, name string) {
		if path, _ := os.Readlink(procPath(pid, name)); strings.HasPrefix(path, "/") {
			all = append(all, path)
		}
	}
	for _, m := range p.tree() {
		add(m.pid, "exe")
		add(m.pid, "cwd")
		_ = eachNumber(procPath(m.pid, "fd"), func(fd int, _ uint64) { add(m.pid, "fd/"+strconv.Itoa(fd)) })
	}
	return all
}
