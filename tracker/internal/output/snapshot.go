package output

// yieldEvery is how many bytes a snapshot reads before it lets the log's writer in.
const yieldEvery = 2 << 20

// Snapshot is the extent of a log at one moment, perhaps cut short. It is valid
// only during the call of Inspect or Peek that made it, which holds the log's mutex.
type Snapshot struct {
	End   int64 // the offset after its last byte
	Ended bool  // no more will follow End

	log            *Log
	gapFrom, gapTo int64 // what is not retained; the range is empty if nothing is lost

	exclusive bool // it never releases the mutex
	unyielded int  // bytes read since it last did
	stale     bool
}

// Snapshot returns the log's extent before the offset end.
func (l *Log) snapshot(end int64) *Snapshot {
	from, to := l.gap()
	return &Snapshot{log: l, End: min(end, l.end), Ended: l.ended && end >= l.end, gapFrom: min(from, end), gapTo: min(to, end)}
}

// Inspect calls f with a snapshot of the log before the offset end. A long read
// releases the mutex now and then, so that the writer is not blocked. If the
// snapshot goes stale meanwhile, f is called again with the mutex held throughout.
func (l *Log) Inspect(end int64, f func(*Snapshot)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.snapshot(end)
	f(s)
	if s.stale {
		s = l.snapshot(end)
		s.exclusive = true
		f(s)
	}
}

// Peek is Inspect for a short read: it calls f once, with the mutex held throughout.
func (l *Log) Peek(end int64, f func(*Snapshot)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.snapshot(end)
	s.exclusive = true
	f(s)
}

// ReadAt fills p from a range that the snapshot has as retained.
func (s *Snapshot) ReadAt(p []byte, offset int64) {
	if s.unyielded >= yieldEvery && !s.exclusive {
		s.unyielded = 0
		s.log.yield()
	}
	s.unyielded += len(p)
	s.stale = s.stale || !s.log.retains(offset, len(p))
	if s.stale {
		clear(p)
		return
	}
	s.log.readAt(p, offset)
}

// Stale reports whether bytes were overwritten before the snapshot could read them. What it has read is then worthless.
func (s *Snapshot) Stale() bool { return s.stale }

// Gap returns the range that is not retained. It is empty if nothing is lost.
func (s *Snapshot) Gap() (from, to int64) { return s.gapFrom, s.gapTo }

func (s *Snapshot) hasGap() bool { return s.gapFrom < s.gapTo }

// Freed reports whether the log has been shrunk to nothing.
func (s *Snapshot) Freed() bool { return s.log.head+s.log.ring == 0 }

// Err is Log.Err, which cannot be called while the mutex is held.
func (s *Snapshot) Err() error { return s.log.err }

// Memo returns what SetMemo last stored in the log, or nil. With it a reader saves work for the next one.
func (s *Snapshot) Memo() any { return s.log.memo }

// SetMemo stores a value for the log's later snapshots.
func (s *Snapshot) SetMemo(memo any) { s.log.memo = memo }

// LineNumber returns the number, from 1, of the line that contains a retained offset.
func (s *Snapshot) LineNumber(offset int64) int64 { return s.log.linesBefore(offset) + 1 }

// Run returns the first unbroken range of retained bytes at or after offset.
func (s *Snapshot) Run(offset int64) (start, end int64) {
	switch {
	case !s.hasGap():
		return offset, s.End
	case offset < s.gapFrom:
		return offset, s.gapFrom
	default:
		return max(offset, s.gapTo), s.End
	}
}

// RunStart returns where the unbroken range that leads up to offset begins.
func (s *Snapshot) RunStart(offset int64) int64 {
	if s.hasGap() && offset > s.gapFrom {
		return min(offset, s.gapTo)
	}
	return 0
}

// Backward calls f with the bytes before offset, the last ones first, until f
// returns false. It goes back no further than least, and returns where it got to.
func (s *Snapshot) Backward(offset, least int64, f func(p []byte, offset int64) bool) int64 {
	least = max(least, s.RunStart(offset))
	buf := GetChunk()
	defer PutChunk(buf)
	for step := int64(1 << 10); offset > least; step = min(2*step, ChunkSize) {
		p := buf[:min(step, offset-least)]
		offset -= int64(len(p))
		s.ReadAt(p, offset)
		if !f(p, offset) {
			break
		}
	}
	return offset
}

// LineStart returns the start of the line that contains offset, or of the nth line
// before that one. It looks back over at most reach bytes; found is false if that was too few.
func (s *Snapshot) LineStart(offset int64, n int, reach int64) (start int64, found bool) {
	reached := s.Backward(offset, offset-reach, func(p []byte, at int64) bool {
		for i := LastIndexByte(p, '\n'); i >= 0 && !found; i = LastIndexByte(p[:i], '\n') {
			start = at + int64(i) + 1
			found = n == 0
			n--
		}
		return !found
	})
	if found {
		return start, true
	}
	return reached, reached == s.RunStart(offset)
}
