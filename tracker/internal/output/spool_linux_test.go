package output

import (
	"bytes"
	"os"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestLogsShareOneDescriptor(t *testing.T) {
	descriptors := func() int {
		open, err := os.ReadDir("/proc/self/fd")
		check.Must(t, err)
		return len(open)
	}
	spool, before := NewSpool(t.TempDir()), descriptors()
	onDisk := func() (used, size int64) {
		info, err := spool.file.Stat()
		check.Must(t, err)
		return info.Sys().(*syscall.Stat_t).Blocks * 512, info.Size()
	}
	const writes, each = 6, 100_003
	logs := make([]*Log, 20)
	fill := func(from int) {
		for i := from; i < len(logs); i++ {
			logs[i] = NewLog(1<<20, spool)
		}
		for range writes { // in turns, so that their blocks alternate
			for i := from; i < len(logs); i++ {
				logs[i].Append(bytes.Repeat([]byte{byte(i)}, each))
			}
		}
	}
	fill(0)
	check.Equal(t, "descriptors for all logs", descriptors()-before, 1)

	full, size := onDisk()
	for _, l := range logs[2:] {
		l.Shrink(0)
	}
	if used, _ := onDisk(); used > full/2 {
		t.Errorf("%d of %d bytes are still on the disk", used, full)
	}
	fill(2)
	if _, now := onDisk(); now > size+blockSize {
		t.Errorf("the file grew from %d to %d bytes, though it had room", size, now)
	}
	for i, l := range logs {
		check.Equal(t, "a log's own bytes", bytes.Count(l.Bytes(), []byte{byte(i)}), writes*each)
		l.Shrink(0)
	}
	check.Equal(t, "descriptors once all are freed", descriptors()-before, 0)
}
