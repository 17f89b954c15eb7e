package proc

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Listening reports whether a process of the tree listens on a TCP port.
func (p *Process) Listening(port int) bool {
	p.mu.Lock()
	tree, _ := p.members(false)
	p.mu.Unlock()

	// The kernel's list of sockets is slow to read, so first see if there are any.
	sockets, holder := map[string]bool{}, 0
	for _, m := range tree {
		_ = eachNumber(procPath(m.pid, "fd"), func(fd int, _ uint64) {
			target, _ := os.Readlink(procPath(m.pid, "fd/"+strconv.Itoa(fd)))
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				sockets[strings.TrimSuffix(inode, "]")], holder = true, m.pid
			}
		})
	}
	return holder != 0 && (listed(procPath(holder, "net/tcp"), port, sockets) || listed(procPath(holder, "net/tcp6"), port, sockets))
}

// listed reports whether one of the sockets, by inode, listens on the port.
func listed(path string, port int, sockets map[string]bool) bool {
	const address, state, inode, listening = 1, 3, 9, "0A"
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	suffix := fmt.Sprintf(":%04X", port)
	for lines := bufio.NewScanner(f); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) > inode && fields[state] == listening && strings.HasSuffix(fields[address], suffix) && sockets[fields[inode]] {
			return true
		}
	}
	return false
}
