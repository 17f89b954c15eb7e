// Package output stores what a shell writes. A [Log] has the raw bytes of one
// stream, and retains the beginning and the end of them within a limit. The
// logs share one temporary file, the [Spool], and are read through a [Snapshot].
//
// The packages below interpret those bytes: text cleans them for a reply,
// search finds patterns in that text, and screen draws them as a terminal would.
package output

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
)

const (
	inMemory  = 64 << 10 // bytes of a log that need no file
	noFileCap = 1 << 20  // bytes retained, in memory, once the file has failed
	markEvery = 64 << 10
)

var newline = []byte{'\n'}

// Log stores one stream. Past its limit it retains the first eighth (the head)
// and the newest rest (the ring), with a gap between them. Offsets always count
// every byte written. A Log is safe for concurrent use.
type Log struct {
	mu sync.Mutex // guards what follows; the methods that are not exported need it held
	layout
	end   int64 // bytes written
	ended bool  // no more will come
	err   error // why the file was given up

	// Lines are counted as they pass, so that their numbers stay right beyond the gap.
	lines int64
	marks []mark

	memo any // see Snapshot.Memo

	bytesRead int64
}

// A mark says how many newlines precede an offset.
type mark struct{ offset, lines int64 }

// A layout maps the offsets of a stream to positions in a store.
type layout struct {
	store      store
	head, ring int64 // capacities
	floor      int64 // the ring has nothing before this offset
}

// NewLog returns a Log that retains at most limit bytes, most of them in the spool.
func NewLog(limit int64, spool *Spool) *Log {
	head := limit / 8
	return &Log{layout: layout{store: store{inMemory: inMemory, spool: spool}, head: head, ring: limit - head}}
}

// each calls f for each contiguous part of the stream's bytes p at offset.
func (y *layout) each(p []byte, offset int64, f func(p []byte, pos int64) error) error {
	for len(p) > 0 && (offset < y.head || y.ring > 0) {
		pos, room := offset, y.head-offset
		if offset >= y.head {
			pos = y.head + (offset-y.head)%y.ring
			room = y.head + y.ring - pos
		}
		n := min(int64(len(p)), room)
		if err := f(p[:n], pos); err != nil {
			return err
		}
		p = p[n:]
		offset += n
	}
	return nil
}

// Append adds to the stream, and returns the change in Retained. It cannot
// fail: without a usable file, the log retains less and Err says why.
func (l *Log) Append(p []byte) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.retained()
	if err := l.each(p, l.end, l.store.writeAt); err != nil {
		// The failed write may have spoiled the oldest bytes of the ring.
		l.floor = min(l.end, max(l.floor, l.end+int64(len(p))-l.ring))
		l.abandonFile(err)
		_ = l.each(p, l.end, l.store.writeAt) // Memory cannot fail.
	}
	l.end += int64(len(p))
	l.lines += int64(bytes.Count(p, newline))

	for _, to := l.gap(); len(l.marks) > 0 && l.marks[0].offset < to; {
		l.marks = l.marks[1:]
	}
	if n := len(l.marks); l.end > l.head && (n == 0 || l.end-l.marks[n-1].offset >= markEvery) {
		l.marks = append(l.marks, mark{l.end, l.lines})
	}
	return l.retained() - before
}

// End says that nothing more will be appended.
func (l *Log) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
}

// Len returns how many bytes were written.
func (l *Log) Len() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end
}

// Retained returns how many bytes the log retains.
func (l *Log) Retained() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.retained()
}

func (l *Log) retained() int64 {
	from, to := l.gap()
	return l.end - (to - from)
}

// BytesRead returns how many bytes were read back. Tests use it to measure the cost of a pass without timing it.
func (l *Log) BytesRead() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytesRead
}

// Err returns why the log retains less than its limit, or nil.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Shrink lowers the limit for good, and returns the change in Retained. Zero
// frees all that the log retains.
func (l *Log) Shrink(limit int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.retained()
	head := min(l.head, limit/8)
	if err := l.reshape(head, min(l.ring, limit-head), l.store.inMemory); err != nil {
		l.abandonFile(err)
		_ = l.reshape(min(l.head, head), min(l.ring, limit-head), l.store.inMemory) // All in memory by now.
	}
	return l.retained() - before
}

