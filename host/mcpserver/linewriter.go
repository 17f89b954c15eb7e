package mcpserver

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"
)

// A lineWriter writes whole lines in order. Those that cannot be written at
// once are queued, so that a peer that does not read blocks only one goroutine.
type lineWriter struct {
	out     io.Writer
	backlog gauge // the bytes that wait to be written
	// open counts one more while lines are being written.
	open *gauge
	// broken ends, with the cause, when a write fails or the connection is closed.
	broken   context.Context
	breakOff context.CancelCauseFunc

	mu       sync.Mutex // guards what follows and every batch, and is not held during a write
	writing  bool
	queue    [][]byte
	buf      []byte    // for a line that is written at once
	progress time.Time // when the latest write began
}

// batch collects the responses to an array of requests, which revision
// 2025-03-26 allows.
type batch struct {
	missing   int
	responses [][]byte
}

// An encodeFunc appends a message to a buffer. Nil stands for no answer.
type encodeFunc func([]byte) []byte

func verbatim(message []byte) encodeFunc {
	return func(buf []byte) []byte { return append(buf, message...) }
}

// send writes what encode appends as one line, or, within a batch, keeps it until
// the batch is whole. Only with mayBlock does it write on the caller's goroutine.
func (w *lineWriter) send(b *batch, encode encodeFunc, mayBlock bool) error {
	w.mu.Lock()
	if b != nil {
		encode = w.collect(b, encode)
	}
	if encode == nil {
		w.mu.Unlock()
		return nil
	}
	var line []byte
	idle := !w.writing
	if idle {
		w.writing = true
		w.progress = time.Now()
		w.open.add(1)
		// A rare large answer should not pin its memory.
		line = append(encode(w.buf[:0]), '\n')
		if cap(line) <= 256<<10 {
			w.buf = line
		}
	} else {
		line = append(encode(nil), '\n')
		w.queue = append(w.queue, line)
	}
	w.backlog.add(len(line))
	w.mu.Unlock()

	switch {
	case idle && mayBlock:
		if next := w.write(line); next != nil {
			go w.drain(next)
		}
	case idle:
		go w.drain(line)
	}
	return context.Cause(w.broken)
}

// collect adds a response to its batch, and returns the batch's encoding once it is whole.
func (w *lineWriter) collect(b *batch, encode encodeFunc) encodeFunc {
	if encode != nil {
		response := encode(nil)
		b.responses = append(b.responses, response)
		w.backlog.add(len(response))
	}
	b.missing--
	if b.missing > 0 || len(b.responses) == 0 {
		return nil
	}
	return func(buf []byte) []byte {
		for _, response := range b.responses {
			w.backlog.add(-len(response))
		}
		return append(append(append(buf, '['), bytes.Join(b.responses, []byte(","))...), ']')
	}
}

func (w *lineWriter) drain(line []byte) {
	for line != nil {
		line = w.write(line)
	}
}

// write writes a line, and returns the next, which its caller must then write.
func (w *lineWriter) write(line []byte) (next []byte) {
	if w.broken.Err() == nil {
		if _, err := w.out.Write(line); err != nil {
			w.breakOff(err)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.backlog.add(-len(line))
	if len(w.queue) == 0 {
		w.writing = false
		w.queue = nil
		w.open.add(-1)
		return nil
	}
	next = w.queue[0]
	w.queue[0] = nil
	w.queue = w.queue[1:]
	w.progress = time.Now()
	return next
}

// stalled returns how long ago the latest write began, and whether it is still going on.
func (w *lineWriter) stalled() (time.Duration, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.progress), w.writing
}
