package proc

import (
	"bufio"
	"bytes"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A tcpSocket is an entry in the kernel's list of them.
type tcpSocket struct {
	port    int // the local one
	listens bool
}

// tcpSockets caches the kernel's lists, which are slow to read, by inode. That is unique across
// networks. A socket is listed once it listens or connects, and seldom changes from then on.
var tcpSockets struct {
	sync.Mutex
	known map[int]tcpSocket
	since time.Time // when the oldest was read
}

// Ports returns the TCP ports on which processes of the tree listen, in no order and maybe repeated.
func (p *Process) Ports() (ports []int) {
	for _, s := range p.sockets(fewConnections) {
		if s.listens {
			ports = append(ports, s.port)
		}
	}
	return ports
}

// Listening reports whether a process of the tree listens on a TCP port.
func (p *Process) Listening(port int) bool {
	return slices.Contains(p.sockets(fewConnections), tcpSocket{port, true})
}

// Connected reports whether a process of the tree has a TCP connection from a local port.
func (p *Process) Connected(port int) bool {
	return slices.Contains(p.sockets(math.MaxInt), tcpSocket{port, false})
}

// fewConnections is how many are read in a search for listeners. The kernel lists those first,
// and after a flood tens of thousands of closed connections follow.
const fewConnections = 256

// sockets returns the TCP sockets of the tree that listen, or are among the first connections of their network.
func (p *Process) sockets(connections int) (sockets []tcpSocket) {
	const trust = 250 * time.Millisecond
	owners := map[int]int{}
	for _, m := range p.tree() {
		eachTCPSocket(m.pid, func(inode int) { owners[inode] = m.pid })
	}
	if len(owners) == 0 {
		return nil
	}
	tcpSockets.Lock()
	defer tcpSockets.Unlock()
	if time.Since(tcpSockets.since) > trust {
		tcpSockets.known = map[int]tcpSocket{}
		tcpSockets.since = time.Now()
	}
	read := map[string]bool{}
	for inode, pid := range owners {
		if _, ok := tcpSockets.known[inode]; !ok {
			if network, _ := os.Readlink(procPath(pid, "ns/net")); !read[network] {
				read[network] = readSockets(procPath(pid, "net/tcp"), connections, tcpSockets.known)
				readSockets(procPath(pid, "net/tcp6"), connections, tcpSockets.known)
			}
		}
		if s, ok := tcpSockets.known[inode]; ok {
			sockets = append(sockets, s)
		}
	}
	return sockets
}

// eachTCPSocket calls f with the inode of each socket of a process, unless it is known not to be TCP.
func eachTCPSocket(pid int, f func(inode int)) {
	_ = eachNumber(procPath(pid, "fd"), func(fd int, _ uint64) {
		if inode, _ := socketAt(Descriptor{pid, fd}); inode != 0 {
			path := procPath(pid, "fd/"+strconv.Itoa(fd))
			var protocol [32]byte
			if _, err := unix.Getxattr(path, "system.sockprotoname", protocol[:]); err != nil || bytes.Contains(protocol[:], []byte("TCP")) {
				f(int(inode))
			}
		}
	})
}

// readSockets adds one of the kernel's lists to known, up to a number of connections, and reports whether it could.
func readSockets(path string, connections int, known map[int]tcpSocket) bool {
	const address, state, inode, listening = 1, 3, 9, "0A"
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	for connections > 0 && lines.Scan() {
		if fields := bytes.Fields(lines.Bytes()); len(fields) > inode {
			_, digits, _ := bytes.Cut(fields[address], []byte(":"))
			if port, err := strconv.ParseUint(string(digits), 16, 16); err == nil {
				known[atoi(fields[inode])] = tcpSocket{int(port), string(fields[state]) == listening}
			}
			if string(fields[state]) != listening {
				connections--
			}
		}
	}
	return lines.Err() == nil
}
