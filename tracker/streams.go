package tracker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

var errAbandoned = errors.New("the shell was killed while a write waited")

// A tee passes a shell's output on to Command.Stdout and Stderr.
type tee struct {
	// abandoned is closed when the shell is killed, which a writer that blocks must not delay.
	abandoned chan struct{}
	abandon   func()

	mu      sync.Mutex // guards writers, and is held during a write, since the two may be the same
	writers [2]io.Writer
}

// newTee returns nil for a command that has no writers.
func newTee(cmd Command) *tee {
	if cmd.Stdout == nil && cmd.Stderr == nil {
		return nil
	}
	t := &tee{abandoned: make(chan struct{}), writers: [2]io.Writer{cmd.Stdout, cmd.Stderr}}
	t.abandon = sync.OnceFunc(func() { close(t.abandoned) })
	return t
}

// write returns once the stream's writer has had p. After an error nothing more is written.
func (t *tee) write(stream Stream, p []byte) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := t.writers[stream]
	if w == nil {
		return nil
	}
	done := make(chan error, 1)
	go func(p []byte) {
		_, err := bytes.NewReader(p).WriteTo(w) // This reports a short write.
		done <- err
	}(bytes.Clone(p))
	select {
	case err = <-done:
	case <-t.abandoned:
		err = errAbandoned
	}
	if err != nil {
		t.writers = [2]io.Writer{}
		return fmt.Errorf("cannot pass on its %s: %w", stream, err)
	}
	return nil
}

// feed copies Command.Stdin to the shell, no faster than the shell takes it.
func (s *Shell) feed(stdin io.Reader, show bool) {
	buf := make([]byte, 64<<10)
	for {
		n, err := stdin.Read(buf)
		if s.write(buf[:n], maxQueuedInput, show) != nil {
			return // A command need not read its input.
		}
		if err == io.EOF {
			s.CloseStdin()
			return
		} else if err != nil { // Closing stdin would pass a part off as the whole.
			s.failStream(fmt.Errorf("cannot read its stdin: %w", err))
			return
		}
		s.input.awaitDrained()
	}
}

// failStream ends a shell one of whose caller's streams has failed.
func (s *Shell) failStream(err error) {
	s.mu.Lock()
	if s.streamErr == nil {
		s.streamErr = err
	}
	s.mu.Unlock()
	go func() {
		<-s.attached // Output can come before the shell has its process.
		s.Stop()
	}()
}
