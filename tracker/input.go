package tracker

import (
	"bytes"
	"sync"
)

const maxQueuedInput = 8 << 20

// input is what waits to go to a shell's stdin. While there is any, a goroutine writes it.
type input struct {
	mu      sync.Mutex // guards what follows, and is held to write without waiting
	queue   [][]byte   // nil stands for end of input
	size    int
	writing bool
	drained sync.Cond // broadcast when writing becomes false
	closed  bool
	fresh   bool // input has been sent since the last Wait began
}

// Write sends input as it is, and never blocks: what the process has not yet
// taken is queued. It takes all of p or none. On a terminal p is typed, so ^C
// counts as a signal.
func (s *Shell) Write(p []byte) (int, error) {
	s.mu.Lock()
	show := s.stdinShown.apply(s.state.ShowStdin)
	s.mu.Unlock()
	if err := s.send(p, show); err != nil {
		return 0, err
	}
	return len(p), nil
}

// send is Write for one of several callers: p is echoed only if show is true,
// whatever Command.ShowStdin and Reader.show say.
func (s *Shell) send(p []byte, show bool) error {
	s.announceWaiting()
	if err := s.write(p, maxQueuedInput, show); err != nil {
		return err
	}
	s.events.flush()
	return nil
}

func (s *Shell) write(p []byte, limit int, show bool) error {
	in := &s.input
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.closed || s.isGone():
		return ErrStdinClosed
	case in.size+len(p) > limit:
		return ErrTooMuchInput
	case len(p) == 0:
		return nil
	}
	for _, sig := range s.driver.TypedSignals(p) {
		s.signalMu.Lock()
		s.noteSignal(sig)
		s.signalMu.Unlock()
	}
	s.noteInput(p, show)
	if !in.writing {
		n, err := s.driver.TryWrite(p)
		if err != nil {
			in.closed = true
			return ErrStdinClosed
		}
		p = p[n:]
	}
	if len(p) > 0 {
		s.enqueue(bytes.Clone(p))
	}
	return nil
}

// CloseStdin ends the shell's input, after all that is queued. A terminal
// cannot be closed: end-of-file is typed on it, and more input may follow.
func (s *Shell) CloseStdin() {
	s.announceWaiting()
	in := &s.input
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed || s.isGone() {
		return
	}
	in.closed = s.screen == nil
	s.noteInput(nil, false)
	if in.writing || !s.driver.TryCloseInput() {
		s.enqueue(nil)
	}
}

// noteInput notes input, or the end of it, before it is sent. The caller holds s.input.mu.
func (s *Shell) noteInput(p []byte, show bool) {
	s.input.fresh = true
	s.mu.Lock()
	defer s.mu.Unlock()
	if show {
		s.postOutput() // Echo the prompt before the input that answers it.
		s.events.post(event{kind: inputEvent, input: bytes.Clone(p[:min(len(p), maxEcho)])})
	}
	s.inputs++
	s.hadInput = s.hadInput || len(p) > 0
	s.noteActivity()
}

// enqueue leaves p to the goroutine that may block on stdin. The caller holds s.input.mu.
func (s *Shell) enqueue(p []byte) {
	in := &s.input
	in.queue = append(in.queue, p)
	in.size += len(p)
	if !in.writing {
		in.writing = true
		go s.writeQueue()
	}
}

func (s *Shell) writeQueue() {
	const step = 64 << 10 // so that the queue's size follows what the process takes
	in := &s.input
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queue) > 0 {
		p := in.queue[0]
		if len(p) > step {
			in.queue[0] = p[step:]
			p = p[:step]
		} else {
			in.queue[0], in.queue = nil, in.queue[1:]
		}
		in.mu.Unlock()
		var err error
		if p == nil {
			s.driver.CloseInput()
		} else {
			err = s.driver.Write(p)
		}
		in.mu.Lock()
		in.size -= len(p)
		if err != nil {
			in.queue = nil
			in.size = 0
			in.closed = true
		}
	}
	in.writing = false
	in.drained.Broadcast()
}

// awaitDrained returns once the process has taken all that is queued, or has closed its stdin.
func (in *input) awaitDrained() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.writing {
		in.drained.Wait()
	}
}

// idle reports whether stdin is open, with nothing queued.
func (in *input) idle() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return !in.closed && !in.writing
}

func (in *input) isClosed() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.closed
}

func (in *input) takeFresh() (fresh bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	fresh = in.fresh
	in.fresh = false
	return fresh
}
