package process

import (
	"bytes"
	"io"
	"os"
	"sync"
	"time"
)

const (
	maxQueuedLog = 4 << 20
	// logLinger gathers a burst of lines into one write, and keeps that write off a call's path.
	logLinger = 5 * time.Millisecond
	// logFlushTime is how long an exiting host waits for its log to be read.
	logFlushTime = 300 * time.Millisecond
)

// logWriter never blocks. Some MCP clients leave a host's stderr unread, and a
// full pipe would otherwise stop every call at its log line.
type logWriter struct {
	out io.Writer
	// notice formats the line that stands for those dropped.
	notice func(w io.Writer, dropped int)

	mu      sync.Mutex // guards what follows, and is never held while writing
	queued  bytes.Buffer
	dropped int
	// draining is not nil while a drain is due or running, and is closed at its end.
	draining chan struct{}
}

// Unblocked returns a writer to f that never blocks, and a function to call before exiting.
func Unblocked(f *os.File, notice func(w io.Writer, dropped int)) (w io.Writer, flush func()) {
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		return f, func() {} // a file waits for no reader, and this way a crash loses nothing
	}
	l := &logWriter{out: f, notice: notice}
	return l, l.flush
}

func (l *logWriter) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Once one line is dropped all are, so that the gap is where the notice says.
	if l.dropped > 0 || l.queued.Len()+len(line) > maxQueuedLog {
		l.dropped++
	} else {
		l.queued.Write(line)
	}
	if l.draining == nil {
		l.draining = make(chan struct{})
		time.AfterFunc(logLinger, l.drain)
	}
	return len(line), nil
}

func (l *logWriter) drain() {
	for {
		lines, dropped := l.take()
		if lines.Len() == 0 && dropped == 0 {
			return
		}
		if dropped > 0 {
			l.notice(&lines, dropped)
		}
		_, _ = lines.WriteTo(l.out) // there is nowhere to report that the log is gone
	}
}

// take empties the queue. If it was empty, the drain is over.
func (l *logWriter) take() (lines bytes.Buffer, dropped int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines = l.queued
	dropped = l.dropped
	l.queued = bytes.Buffer{}
	l.dropped = 0
	if lines.Len() == 0 && dropped == 0 {
		close(l.draining)
		l.draining = nil
	}
	return lines, dropped
}

func (l *logWriter) flush() {
	l.mu.Lock()
	draining := l.draining
	l.mu.Unlock()
	if draining != nil {
		select {
		case <-draining:
		case <-time.After(logFlushTime):
		}
	}
}
