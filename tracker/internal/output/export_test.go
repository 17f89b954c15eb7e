package output

import (
	"os"
	"strconv"
	"testing"
)

// BreakFile makes every later write to a log's spool fail.
func BreakFile(t *testing.T, l *Log) {
	readOnly, err := os.Open("/dev/fd/" + strconv.Itoa(int(l.store.spool.file.Fd())))
	if err != nil {
		t.Fatal(err)
	}
	file := l.store.spool.file
	t.Cleanup(func() { _ = file.Close() })
	l.store.spool.file = readOnly
}
