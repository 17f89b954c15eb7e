package tracker

import (
	"strconv"
	"strings"
	"unicode"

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
		s.setEcho(start.ShowStdin, start.ShowStdout, [2]int64{s.logs[Stdout].Len(), s.logs[Stderr].Len()})
	}
}

func (s *Shell) setEcho(stdin, stdout bool, from [2]int64) {
	s.mu.Lock()
	if stdout && !s.showStdout {
		s.events.post(event{kind: echoStartEvent, from: from})
	}
	s.showStdin, s.showStdout = stdin, stdout
	s.mu.Unlock()
	s.events.flush()
}

// postOutput has new output echoed, if that is on. The caller holds s.mu.
func (s *Shell) postOutput() {
	if s.showStdout {
		s.events.post(event{kind: outputEvent})
	}
}

// echoOutput logs the output that has not been echoed yet.
func (s *Shell) echoOutput() {
	for stream, source := range s.sources(s.echoed) {
		for end, more := source.Log.Len(), true; more && source.Offset < end; {
			piece := source.Read(output.View{Max: maxEcho, Cut: end-source.Offset > maxEchoBacklog})
			if source.Offset, more = piece.Next, piece.More; len(piece.Text) > 0 {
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
