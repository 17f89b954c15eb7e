package neighbours

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"golang.org/x/sys/unix"
)

// A listing is a socket with a path that takes connections or datagrams. Its name is valid until the next one is read.
type listing struct {
	inode uint32 // the socket's own
	name  []byte // as it was given to bind
	file  uint32 // the low bits of its file's inode; zero if the source does not tell
	user  int    // -1 if the source does not tell
}

// A lister lists the sockets of network namespaces. Its zero value is ready.
type lister struct {
	diag   int // a sock_diag socket, if open
	open   bool
	buffer []byte
}

// From linux/unix_diag.h.
const (
	showName, showFile, showUser = 0x01, 0x02, 0x40
	nameField, fileField         = 0, 1
	userField                    = 7
	diagRequestSize, diagSize    = 24, 16
)

// own lists the sockets of the host's network namespace. It fails on a kernel that lacks unix_diag.
func (l *lister) own(each func(listing)) error {
	if !l.open {
		fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
		if err != nil {
			return err
		}
		l.diag = fd
		l.open = true
	}
	err := l.dump(each)
	if err != nil {
		l.close() // The rest of the reply would be taken for the next.
	}
	return err
}

func (l *lister) dump(each func(listing)) error {
	order := binary.NativeEndian
	var request [unix.SizeofNlMsghdr + diagRequestSize]byte
	order.PutUint32(request[0:], uint32(len(request)))
	order.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	order.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	body := request[unix.SizeofNlMsghdr:]
	body[0] = unix.AF_UNIX
	order.PutUint32(body[4:], ^uint32(0)) // Every state, since a datagram server is "established" once anyone connects.
	order.PutUint32(body[12:], showName|showFile|showUser)
	if _, err := unix.Write(l.diag, request[:]); err != nil {
		return err
	}
	l.reserve()
	for {
		size, err := unix.Read(l.diag, l.buffer)
		if err != nil {
			return err
		}
		for rest := l.buffer[:size]; len(rest) > 0; {
			length := int(order.Uint32(rest))
			message := rest[unix.SizeofNlMsghdr:length]
			if kind := order.Uint16(rest[4:]); kind != unix.SOCK_DIAG_BY_FAMILY {
				if code := int32(order.Uint32(message)); code != 0 {
					return unix.Errno(-code)
				}
				return nil
			}
			if message[1] == unix.SOCK_DGRAM || message[2] == unix.BPF_TCP_LISTEN {
				if found := parseDiag(message); found.file != 0 {
					each(found)
				}
			}
			rest = rest[min(aligned(length), len(rest)):]
		}
	}
}

func aligned(length int) int { return (length + 3) &^ 3 }

func parseDiag(message []byte) listing {
	order := binary.NativeEndian
	found := listing{inode: order.Uint32(message[4:]), user: -1}
	for rest := message[diagSize:]; len(rest) > 0; {
		length := int(order.Uint16(rest))
		value := rest[unix.SizeofRtAttr:length]
		switch order.Uint16(rest[2:]) {
		case nameField:
			found.name, _, _ = bytes.Cut(value, []byte{0})
		case fileField:
			found.file = order.Uint32(value)
		case userField:
			found.user = int(order.Uint32(value))
		}
		rest = rest[min(aligned(length), len(rest)):]
	}
	return found
}

// of lists the sockets in the network namespace of a process, which sock_diag cannot do from outside.
func (l *lister) of(pid int, each func(listing)) {
	fd, err := unix.Open(proc(pid, "net/unix"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	l.reserve()
	for kept := 0; ; {
		size, _ := unix.Read(fd, l.buffer[kept:])
		if size <= 0 {
			return
		}
		text := l.buffer[:kept+size]
		end := bytes.LastIndexByte(text, '\n') + 1
		for line := range bytes.Lines(text[:end]) {
			if found, ok := parseLine(line[:len(line)-1]); ok {
				each(found)
			}
		}
		kept = copy(l.buffer, text[end:])
	}
}

// parseLine reads "Num RefCount Protocol Flags Type St Inode Path".
func parseLine(line []byte) (listing, bool) {
	const listening, datagram = "00010000", "0002"
	var fields [7][]byte
	for i := range fields {
		fields[i], line, _ = bytes.Cut(bytes.TrimLeft(line, " "), []byte(" "))
	}
	if len(line) == 0 || line[0] == '@' || string(fields[3]) != listening && string(fields[4]) != datagram {
		return listing{}, false
	}
	inode, err := strconv.ParseUint(string(fields[6]), 10, 32)
	return listing{inode: uint32(inode), name: line, user: -1}, err == nil
}

func (l *lister) reserve() {
	if l.buffer == nil {
		l.buffer = make([]byte, 32<<10) // the most that netlink sends at once
	}
}

func (l *lister) close() {
	if l.open {
		unix.Close(l.diag)
	}
	l.open = false
}
