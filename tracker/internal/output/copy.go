package output

// Copy fills as much of p as it can with the bytes that were written at offset. If those
// are not retained, or cannot be read back, it copies none and returns how many are lost.
func (l *Log) Copy(p []byte, offset int64) (n int, lost int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := l.end
	if from, to := l.gap(); from < to && offset < from {
		end = from
	} else if from < to && offset < to {
		return 0, to - offset
	}
	p = p[:max(0, min(int64(len(p)), end-offset))]
	if l.each(p, offset, l.store.readAt) != nil {
		return 0, int64(len(p))
	}
	return len(p), 0
}

// CopyAll fills all of p from a range that was retained. It returns false if that has been overwritten since.
func (l *Log) CopyAll(p []byte, offset int64) (ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ok = l.retains(offset, len(p)); ok {
		l.readAt(p, offset)
	}
	return ok
}
