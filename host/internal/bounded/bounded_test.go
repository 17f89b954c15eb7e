package bounded

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func wantRefusal(t *testing.T, path string, limit int64, want string) {
	t.Helper()
	if data, err := ReadFile(path, "a sample", limit); data != nil || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%s: got %d bytes and %v, want %q", path, len(data), err, want)
	}
}

func TestSize(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check.Must(t, os.WriteFile(path, make([]byte, 1<<20), 0o600))
	data, err := ReadFile(path, "a sample", 1<<20)
	check.Must(t, err)
	check.Equal(t, "the length of a file at the limit", len(data), 1<<20)

	check.Must(t, os.Truncate(path, 1<<20+1))
	wantRefusal(t, path, 1<<20, "over 1 MiB, the limit for a sample;")
	wantRefusal(t, "/dev/zero", 1<<20, "over 1 MiB, the limit for a sample;")
	wantRefusal(t, "/dev/zero", 1<<30, "over 64 MiB, the limit for a sample from a pipe or device")
}

func TestProcessSubstitution(t *testing.T) {
	r, w, err := os.Pipe()
	check.Must(t, err)
	defer r.Close()
	text := strings.Repeat("more than a pipe buffers\n", 10_000)
	go func() {
		defer w.Close()
		_, _ = w.WriteString(text)
	}()
	data, err := ReadFile(fmt.Sprint("/dev/fd/", r.Fd()), "a sample", 1<<20)
	check.Must(t, err)
	check.Equal(t, "the text", string(data), text)
}

func TestNamedPipe(t *testing.T) {
	defer goleak.VerifyNone(t)
	defer func(open, read time.Duration) {
		openTime = open
		readTime = read
	}(openTime, readTime)
	path := filepath.Join(t.TempDir(), "pipe")
	check.Must(t, syscall.Mkfifo(path, 0o600))

	openTime = time.Minute
	go func() { _ = os.WriteFile(path, []byte("text"), 0o600) }()
	data, err := ReadFile(path, "a sample", 1<<20)
	check.Must(t, err)
	check.Equal(t, "the text", string(data), "text")

	openTime = 500 * time.Millisecond
	wantRefusal(t, path, 1<<20, "for writing within the limit of 500ms")

	openTime = time.Minute
	readTime = time.Millisecond
	silent, err := os.OpenFile(path, os.O_RDWR, 0)
	check.Must(t, err)
	defer silent.Close()
	wantRefusal(t, path, 1<<20, "did not end within the limit of 1ms")
}
