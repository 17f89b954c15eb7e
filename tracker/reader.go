package tracker

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

// Stream is one of a shell's two outputs.
type Stream int

// The streams.
const (
	Stdout Stream = iota
	Stderr
)

func (s Stream) String() string {
	if s == Stderr {
		return "stderr"
	}
	return "stdout"
}

// Format is how output is rendered.
type Format int

// The formats. Text and Raw hold back a split character until it is whole, and
// turn invalid bytes into U+FFFD.
const (
	// Text drops escape sequences, turns CRLF into LF and NUL into U+FFFD, and
	// keeps only the last frame of a line redrawn with CR.
	Text = Format(output.Text)
	// Raw is as written, but valid UTF-8.
	Raw = Format(output.Raw)
	// Exact is the bytes themselves.
	Exact = Format(output.Exact)
	// Base64 is Exact, encoded.
	Base64 = Format(output.Base64)
	// Screen is what a person would see on the shell's terminal now.
	Screen = Base64 + 1
)

// View says how much output to return, and in what form.
type View struct {
	Format Format
	// Max bounds Stdout plus Stderr, in bytes. Each gets half, plus what the
	// other leaves. Zero means 16 KiB.
	Max int
	// Cut returns the head and tail of what does not fit, with a line between
	// that says so. Otherwise the rest stays unread.
	Cut bool
}

func (v View) internal() output.View {
	const most = 1 << 28 // A position in cleaned text must fit 32 bits.
	return output.View{Format: output.Format(min(v.Format, Base64)), Max: min(positiveOr(v.Max, 16<<10), most), Cut: v.Cut}
}

// Output is what one read returned.
type Output struct {
	Stdout, Stderr []byte
	// Omitted lists what the read skipped, whether cut out or no longer retained.
	Omitted []Range
	// More means that output is left that did not fit.
	More bool
	// Binary means that some bytes were replaced by U+FFFD.
	Binary bool

	from [2]int64
}

// Range is a run of bytes in a raw stream.
type Range struct {
	Stream        Stream
	Offset, Bytes int64
}

func (o *Output) add(stream Stream, piece output.Piece) {
	if stream == Stdout {
		o.Stdout = piece.Text
	} else {
		o.Stderr = piece.Text
	}
	if piece.Omitted.Bytes > 0 {
		o.Omitted = append(o.Omitted, Range{stream, piece.Omitted.Offset, piece.Omitted.Bytes})
	}
	o.More, o.Binary = o.More || piece.More, o.Binary || piece.Binary
}

// Reader is a place in a shell's output. Each Read returns what no earlier one
// of that Reader did. It is safe for concurrent use.
type Reader struct {
	shell *Shell
	mu    sync.Mutex // held to change place, which may be read without it
	place [2]atomic.Int64
	// reportedAt is the shell's activity count when a Wait last reported that it waits for input.
	reportedAt atomic.Uint64
}

// Reader returns the shell's Reader of that name, which starts at the first
// byte. The one named for the shell's Command.Group decides whether the shell
// has unread output, and so how soon it is forgotten.
func (s *Shell) Reader(name string) *Reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readers[name] == nil {
		if s.readers == nil {
			s.readers = map[string]*Reader{}
		}
		s.readers[name] = s.NewReader()
	}
	return s.readers[name]
}

// NewReader returns a Reader that nobody else has, at the first byte.
func (s *Shell) NewReader() *Reader { return &Reader{shell: s} }

func (s *Shell) hasUnread() bool {
	return s.Reader(s.group).unread() > 0
}

func (r *Reader) offsets() [2]int64 { return [2]int64{r.place[Stdout].Load(), r.place[Stderr].Load()} }

func (r *Reader) unread() (bytes int64) {
	for stream, l := range r.shell.logs {
		bytes += l.Len() - r.place[stream].Load()
	}
	return bytes
}

