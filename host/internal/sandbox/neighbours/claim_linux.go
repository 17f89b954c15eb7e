package neighbours

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A claim keeps a PostgreSQL outside off the data of one inside.
//
// To a new server the pid in postmaster.pid looks stale, so it checks for orphaned children: it gives up if the segment on
// line 7 has a header that names its data folder, and someone is attached. A claim is such a segment in the host's IPC
// namespace. The server inside never reads that line again, and its successor also looks for its segment by key.
type claim struct {
	id     int
	memory []byte // nil if there is no segment
}

// Lines of postmaster.pid, from zero.
const (
	segmentLine = 6
	statusLine  = 7
)

// headerSize is ample. PostgreSQL 18's header has 56 bytes.
const headerSize = 128

// renew points the pid file of a server at the claim. The server writes that line anew when it recovers from a crash.
// After a failure, the next call tries again.
func (c *claim) renew(pid int, data fileID) {
	folder, id, err := openWorkingDirectory(pid)
	if err != nil {
		return
	}
	defer unix.Close(folder)
	text := readIn(folder, pidFile)
	at, line := findSegmentLine(text)
	if id != data || line == nil {
		return
	}
	if c.memory == nil {
		if namespaceOf(pid, "ipc") == namespaceOf(os.Getpid(), "ipc") { // Its own segment will do.
			return
		}
		header, err := readHeader(pid, line)
		if err != nil || c.attach(folder, header) != nil {
			return
		}
	}
	ours := c.replace(line)
	if bytes.Equal(ours, line) {
		return
	}
	file, err := openIn(folder, pidFile, unix.O_RDWR)
	if err != nil {
		return
	}
	defer unix.Close(file)
	if bytes.Equal(readStart(file), text) {
		_, _ = unix.Pwrite(file, ours, int64(at))
	}
}

// findSegmentLine returns that line and its offset, once the server has stopped changing the lines above it.
func findSegmentLine(text []byte) (at int, line []byte) {
	lines := bytes.SplitAfterN(text, []byte("\n"), statusLine+1)
	if len(lines) <= statusLine {
		return 0, nil
	}
	singleUser := text[0] == '-' // It has no status.
	line = bytes.TrimSuffix(lines[segmentLine], []byte("\n"))
	if len(lines[statusLine]) == 0 && !singleUser || len(bytes.Fields(line)) != 2 || len(line) < len("123456789 123456789") {
		return 0, nil
	}
	return len(text) - len(lines[statusLine]) - len(lines[segmentLine]), line
}

// replace returns a line of the same length, so that the server can rewrite its status at the same time.
func (c *claim) replace(line []byte) []byte {
	id := fmt.Sprintf(" %9d", c.id)
	key := string(bytes.Fields(line)[0])
	if len(key)+len(id) > len(line) {
		key = "0" // It is only quoted in a message.
	}
	return fmt.Appendf(nil, "%*s%s", len(line)-len(id), key, id)
}

// attach makes the segment, which goes when the host detaches or ends.
func (c *claim) attach(folder int, header []byte) error {
	var st unix.Stat_t
	if err := unix.Fstat(folder, &st); err != nil {
		return err
	}
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, len(header), unix.IPC_CREAT|0o600)
	if err != nil {
		return err
	}
	defer func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) }()
	// A server runs as the owner of its data, and ignores a segment that it may not attach.
	owner := unix.SysvShmDesc{Perm: unix.SysvIpcPerm{Uid: st.Uid, Gid: st.Gid, Mode: 0o600}}
	if _, err := unix.SysvShmCtl(id, unix.IPC_SET, &owner); err != nil {
		return err
	}
	memory, err := unix.SysvShmAttach(id, 0, 0)
	if err != nil {
		return err
	}
	copy(memory, header)
	*c = claim{id, memory}
	return nil
}

// readHeader returns the start of the segment that a line of the pid file names, from a process that has it attached.
// To copy it takes no knowledge of its layout, which is private to each release.
func readHeader(pid int, line []byte) ([]byte, error) {
	key, err := strconv.ParseUint(string(bytes.Fields(line)[0]), 10, 64)
	if err != nil {
		return nil, err
	}
	mappings, err := os.ReadFile(proc(pid, "maps"))
	if err != nil {
		return nil, err
	}
	before, _, found := bytes.Cut(mappings, fmt.Appendf(nil, " /SYSV%08x ", uint32(key)))
	if !found {
		return nil, os.ErrNotExist
	}
	var address int64
	if _, err := fmt.Sscanf(string(before[bytes.LastIndexByte(before, '\n')+1:]), "%x-", &address); err != nil {
		return nil, err
	}
	memory, err := os.Open(proc(pid, "mem"))
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	header := make([]byte, headerSize)
	_, err = memory.ReadAt(header, address)
	return header, err
}

func (c *claim) release() {
	if c.memory != nil {
		_ = unix.SysvShmDetach(c.memory) // It fails only if it is not attached.
	}
	*c = claim{}
}
