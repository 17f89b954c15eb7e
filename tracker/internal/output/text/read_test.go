package text_test

import (
	"bytes"
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

func gap(l *output.Log) (from, to int64) {
	l.Peek(output.NoEnd, func(s *output.Snapshot) { from, to = s.Gap() })
	return from, to
}

// For any writes, reads and limits, returned plus omitted is exactly what was written.
func TestEveryByteIsReturnedOrOmitted(t *testing.T) {
	good := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]int64{1, 9, 100, 5000, 300_000, 1 << 30}).Draw(t, "limit")
		dir := rapid.SampledFrom([]string{good, filepath.Join(good, "gone")}).Draw(t, "dir")
		l := output.NewLog(limit, output.NewSpool(dir))
		defer l.Shrink(0)
		var written []byte
		var place int64

		read := func(t *rapid.T) {
			view := text.View{
				Format: rapid.SampledFrom([]text.Format{text.Text, text.Raw, text.Exact, text.Base64}).Draw(t, "format"),
				Max:    rapid.SampledFrom([]int{0, 5, 64, 200, 16384, 1 << 20}).Draw(t, "max"),
				Cut:    rapid.Bool().Draw(t, "cut"),
			}
			if place < int64(len(written)) && !utf8.RuneStart(written[place]) {
				view.Format = text.Exact // An exact read left off inside a character.
			}
			piece := outputtest.SourceAt(l, place).Read(view)
			if len(piece.Text) > view.Max || view.Format == text.Text && !utf8.Valid(piece.Text) {
				t.Fatalf("got %d bytes, valid: %v", len(piece.Text), utf8.Valid(piece.Text))
			}
			got := piece.Text
			if view.Format == text.Base64 {
				got, _ = base64.StdEncoding.AppendDecode(nil, got)
			}
			head, tail := written[place:piece.Next], []byte(nil)
			if skipped := piece.Omitted; skipped.Bytes > 0 {
				head = written[place:skipped.Offset]
				tail = written[skipped.Offset+skipped.Bytes : piece.Next]
				if from, to := gap(l); !view.Cut && (skipped.Offset < from-3 || skipped.Offset+skipped.Bytes > to+3) {
					t.Fatalf("omitted %v, but only %d to %d is lost", skipped, from, to)
				}
			}
			between, hasHead := bytes.CutPrefix(got, head)
			between, hasTail := bytes.CutSuffix(between, tail)
			if !hasHead || !hasTail || len(outputtest.MarkerLine().ReplaceAll(between, nil)) > 0 || len(between) > 0 && piece.Omitted.Bytes == 0 {
				t.Fatalf("from %d to %d, omitting %v, got %.200q", place, piece.Next, piece.Omitted, got)
			}
			place = piece.Next
			if piece.More == (place == int64(len(written))) || piece.Binary {
				t.Fatalf("at %d of %d, more is %v and binary %v", place, len(written), piece.More, piece.Binary)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				unit := rapid.StringMatching(`[a-zé😀\n]{1,12}`).Draw(t, "unit")
				p := bytes.Repeat([]byte(unit), rapid.SampledFrom([]int{1, 30, 7000}).Draw(t, "times"))
				l.Append(p)
				written = append(written, p...)
			},
			"read": read,
			"shrink": func(t *rapid.T) {
				if rapid.IntRange(0, 5).Draw(t, "rarely") == 5 {
					limit = l.Retained() / 2
					l.Shrink(limit)
				}
			},
			"": func(t *rapid.T) {
				from, to := gap(l)
				if kept := l.Bytes(); int64(len(kept)) > limit || !bytes.Equal(kept, append(written[:from:from], written[to:]...)) {
					t.Fatalf("retains the wrong %d bytes under a limit of %d", len(kept), limit)
				}
				l.Peek(output.NoEnd, func(s *output.Snapshot) {
					if got, want := s.LineNumber(to), 1+bytes.Count(written[:to], []byte("\n")); got != int64(want) {
						t.Fatalf("the ring begins in line %d, want %d", got, want)
					}
				})
			},
		})
	})
}

func TestEachStreamGetsHalfPlusWhatTheOtherLeaves(t *testing.T) {
	for _, c := range []struct{ out, err, wantOut, wantErr int }{
		{1000, 1000, 50, 50}, {1000, 10, 90, 10}, {0, 1000, 0, 100}, {30, 70, 30, 70},
	} {
		sources := [2]text.Part{outputtest.All(outputtest.LogOf(t, 1<<20, strings.Repeat("o", c.out))), outputtest.All(outputtest.LogOf(t, 1<<20, strings.Repeat("e", c.err)))}
		if got := text.ReadBoth(sources, text.View{Max: 100}); len(got[0].Text) != c.wantOut || len(got[1].Text) != c.wantErr {
			t.Errorf("%+v: got %d and %d", c, len(got[0].Text), len(got[1].Text))
		}
	}
	// The longer stream may be the one that cleans to less.
	frames := outputtest.All(outputtest.LogOf(t, 1<<20, strings.Repeat("\rframe", 1000)))
	if got := text.ReadBoth([2]text.Part{frames, outputtest.All(outputtest.LogOf(t, 1<<20, strings.Repeat("e", 90)))}, text.View{Max: 100}); len(got[1].Text) != 90 {
		t.Errorf("got %q and %q", got[0].Text, got[1].Text)
	}
}

func TestNegativeOffsetCountsFromTheEnd(t *testing.T) {
	l := outputtest.LogOf(t, 100, "abcédef")
	for offset, want := range map[int64]string{-3: "def", -4: "def", -5: "édef", -99: "abcédef", 99: ""} {
		if got := outputtest.SourceAt(l, offset).Read(text.View{Max: 64}); string(got.Text) != want || got.Next != 8 {
			t.Errorf("offset %d: got %q, next %d", offset, got.Text, got.Next)
		}
	}
}

func TestTailShowsNothingOfAnEscapeString(t *testing.T) {
	l := outputtest.LogOf(t, 64<<20, outputtest.Numbered(100), "\x1bPq", strings.Repeat("~", 2*text.TailReach), "\x1b\\END\n")
	if cleaned := outputtest.All(l).Read(text.View{Max: 200, Cut: true}).Text; bytes.Contains(cleaned, []byte("~")) || !bytes.HasSuffix(cleaned, []byte("END\n")) {
		t.Errorf("got %q", cleaned)
	}
}
