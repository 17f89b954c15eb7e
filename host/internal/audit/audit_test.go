package audit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func open(t *testing.T, path string) *File {
	t.Helper()
	f, err := Open(path)
	check.Must(t, err)
	t.Cleanup(func() { check.Must(t, f.Close()) })
	return f
}

// ids returns the shell of each line, or "torn" for one that is no JSON.
func ids(t *testing.T, path string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	check.Must(t, err)
	for text := range strings.Lines(string(text)) {
		l := line{ShellID: "torn"}
		_ = json.Unmarshal([]byte(text), &l)
		found = append(found, l.ShellID)
	}
	return found
}

func TestLineTornByAnotherHost(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit")
	a, b := open(t, path), open(t, path)
	check.Must(t, a.RecordInput(event.Source{}, "1"))
	check.Must(t, b.put([]byte(`{"time":`)))
	check.Must(t, a.RecordInput(event.Source{}, "2"))
	// The first host has ended the torn line, so the second must not add an empty one.
	check.Must(t, b.RecordInput(event.Source{}, "3"))
	check.Equal(t, "the lines", ids(t, path), []string{"1", "torn", "2", "3"})
}

func TestLineTornJustBeforeTheWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit")
	a, b := open(t, path), open(t, path)
	check.Must(t, b.put([]byte(`{"time":`)))
	check.Must(t, a.putWhole([]byte(`{"shellId":"1"}`+"\n"), 0))
	check.Equal(t, "the lines", ids(t, path), []string{"torn", "1"})
}

func TestHostsSideBySideWriteEachLineOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit")
	var hosts sync.WaitGroup
	for _, id := range []string{"a", "b"} {
		f := open(t, path)
		hosts.Go(func() {
			for range 2000 {
				check.Equal(t, "the error", f.RecordInput(event.Source{}, id), nil)
			}
		})
	}
	hosts.Wait()
	all := strings.Join(ids(t, path), "")
	check.Equal(t, "the lines of each", []int{strings.Count(all, "a"), strings.Count(all, "b")}, []int{2000, 2000})
}
