package output

import (
	"os"
	"testing"
)

func TestKeepsTheFirstEighthAndTheNewestRest(t *testing.T) {
	l := NewLog(16, nil)
	l.Append([]byte("abcdefghijklm"))
	l.Append([]byte("nopqrstuvwxyz"))
	if got := string(l.Bytes()); got != "abmnopqrstuvwxyz" {
		t.Errorf("retains %q", got)
	}
}

func TestLeavesNoNamedFile(t *testing.T) {
	dir := t.TempDir()
	l := NewLog(1<<20, NewSpool(dir))
	defer l.Shrink(0)
	l.Append(make([]byte, 2*inMemory))
	if names, _ := os.ReadDir(dir); l.store.spool.file == nil || len(names) > 0 {
		t.Errorf("file %v, names %v", l.store.spool.file, names)
	}
}
