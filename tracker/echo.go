package tracker

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

const (
	// maxEcho bounds one line of the log.
	maxEcho = 64 << 10
	// maxEchoBacklog is how far the log may fall behind a stream. Past that, the echo skips the middle.
	maxEchoBacklog = 1 << 20
)

// Show overrides Command.ShowStdin and ShowStdout until restore is called.
// Output that it turns on is echoed from the reader's place.
func (r *Reader) Show(stdin, stdout bool) (restore func()) {
	s := r.shell
	s.setEcho(stdin, stdout, r.offsets())
	return func() {
		start := s.Snapshot()
		s.setEcho(start.ShowStdin, start.ShowStdout, s.lengths())
	}
}

func (s *Shell) setEcho(stdin, stdout bool, from [2]int64) {
	s.mu.Lock()
	if stdout && !s.showStdout {
		s.events.post(event{kind: echoStartEvent, from: from, to: s.lengths()})
	}
	s.showStdin, s.showStdout = stdin, stdout
	s.mu.Unlock()
	s.events.flush()
}

// postOutput has new output echoed, if that is on. The caller holds s.mu.
func (s *Shell) postOutput() {
	if s.showStdout {
		s.events.post(event{kind: outputEvent, to: s.lengths()})
	}
}

func (s *Shell) lengths() [2]int64 { return [2]int64{s.logs[Stdout].Len(), s.logs[Stderr].Len()} }

// echoOutput logs the output before these offsets that has not been echoed yet.
func (s *Shell) echoOutput(to [2]int64) {
	for stream, source := range s.sources(s.echoed) {
		for more := true; more && source.Offset < to[stream]; {
			backlog := to[stream] - source.Offset
			piece := source.Read(output.View{Max: int(min(backlog, maxEcho)), Cut: backlog > maxEchoBacklog})
			if piece.More && len(piece.Text) == 0 { // The next character is longer as text than the backlog.
				piece = source.Read(output.View{Max: utf8.UTFMax})
			}
			if source.Offset, more = piece.Next, piece.More && piece.Next > source.Offset; len(piece.Text) > 0 {
				s.logEcho(source.Name, piece.Text)
			}
		}
		s.echoed[stream] = source.Offset
	}
}

// logEcho escapes control characters itself, since not every slog.Handler does.
func (s *Shell) logEcho(stream string, p []byte) {
	text := strings.TrimSuffix(string(p), "\n")
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		quoted := strconv.Quote(text)
		text = quoted[1 : len(quoted)-1]
	}
	s.tracker.opts.Logger.Info(stream, "client", s.tracker.owner, "shellId", s.id, "text", text)
}
