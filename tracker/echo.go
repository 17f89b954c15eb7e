package tracker

import (
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

const (
	// maxEcho bounds one line of the log.
	maxEcho = 64 << 10
	// maxEchoBacklog is how far the log may fall behind a stream. Past that, the echo skips the middle.
	maxEchoBacklog = 1 << 20
)

// overrides counts the callers that want an echo on, and those that want it off.
type overrides struct{ on, off int }

func (o *overrides) add(on bool, n int) {
	if on {
		o.on += n
	} else {
		o.off += n
	}
}

// apply returns whether to echo. Off wins, since what must not be logged may be a secret.
func (o overrides) apply(otherwise bool) bool { return o.off == 0 && (o.on > 0 || otherwise) }

// show overrides Command.ShowStdin and ShowStdout until restore is called.
// Output that it turns on is echoed from the reader's place. While overrides
// disagree, nothing is echoed but what Shell.send and View.Show ask for.
func (r *Reader) show(stdin, stdout bool) (restore func()) {
	r.override(stdin, stdout, +1)
	return sync.OnceFunc(func() { r.override(stdin, stdout, -1) })
}

func (r *Reader) override(stdin, stdout bool, n int) {
	s := r.shell
	s.mu.Lock()
	before := s.showsStdout()
	s.stdinShown.add(stdin, n)
	s.stdoutShown.add(stdout, n)
	now := s.showsStdout()
	if before && !now { // Output can be read a moment before its own event is posted.
		s.events.post(event{kind: outputEvent, to: s.lengths()})
	}
	if now && !before {
		e := event{kind: outputRangeEvent, from: s.lengths(), to: s.lengths()}
		if s.stdoutShown.on > 0 {
			left := r.left()
			e.from = [2]int64{left[Stdout].place, left[Stderr].place}
		}
		s.events.post(e)
	}
	s.mu.Unlock()
	if now != before {
		s.events.flush()
	}
}

// showsStdout reports whether output is echoed as it arrives. The caller holds s.mu.
func (s *Shell) showsStdout() bool { return s.stdoutShown.apply(s.state.ShowStdout) }

// postOutput has new output echoed, if that is on. The caller holds s.mu.
func (s *Shell) postOutput() {
	if s.showsStdout() {
		s.events.post(event{kind: outputEvent, to: s.lengths()})
	}
}

// echoSpans has what a Reader took echoed, unless all output is anyway.
func (s *Shell) echoSpans(taken [2][]span) {
	e := event{kind: outputRangeEvent}
	for stream, spans := range taken {
		if n := len(spans); n > 0 {
			e.from[stream] = spans[n-1].from
			e.to[stream] = spans[n-1].to
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.showsStdout() {
		s.events.post(e)
	}
}

func (s *Shell) lengths() [2]int64 { return [2]int64{s.logs[Stdout].Len(), s.logs[Stderr].Len()} }

// echoOutput logs the output between these offsets, except what lies before some that has been echoed.
func (s *Shell) echoOutput(from, to [2]int64) {
	for stream := range s.logs {
		part := text.Part{Source: s.source(Stream(stream), max(from[stream], s.echoed[stream])), End: to[stream]}
		for more := true; more && part.Offset < part.End; {
			piece := part.Read(text.View{Max: maxEcho, Cut: part.End-part.Offset > maxEchoBacklog})
			part.Offset = piece.Next
			more = piece.More
			if len(piece.Text) > 0 {
				s.logEcho(part.Name, piece.Text)
			}
		}
		s.echoed[stream] = part.Offset
	}
}

// logEcho escapes control characters itself, since not every slog.Handler does.
func (s *Shell) logEcho(stream string, p []byte) {
	line := strings.TrimSuffix(string(p), "\n")
	if strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		quoted := strconv.Quote(line)
		line = quoted[1 : len(quoted)-1]
	}
	s.tracker.opts.Logger.Info(stream, "client", s.tracker.owner, "shellId", s.id, "text", line)
}
