package process

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestLogWriterSaysWhatItDropped(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	log := &logWriter{out: w, notice: func(w io.Writer, dropped int) { fmt.Fprintf(w, "dropped %d\n", dropped) }}
	line := []byte(strings.Repeat("x", 1023) + "\n")
	sent := 3 * maxQueuedLog / len(line)
	for range sent {
		_, _ = log.Write(line) // it cannot fail
	}
	kept, dropped := 0, 0
	for buf := make([]byte, 2*maxQueuedLog); kept+dropped < sent; {
		n, _ := r.Read(buf) // one whole write
		kept += bytes.Count(buf[:n], line)
		if _, count, ok := bytes.Cut(buf[:n], []byte("dropped ")); ok {
			var gap int                           // There are two if the queue filled before the first drain, and again after it.
			_, _ = fmt.Sscan(string(count), &gap) // checked below
			dropped += gap
		}
	}
	if dropped == 0 || kept+dropped != sent {
		t.Errorf("of %d lines, %d were kept and %d reported dropped", sent, kept, dropped)
	}
}

func TestStrayPrintsMissTheProtocol(t *testing.T) {
	if os.Getenv("STRAY_PRINTS") != "" {
		strays, sink := io.Pipe()
		protocol, err := TakeStdout(sink)
		check.Must(t, err)
		fmt.Print("noise")
		noise, _ := io.ReadAll(io.LimitReader(strays, 5))
		fmt.Fprintf(protocol, "protocol, and elsewhere %s", noise)
		syscall.Exit(0)
	}
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestStrayPrintsMissTheProtocol$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), "STRAY_PRINTS=1", "TMPDIR="+t.TempDir())
	if out, err := cmd.Output(); err != nil || string(out) != "protocol, and elsewhere noise" {
		t.Errorf("got %q, %v", out, err)
	}
}
