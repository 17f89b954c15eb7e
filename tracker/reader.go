package tracker

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/screen"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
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

// The formats. Text and Raw keep back a split character until it is whole, and
// turn invalid bytes into U+FFFD.
const (
	// Text drops escape sequences, turns CRLF into LF and NUL into U+FFFD, and
	// keeps only what redrawing has left standing.
	Text = Format(text.Text)
	// Raw is as written, but valid UTF-8.
	Raw = Format(text.Raw)
	// Exact is the bytes themselves.
	Exact = Format(text.Exact)
	// Base64 is Exact, encoded.
	Base64 = Format(text.Base64)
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
	// Show has what a Reader returns echoed, as Command.ShowStdout does, unless it has been already.
	Show bool
}

func (v View) internal() text.View {
	const most = 1 << 28 // A position in cleaned text must fit 32 bits.
	return text.View{Format: text.Format(min(v.Format, Base64)), Max: min(positiveOr(v.Max, 16<<10), most), Cut: v.Cut}
}

// Output is what one read returned.
type Output struct {
	Stdout, Stderr []byte
	// Omitted lists what the read skipped, whether cut out or no longer retained.
	Omitted []Range
	// More means that output is left: it did not fit, or there was no time to
	// search or draw it, or it does not follow on from this.
	More bool
	// Binary means that some bytes were replaced by U+FFFD.
	Binary bool
	// Late means that this output was given back by Unread, and that output which follows it has been read already.
	Late bool
	// Skipped means that the Screen may be wrong, since some output was passed over to draw it in time.
	Skipped bool

	taken [2][]span
}

// Range is a run of bytes in a raw stream.
type Range struct {
	Stream        Stream
	Offset, Bytes int64
}

func (o *Output) add(stream Stream, piece text.Piece) {
	if stream == Stdout {
		o.Stdout = piece.Text
	} else {
		o.Stderr = piece.Text
	}
	if piece.Omitted.Bytes > 0 {
		o.Omitted = append(o.Omitted, Range{stream, piece.Omitted.Offset, piece.Omitted.Bytes})
	}
	o.More = o.More || piece.More
	o.Binary = o.Binary || piece.Binary
}

// Reader is a place in a shell's output. Each Read returns what no earlier one
// of that Reader did. It is safe for concurrent use.
type Reader struct {
	shell *Shell
	// changing is held from looking at unread until it has been changed.
	changing sync.Mutex
	mu       sync.Mutex // guards unread; no other lock is taken while it is held
	unread   *[2]unread // behind a pointer, so that a Reader stays comparable
	// returns counts the calls of giveBack.
	returns atomic.Uint64
	// reportedAt is the shell's activity count when a Wait last reported that it waits for input.
	reportedAt atomic.Uint64
}

