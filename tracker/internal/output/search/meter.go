package search

import (
	"io"
	"regexp"
	"unicode/utf8"
)

// Work is counted in steps: one instruction of a pattern on one byte, which takes up to some 20 ns.
const (
	// askEvery is how much work is done between two calls of stop, and before the first.
	askEvery = 1 << 20
	// maxUnbroken is the most work that is given to package regexp with no way to stop it.
	maxUnbroken = 2 << 20
)

// A meter counts work, and now and then asks whether to stop. A little work is
// always finished, so a small answer never depends on how busy the machine is.
type meter struct {
	stop         func() bool
	spent, asked int64
	stopped      bool // it stays so
}

// spend counts work that has been done, and reports whether to go on.
func (m *meter) spend(work int64) bool {
	m.spent += work
	if m.spent-m.asked >= askEvery && !m.stopped {
		m.asked, m.stopped = m.spent, m.stop()
	}
	return !m.stopped
}

// find is re.FindIndex for an expression of that size. If ok is false, it was stopped and knows nothing.
func (m *meter) find(re *regexp.Regexp, size int64, text []byte) (match []int, ok bool) {
	if m.stopped {
		return nil, false
	}
	work := size * int64(len(text)+1)
	if work > maxUnbroken {
		return m.findIn(re, size, text, func() []byte { return nil })
	}
	match = re.FindIndex(text)
	m.spend(work)
	return match, true
}

// findIn is find in a text that goes on with what more returns, until that is empty.
func (m *meter) findIn(re *regexp.Regexp, size int64, text []byte, more func() []byte) (match []int, ok bool) {
	match = re.FindReaderIndex(&meteredReader{m, size, text, more})
	if m.stopped { // The text seemed to end there, so $ may have matched.
		return nil, false
	}
	return match, true
}

// A meteredReader ends early when its meter stops, which is the only way to interrupt package regexp.
type meteredReader struct {
	meter *meter
	size  int64
	text  []byte
	more  func() []byte
}

func (r *meteredReader) ReadRune() (rune, int, error) {
	if len(r.text) == 0 {
		r.text = r.more()
	}
	if len(r.text) == 0 || !r.meter.spend(r.size) {
		return 0, 0, io.EOF
	}
	char, n := utf8.DecodeRune(r.text)
	r.text = r.text[n:]
	return char, n, nil
}
