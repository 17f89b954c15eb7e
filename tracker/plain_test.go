package tracker_test

import (
	"bytes"
	"io"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// printed is a process that has written its output and exited, so that no other process is measured.
type printed struct{ output io.Reader }

func (p printed) Streams() (io.WriteCloser, io.Reader, io.Reader) { return nil, p.output, nil }
func (printed) Signal(syscall.Signal) error                       { return nil }
func (printed) Wait() (tracker.Exit, error)                       { return tracker.Exit{}, nil }

// BenchmarkPlainOutput measures output that redraws nothing, which must not pay for what does.
func BenchmarkPlainOutput(b *testing.B) {
	absent := regexp.MustCompile("(?m)panic: .*")
	uses := map[string]func(*testing.B, *tracker.Shell){
		"store": func(*testing.B, *tracker.Shell) {},
		"read": func(b *testing.B, s *tracker.Shell) {
			for r, more := s.NewReader(), true; more; {
				out, err := r.Read(tracker.View{})
				check.Must(b, err)
				more = out.More
			}
		},
		"cut": func(b *testing.B, s *tracker.Shell) {
			for range 100 {
				_, err := s.NewReader().Read(tracker.View{Cut: true})
				check.Must(b, err)
			}
		},
		"waitFor": func(b *testing.B, s *tracker.Shell) {
			_, err := s.NewReader().Wait(b.Context(), tracker.Until{Pattern: absent, Timeout: time.Hour})
			check.Must(b, err)
		},
		"search": func(b *testing.B, s *tracker.Shell) {
			check.Equal(b, "found", s.Find(b.Context(), tracker.Query{Pattern: absent}), tracker.Found{})
		},
	}
	for kind, line := range map[string]string{
		"pipe":     "ok  \texample.com/project/internal/store\t0.412s coverage: 81.2% of statements\n",
		"terminal": "ok  \texample.com/project/internal/store\t0.412s coverage: 81.2% of statements\r\n",
		"coloured": "\x1b[32mok\x1b[0m  \texample.com/project/internal/store\t0.412s coverage: 81.2% of statements\r\n",
	} {
		output := bytes.Repeat([]byte(line), 4<<20/len(line))
		for name, use := range uses {
			b.Run(kind+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(output)))
				for b.Loop() {
					t := tracker.New("benchmark", tracker.Options{NoSupervisor: true})
					s, err := t.Register(tracker.Command{Line: "print", TTY: kind != "pipe"}, printed{bytes.NewReader(output)})
					check.Must(b, err)
					<-s.Done()
					use(b, s)
					check.Must(b, t.Close())
				}
			})
		}
	}
}