// reader returns the shell's Reader of that name, which starts at the first
// byte. The one named for the shell's Command.Group decides whether the shell
// has unread output, and so how soon it is forgotten.
func (s *Shell) reader(name string) *Reader {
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
func (s *Shell) NewReader() *Reader { return &Reader{shell: s, unread: new([2]unread)} }

func (s *Shell) hasUnread() bool {
	return s.reader(s.group).unreadBytes() > 0
}

// left returns what is unread of each stream.
func (r *Reader) left() [2]unread {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *r.unread
}

func (r *Reader) unreadBytes() (bytes int64) {
	for stream, u := range r.left() {
		bytes += u.size(r.shell.logs[stream].Len())
	}
	return bytes
}

func (s *Shell) source(stream Stream, offset int64) text.Source {
	source := text.Source{Name: stream.String(), Log: s.logs[stream], Offset: offset}
	if s.screen != nil {
		source.Terminal = s.screen
	}
	return source
}

// Read returns unread output and moves past it. It does not wait, and fails only
// for Screen. After a Wait for a Pattern, use ReadAfter.
func (r *Reader) Read(view View) (Output, error) {
	return r.ReadAfter(context.Background(), Outcome{}, view)
}

// ReadAfter is Read for the caller of a Wait. If that was for a Pattern and did
// not match, output that it has not searched stays unread, for the next Wait.
// Drawing a Screen stops when ctx ends, or after 3 s, and a later read goes on.
func (r *Reader) ReadAfter(ctx context.Context, outcome Outcome, view View) (out Output, err error) {
	if view.Format == Screen {
		out, err = r.readScreen(ctx, outcome, view)
	} else {
		out = r.readStreams(outcome, view)
	}
	if view.Show {
		r.shell.echoSpans(out.taken)
	}
	return out, err
}

func (r *Reader) readStreams(outcome Outcome, view View) (out Output) {
	r.changing.Lock()
	defer r.changing.Unlock()
	var parts [2]text.Part
	left := r.left()
	for stream, u := range left {
		parts[stream] = outcome.limit(u.first(r.shell.source(Stream(stream), 0)))
	}
	for stream, piece := range text.ReadBoth(parts, view.internal()) {
		out.add(Stream(stream), piece)
		out.taken[stream] = r.take(Stream(stream), piece.Next)
		out.Late = out.Late || len(left[stream].returned) > 0 && len(piece.Text) > 0
		if part := parts[stream]; part.End != output.NoEnd && part.End < part.Log.Len() {
			// What follows a span that was given back may all have been read.
			out.More = out.More || !part.Final || r.left()[stream].size(part.Log.Len()) > 0
		}
	}
	return out
}

func (r *Reader) readScreen(ctx context.Context, outcome Outcome, view View) (Output, error) {
	s := r.shell
	if err := s.checkScreen(0, 0); err != nil {
		return Output{}, err
	}
	drawing := s.screen.Draw(ctx)
	shown := drawing.Text
	if most := view.internal().Max; len(shown) > most {
		const marker = "\n[... the screen goes on; raise maxOutput ...]\n"
		shown = strings.ToValidUTF8(shown[:max(0, most-len(marker))], "") + marker[:min(most, len(marker))]
	}
	out := Output{Stdout: []byte(shown), More: drawing.Behind, Skipped: drawing.Skipped}
	r.changing.Lock()
	defer r.changing.Unlock()
	searched := outcome.limit(s.source(Stdout, r.left()[Stdout].start()).Rest())
	out.taken[Stdout] = r.take(Stdout, min(drawing.Offset, searched.End))
	return out, nil
}

// take moves past what is unread before offset. The caller holds r.changing.
func (r *Reader) take(stream Stream, offset int64) []span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unread[stream].take(offset)
}

// giveBack gives back the output of a Read that never reached its user. What other
// Reads returned stays read: if any of that came later, this comes again as Late.
func (r *Reader) giveBack(out Output) {
	r.changing.Lock()
	r.mu.Lock()
	for stream, spans := range out.taken {
		r.unread[stream].giveBack(spans)
	}
	r.mu.Unlock()
	r.changing.Unlock()
	r.reportedAt.Store(0)
	if len(out.taken[Stdout])+len(out.taken[Stderr]) > 0 {
		r.shell.update(func() { r.returns.Add(1) })
	}
}

// checkScreen returns the error, if any, that reading the Screen would give
// once the terminal has been resized so. Zero keeps a dimension as it is.
func (s *Shell) checkScreen(rows, cols int) error {
	if s.screen == nil {
		return ErrNoTerminal
	}
	if oldRows, oldCols := s.screen.Size(); positiveOr(rows, oldRows)*positiveOr(cols, oldCols) > screen.MaxCells {
		return ErrScreenTooLarge
	}
	return nil
}

// readAt reads one stream forward from an offset, and moves no Reader. A
// negative offset counts from the end. It also returns where to go on.
func (s *Shell) readAt(stream Stream, offset int64, view View) (out Output, next int64) {
	piece := s.source(stream, offset).Read(view.internal())
	out.add(stream, piece)
	return out, piece.Next
}
