package output

import (
	"bytes"
	"encoding/base64"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func logOf(t testing.TB, limit int64, writes ...string) *Log {
	l := NewLog(limit, NewSpool(t.TempDir()))
	t.Cleanup(func() { l.Shrink(0) })
	for _, w := range writes {
		l.Append([]byte(w))
	}
	return l
}

func sourceAt(l *Log, offset int64) Source { return Source{Name: "stdout", Log: l, Offset: offset} }

func all(l *Log) Part { return sourceAt(l, 0).Rest() }

var markerLine = regexp.MustCompile(`\n?\[\.\.\. \d+ bytes omitted; [^\n]* \.\.\.\]\n`)

// For any writes, reads and limits, returned plus omitted is exactly what was written.
func TestEveryByteIsReturnedOrOmitted(t *testing.T) {
	good := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]int64{1, 9, 100, 5000, 300_000, 1 << 30}).Draw(t, "limit")
		dir := rapid.SampledFrom([]string{good, filepath.Join(good, "gone")}).Draw(t, "dir")
		l := NewLog(limit, NewSpool(dir))
		defer l.Shrink(0)
		var written []byte
		var place int64

		read := func(t *rapid.T) {
			view := View{
				Format: rapid.SampledFrom([]Format{Text, Raw, Exact, Base64}).Draw(t, "format"),
				Max:    rapid.SampledFrom([]int{0, 5, 64, 200, 16384, 1 << 20}).Draw(t, "max"),
				Cut:    rapid.Bool().Draw(t, "cut"),
			}
			if place < int64(len(written)) && !utf8.RuneStart(written[place]) {
				view.Format = Exact // An exact read left off inside a character.
			}
			piece := sourceAt(l, place).Read(view)
			if len(piece.Text) > view.Max || view.Format == Text && !utf8.Valid(piece.Text) {
				t.Fatalf("got %d bytes, valid: %v", len(piece.Text), utf8.Valid(piece.Text))
			}
			got := piece.Text
			if view.Format == Base64 {
				got, _ = base64.StdEncoding.AppendDecode(nil, got)
			}
			head, tail := written[place:piece.Next], []byte(nil)
			if skipped := piece.Omitted; skipped.Bytes > 0 {
				head, tail = written[place:skipped.Offset], written[skipped.Offset+skipped.Bytes:piece.Next]
				if from, to := l.gap(); !view.Cut && (skipped.Offset < from-3 || skipped.Offset+skipped.Bytes > to+3) {
					t.Fatalf("omitted %v, but only %d to %d is lost", skipped, from, to)
				}
			}
			between, hasHead := bytes.CutPrefix(got, head)
			between, hasTail := bytes.CutSuffix(between, tail)
			if !hasHead || !hasTail || len(markerLine.ReplaceAll(between, nil)) > 0 || len(between) > 0 && piece.Omitted.Bytes == 0 {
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
				from, to := l.gap()
				if kept := l.Bytes(); int64(len(kept)) > limit || !bytes.Equal(kept, append(written[:from:from], written[to:]...)) {
					t.Fatalf("retains the wrong %d bytes under a limit of %d", len(kept), limit)
				}
				if got, want := l.linesBefore(to), bytes.Count(written[:to], newline); got != int64(want) {
					t.Fatalf("%d lines before the ring, want %d", got, want)
				}
			},
		})
	})
}

func TestKeepsTheFirstEighthAndTheNewestRest(t *testing.T) {
	l := logOf(t, 16, "abcdefghijklm", "nopqrstuvwxyz")
	if got := string(l.Bytes()); got != "abmnopqrstuvwxyz" {
		t.Errorf("retains %q", got)
	}
}

func TestLeavesNoNamedFile(t *testing.T) {
	dir := t.TempDir()
	l := NewLog(1<<20, NewSpool(dir))
	defer l.Shrink(0)
	l.Append(make([]byte, 2*inMemory))
	if names, _ := os.ReadDir(dir); l.store.spool.file == nil || len(names) > 0 {
		t.Errorf("file %v, names %v", l.store.spool.file, names)
	}
}

func TestAFileThatFailsLaterLosesOnlyTheMiddle(t *testing.T) {
	l := logOf(t, 64<<20, "FIRST\n", strings.Repeat("x\n", 1<<20), "BEFORE\n")
	readOnly, err := os.Open("/dev/fd/" + strconv.Itoa(int(l.store.spool.file.Fd())))
	if err != nil {
		t.Fatal(err)
	}
	defer l.store.spool.file.Close()
	l.store.spool.file = readOnly
	l.Append([]byte("LAST\n"))

	text := string(sourceAt(l, 0).Read(View{Max: 300, Cut: true}).Text)
	if !strings.HasPrefix(text, "FIRST\n") || !strings.HasSuffix(text, "x\nBEFORE\nLAST\n") || !strings.Contains(text, "temporary folder") || l.Err() == nil {
		t.Errorf("got %q, %v", text, l.Err())
	}
}

func TestEachStreamGetsHalfPlusWhatTheOtherLeaves(t *testing.T) {
	for _, c := range []struct{ out, err, wantOut, wantErr int }{
		{1000, 1000, 50, 50}, {1000, 10, 90, 10}, {0, 1000, 0, 100}, {30, 70, 30, 70},
	} {
		sources := [2]Part{all(logOf(t, 1<<20, strings.Repeat("o", c.out))), all(logOf(t, 1<<20, strings.Repeat("e", c.err)))}
		if got := ReadBoth(sources, View{Max: 100}); len(got[0].Text) != c.wantOut || len(got[1].Text) != c.wantErr {
			t.Errorf("%+v: got %d and %d", c, len(got[0].Text), len(got[1].Text))
		}
	}
	// The longer stream may be the one that cleans to less.
	frames := all(logOf(t, 1<<20, strings.Repeat("\rframe", 1000)))
	if got := ReadBoth([2]Part{frames, all(logOf(t, 1<<20, strings.Repeat("e", 90)))}, View{Max: 100}); len(got[1].Text) != 90 {
		t.Errorf("got %q and %q", got[0].Text, got[1].Text)
	}
}

func TestNegativeOffsetCountsFromTheEnd(t *testing.T) {
	l := logOf(t, 100, "abcédef")
	for offset, want := range map[int64]string{-3: "def", -4: "def", -5: "édef", -99: "abcédef", 99: ""} {
		if got := sourceAt(l, offset).Read(View{Max: 64}); string(got.Text) != want || got.Next != 8 {
			t.Errorf("offset %d: got %q, next %d", offset, got.Text, got.Next)
		}
	}
}
