package host_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/shellhost/shellhost/abi"
)

// No character occurs twice in a stream of the soak, so any piece of one tells where it belongs.
const (
	firstCharacter = 0x10000
	width          = 4 // of each in bytes
	mostPrinted    = 100_000
)

func characters(from, n int) string {
	text := make([]byte, 0, n*width)
	for i := range n {
		text = utf8.AppendRune(text, rune(firstCharacter+from+i))
	}
	return string(text)
}

// A ledger has all that went into and came out of a shell which prints some
// characters on each stream, and then copies its input to stdout.
type ledger struct {
	id             string
	release        func()
	printed        [2]int
	terminal       bool
	ending, killed atomic.Bool

	mu      sync.Mutex // guards what follows
	used    int        // how many characters have been given out
	inputs  []*input
	pieces  [2][]string
	omitted [2][]abi.Range
}

// An input whose call was cancelled is neither known to be taken nor known to be refused.
type input struct {
	text           string
	taken, refused bool
}

func newLedger(stdout, stderr int) *ledger {
	return &ledger{printed: [2]int{stdout, stderr}, used: mostPrinted}
}

// nextInput returns input of so many characters, unless they have run out.
func (l *ledger) nextInput(length int) (*input, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if firstCharacter+l.used+length > unicode.MaxRune {
		return nil, false
	}
	in := &input{text: characters(l.used, length)}
	l.used, l.inputs = l.used+length, append(l.inputs, in)
	return in, true
}

var omissionLine = regexp.MustCompile(`\n?\[\.\.\. \d+ bytes omitted; [^\n]*\]\n`)

// note records the output in a reply.
func (l *ledger) note(r reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for stream, text := range []string{r.Stdout, r.Stderr} {
		parts := []string{text}
		if i := slices.IndexFunc(r.Omitted, func(o abi.Range) bool { return (o.Stream == abi.Stderr) == (stream == 1) }); i >= 0 {
			l.omitted[stream] = append(l.omitted[stream], r.Omitted[i])
			parts = omissionLine.Split(text, 2)
			if len(parts) < 2 { // There was no room for the line.
				parts = strings.Split(text, "")
			}
		}
		l.pieces[stream] = append(l.pieces[stream], parts...)
	}
}

// checkWritten checks what the tracker retains of a stream against what the shell was told to write.
func (l *ledger) checkWritten(stream int, written string) error {
	// takeOff removes a prefix from written. A shell that was killed may have stopped within it.
	takeOff := func(want string) (ok bool) {
		if l.killed.Load() && strings.HasPrefix(want, written) {
			written = ""
			return true
		}
		written, ok = strings.CutPrefix(written, want)
		return ok
	}
	if !takeOff(characters(0, l.printed[stream])) {
		return fmt.Errorf("its %d bytes do not begin with the %d that were printed", len(written), l.printed[stream]*width)
	}
	var due []*input
	if stream == 0 {
		due = slices.Clone(l.inputs)
	}
	for written != "" {
		i := slices.IndexFunc(due, func(in *input) bool { return strings.HasPrefix(written, in.text[:width]) })
		if i < 0 || due[i].refused || !takeOff(due[i].text) {
			return fmt.Errorf("%+.8q is no whole input that was still due", written)
		}
		due = slices.Delete(due, i, i+1)
	}
	if i := slices.IndexFunc(due, func(in *input) bool { return in.taken }); i >= 0 && !l.killed.Load() {
		return fmt.Errorf("the input %+.8q was taken, but never came back", due[i].text)
	}
	return nil
}

// checkRead checks that each byte of a stream was in exactly one reply, as text or as omitted.
func (l *ledger) checkRead(stream int, written string) error {
	offsets := make([]int32, l.used)
	for offset, r := range written {
		if i := int(r - firstCharacter); i >= 0 && i < len(offsets) {
			offsets[i] = int32(offset)
		}
	}
	ranges := slices.Clone(l.omitted[stream])
	whole := len(written) / width * width
	for _, piece := range l.pieces[stream] {
		// A terminal can take part of a character from a shell that is then killed.
		if before := strings.TrimRight(piece, "\uFFFD"); before != piece && whole < len(written) {
			piece = before
			if !slices.ContainsFunc(ranges, func(r abi.Range) bool { return r.Offset == int64(whole) }) {
				ranges = append(ranges, abi.Range{Offset: int64(whole), Bytes: int64(len(written) - whole)})
			}
		}
		if piece == "" {
			continue
		}
		r, _ := utf8.DecodeRuneInString(piece)
		i := int(r - firstCharacter)
		if i < 0 || i >= len(offsets) || !strings.HasPrefix(written[offsets[i]:], piece) {
			return fmt.Errorf("a reply had %d bytes that are not in it: %+.8q", len(piece), piece)
		}
		ranges = append(ranges, abi.Range{Offset: int64(offsets[i]), Bytes: int64(len(piece))})
	}
	slices.SortFunc(ranges, func(a, b abi.Range) int { return int(a.Offset - b.Offset) })
	var next int64
	for _, r := range append(ranges, abi.Range{Offset: int64(len(written))}) {
		if r.Offset < next {
			return fmt.Errorf("two replies had the bytes from %d on", r.Offset)
		}
		if r.Offset > next {
			return fmt.Errorf("no reply had the bytes from %d to %d", next, r.Offset)
		}
		next += r.Bytes
	}
	return nil
}