// Bytes returns all that is retained: the head, then the ring.
func (l *Log) Bytes() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, to := l.gap()
	all := make([]byte, l.end-(to-from))
	l.readAt(all[:from], 0)
	l.readAt(all[from:], to)
	return all
}

func (l *Log) abandonFile(cause error) {
	l.err = fmt.Errorf("cannot use the temporary folder, so only the beginning and end of long output are retained: %w", cause)
	head := min(l.head, inMemory)
	_ = l.reshape(head, min(l.ring, noFileCap-head), noFileCap) // Memory cannot fail.
}

// reshape moves what fits into a smaller layout. If it fails, nothing has changed.
func (l *Log) reshape(head, ring, inMemory int64) error {
	next := layout{store: store{inMemory: inMemory, spool: l.store.spool}, head: head, ring: ring}
	if from, to := l.gap(); from < to {
		next.floor = to
	}
	for _, part := range [][2]int64{{0, min(head, l.end)}, {max(head, next.floor, l.end-ring), l.end}} {
		for offset, end := part[0], part[1]; offset < end; offset += ChunkSize {
			buf := GetChunk()
			p := buf[:min(ChunkSize, end-offset)]
			l.readAt(p, offset)
			err := next.each(p, offset, next.store.writeAt)
			PutChunk(buf)
			if err != nil {
				next.store.close()
				return err
			}
		}
	}
	l.store.close()
	l.layout = next
	return nil
}

// gap returns the range that is not retained. It is empty if nothing is lost.
func (l *Log) gap() (from, to int64) {
	from = min(l.head, l.end)
	return from, max(from, l.floor, l.end-l.ring)
}

// retains reports whether the log still has the n bytes that were written at offset.
func (l *Log) retains(offset int64, n int) bool {
	from, to := l.gap()
	return n == 0 || from == to || offset+int64(n) <= from || offset >= to
}

// yield lets a goroutine that waits for the mutex take it.
func (l *Log) yield() {
	l.mu.Unlock()
	runtime.Gosched()
	l.mu.Lock()
}

// readAt fills p from a retained range. Bytes that the disk will not give back read as NUL.
func (l *Log) readAt(p []byte, offset int64) {
	l.bytesRead += int64(len(p))
	if err := l.each(p, offset, l.store.readAt); err != nil {
		clear(p)
		l.err = fmt.Errorf("cannot read output back from the temporary folder, so some is shown as NUL bytes: %w", err)
	}
}

// linesBefore counts the newlines before a retained offset.
func (l *Log) linesBefore(offset int64) int64 {
	if offset <= l.head {
		return l.countLines(0, offset)
	}
	known := mark{l.end, l.lines}
	if i := slices.IndexFunc(l.marks, func(m mark) bool { return m.offset >= offset }); i >= 0 {
		known = l.marks[i]
	}
	return known.lines - l.countLines(offset, known.offset)
}

func (l *Log) countLines(offset, end int64) (lines int64) {
	buf := GetChunk()
	defer PutChunk(buf)
	for ; offset < end; offset += ChunkSize {
		p := buf[:min(ChunkSize, end-offset)]
		l.readAt(p, offset)
		lines += int64(bytes.Count(p, newline))
	}
	return lines
}

// Range is a run of bytes in a stream.
type Range struct{ Offset, Bytes int64 }

// NoEnd is an end offset that stands for all of a stream, however long it grows.
const NoEnd = math.MaxInt64

// LineAt returns the number of the line at offset, given that of the line at
// from. If offset is no longer retained, it returns line unchanged.
func (l *Log) LineAt(offset, from, line int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	first, last := min(from, offset), max(from, offset)
	switch {
	case !l.retains(offset, 1):
		return line
	case !l.retains(first, int(last-first)):
		return l.linesBefore(offset) + 1
	case offset < from:
		return line - l.countLines(first, last)
	default:
		return line + l.countLines(first, last)
	}
}
