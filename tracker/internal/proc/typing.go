package proc

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"
)

// Input is typed on a terminal so that none is lost. In canonical mode the kernel
// drops what goes past maxLine in a line. But end-of-file typed in mid-line
// hands over the line so far and adds nothing, so a long line goes in parts.
//
// The kernel turns Enter into a newline when it is typed, not when it is read, and line editors turn
// that off. A line that is typed ahead at an editor keeps its CR, so a command that the editor then runs
// would never see it end. Lines are therefore typed at an editor one at a time.

const (
	// maxPacing bounds the time that one write spends waiting between lines.
	maxPacing = time.Second
	// maxPaced is the size past which a write is data, and is not paced.
	maxPaced = 32 << 10
)

// keys is what the terminal makes of keys in its present mode.
type keys struct {
	lineEnds string // those that end or discard a line
	rawEnter bool   // Enter reaches the program at once, as CR
}

func (t *terminal) keys() keys {
	const lineEnds = "\n\x03\x04\x15" // with ^C, ^D and ^U
	modes := t.modes()
	translates, canonical := modes.Iflag&(unix.ICRNL|unix.IGNCR) == unix.ICRNL, modes.Lflag&unix.ICANON != 0
	if canonical && !translates {
		return keys{lineEnds: lineEnds}
	}
	return keys{lineEnds + "\r", !translates}
}

// firstLine returns as much of p as can be typed before the mode may change.
func (k keys) firstLine(p []byte) []byte {
	if i := bytes.IndexByte(p, '\r'); k.rawEnter && i >= 0 && i+1 < len(p) && p[i+1] != '\n' {
		return p[:i+1]
	}
	return p
}

// fits returns how much of p can be typed before a line grows too long.
func (t *terminal) fits(p []byte, k keys) int {
	column := t.column
	for n := 0; ; column = 0 {
		length := bytes.IndexAny(p[n:], k.lineEnds)
		if length < 0 || column+length > maxLine {
			return min(len(p), n+max(0, maxLine-column))
		}
		n += length + 1
	}
}

func (t *terminal) typed(p []byte, k keys) {
	t.entered = k.rawEnter && bytes.HasSuffix(p, []byte("\r"))
	if i := bytes.LastIndexAny(p, k.lineEnds); i >= 0 {
		t.column = 0
		p = p[i+1:]
	}
	t.column += len(p)
}

func (t *terminal) write(p []byte) error {
	began := time.Now()
	short := len(p) <= maxPaced
	paced := func() bool { return short && time.Since(began) < maxPacing }
	for len(p) > 0 {
		if t.entered {
			t.poll(func() bool { return !paced() || !t.keys().rawEnter || t.process.Probe(true).Blocked })
		}
		part := p
		keys := t.keys()
		if paced() {
			part = keys.firstLine(p)
		}
		n, err := t.process.in.Write(part[:t.fits(part, keys)])
		t.typed(p[:n], keys)
		p = p[n:]
		if err == nil && n < len(part) {
			p, err = t.handOver(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// handOver flushes a line that has reached maxLine to the program. It takes the input that is
// still to be typed, and returns what is left of that.
func (t *terminal) handOver(rest []byte) (_ []byte, err error) {
	t.awaitReader(t.canonical)
	if modes := t.modes(); modes.Lflag&unix.ICANON != 0 {
		// The byte before it makes sure that this is in mid-line, and so no real end-of-file.
		_, err = t.process.in.Write([]byte{rest[0], modes.Cc[unix.VEOF]})
		rest = rest[1:]
	}
	t.column = 0
	return rest, err
}

func (t *terminal) endOfFile() {
	for again := true; again; t.column = 0 {
		t.awaitReader(func() bool { return true })
		again = t.column > 0 && t.canonical() // The first only hands over the unfinished line.
		_, _ = t.process.in.Write([]byte{t.modes().Cc[unix.VEOF]})
	}
}

// awaitReader waits until all input is taken and, while needed, the tree is
// blocked reading. End-of-file that is typed ahead turns into a NUL byte if the
// program then leaves canonical mode, as line editors do.
func (t *terminal) awaitReader(needed func() bool) {
	const patience = 2 * time.Second // for programs that are never seen to block
	since := time.Now()
	t.poll(func() bool {
		if t.pending() {
			since = time.Now()
			return false
		}
		return !needed() || time.Since(since) > patience || t.process.Probe(false).Blocked
	})
}
