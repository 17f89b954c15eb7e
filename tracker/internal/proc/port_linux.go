package proc

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Listening reports whether a process of the tree listens on a TCP port.
func (p *Process) Listening(port int) bool { return p.hasSocket(port, true) }

// Connected reports whether a process of the tree has a TCP connection from a local port.
func (p *Process) Connected(port int) bool { return p.hasSocket(port, false) }

func (p *Process) hasSocket(port int, listens bool) bool {
	// The kernel's list of sockets is slow to read, so first see if there are any.
	sockets, owner := map[string]bool{}, 0
	for _, m := range p.tree() {
		_ = eachNumber(procPath(m.pid, "fd"), func(fd int, _ uint64) {
			target, _ := os.Readlink(procPath(m.pid, "fd/"+strconv.Itoa(fd)))
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				sockets[strings.TrimSuffix(inode, "]")], owner = true, m.pid
			}
		})
	}
	return owner != 0 && (listed(procPath(owner, "net/tcp"), port, listens, sockets) || listed(procPath(owner, "net/tcp6"), port, listens, sockets))
}

// listed reports whether one of the sockets, by inode, has the local port, and listens or does not.
func listed(path string, port int, listens bool, sockets map[string]bool) bool {
	const address, state, inode, listening = 1, 3, 9, "0A"
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	suffix := fmt.Sprintf(":%04X", port)
	for lines := bufio.NewScanner(f); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) > inode && (fields[state] == listening) == listens && strings.HasSuffix(fields[address], suffix) && sockets[fields[inode]] {
			return true
		}
	}
	return false
}