func (s *Shell) sources(offsets [2]int64) (sources [2]output.Source) {
	for stream, l := range s.logs {
		sources[stream] = output.Source{Name: Stream(stream).String(), Log: l, Offset: offsets[stream]}
	}
	return sources
}

// Read returns unread output and moves past it. It does not wait, and fails only for Screen.
func (r *Reader) Read(view View) (Output, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	out := Output{from: r.offsets()}
	if view.Format == Screen {
		text, offset, err := r.shell.draw(view.internal().Max)
		if err == nil {
			out.Stdout = []byte(text)
			r.place[Stdout].Store(max(offset, out.from[Stdout]))
		}
		return out, err
	}
	for stream, piece := range output.ReadBoth(r.shell.sources(out.from), view.internal()) {
		out.add(Stream(stream), piece)
		r.place[stream].Store(piece.Next)
	}
	return out, nil
}

// Unread moves back to before a Read whose output never reached its user.
func (r *Reader) Unread(out Output) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for stream, offset := range out.from {
		r.place[stream].Store(min(offset, r.place[stream].Load()))
	}
	r.reportedAt.Store(0)
}

// CheckScreen returns the error, if any, that reading the Screen would give
// once the terminal has been resized so. Zero keeps a dimension as it is.
func (s *Shell) CheckScreen(rows, cols int) error {
	if s.screen == nil {
		return ErrNoTerminal
	}
	if oldRows, oldCols := s.screen.Size(); positiveOr(rows, oldRows)*positiveOr(cols, oldCols) > output.MaxCells {
		return ErrScreenTooLarge
	}
	return nil
}

func (s *Shell) draw(most int) (text string, offset int64, err error) {
	if err := s.CheckScreen(0, 0); err != nil {
		return "", 0, err
	}
	if text, offset = s.screen.Draw(); len(text) > most {
		const marker = "\n[... the screen goes on; raise maxOutput ...]\n"
		text = strings.ToValidUTF8(text[:max(0, most-len(marker))], "") + marker[:min(most, len(marker))]
	}
	return text, offset, nil
}

// ReadAt reads one stream forward from an offset, and moves no Reader. A
// negative offset counts from the end. It also returns where to go on.
func (s *Shell) ReadAt(stream Stream, offset int64, view View) (out Output, next int64) {
	piece := s.sources([2]int64{offset, offset})[stream].Read(view.internal())
	out.add(stream, piece)
	return out, piece.Next
}

// Query describes a search of a shell's output.
type Query struct {
	// Pattern is matched against each line, cleaned as Text is.
	Pattern *regexp.Regexp
	// Streams are the streams to search. Nil means both.
	Streams []Stream
	// Offset is where to begin in each. A negative one counts from the end.
	Offset int64
	// Context is how many lines to add on either side of a match.
	Context int
	// Max bounds the bytes of the matches returned. Zero means 16 KiB.
	Max int
}

// Match is a line that a search found.
type Match struct {
	Stream Stream
	// Line counts from 1, and includes lines that are no longer retained.
	Line int64
	// Offset is where the line starts or, if it is too long to return, where Text does.
	Offset int64
	// Text is the line with its context.
	Text string
}

// Search returns the first matching lines of all retained output, and how many
// there are in all. It moves no Reader.
func (s *Shell) Search(ctx context.Context, q Query) (matches []Match, count int, err error) {
	if q.Streams == nil {
		q.Streams = []Stream{Stdout, Stderr}
	}
	search := output.NewSearch(q.Pattern, max(q.Context, 0), View{Max: q.Max}.internal().Max)
	for _, stream := range q.Streams {
		if err := search.Scan(ctx, s.sources([2]int64{q.Offset, q.Offset})[stream]); err != nil {
			return nil, 0, err
		}
		for _, m := range search.Matches[len(matches):] {
			matches = append(matches, Match{stream, m.Line, m.Offset, m.Text})
		}
	}
	return matches, search.Count, nil
}
