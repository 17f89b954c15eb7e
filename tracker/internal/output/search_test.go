package output

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func search(t interface{ Fatal(...any) }, l *Log, pattern string, around, most int) *Search {
	s := NewSearch(regexp.MustCompile("(?m)"+pattern), around, most)
	if err := s.Scan(context.Background(), Source{"stdout", l, 0}); err != nil {
		t.Fatal(err)
	}
	return s
}

func numbered(n int) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, "line %d\n", i)
	}
	return b.String()
}

func TestSearchAgreesWithMatchingEachCleanedLine(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{"ab", "c", "é", "\n", "\n", "\r\n", "\r", "\x1b[1m", "\x00", strings.Repeat("z", 900) + "\n"}))
		raw := strings.Repeat(strings.Join(parts.Draw(t, "parts"), "")+"\n", rapid.SampledFrom([]int{1, 60}).Draw(t, "times"))
		pattern := rapid.SampledFrom([]string{"abc", "^ab", "c$", "^$", "ab|é", "(?i)AB", `c\x{FFFD}`, "a.+c", "c\na"}).Draw(t, "pattern")
		l := NewLog(1<<30, NewSpool(dir))
		defer l.Shrink(0)
		l.Append([]byte(raw))

		var want []Match
		re, offset := regexp.MustCompile(pattern), int64(0)
		for i, line := range slices.Collect(strings.Lines(raw)) {
			c := newCleaner(Text, 0)
			c.feed([]byte(line), true)
			if text := strings.TrimSuffix(string(c.text), "\n"); re.MatchString(text) {
				want = append(want, Match{int64(i + 1), offset, text})
			}
			offset += int64(len(line))
		}
		if got := search(t, l, pattern, 0, 1<<30); got.Count != len(want) || !slices.Equal(got.Matches, want) {
			t.Fatalf("got %d: %.300v\nwant %d: %.300v", got.Count, got.Matches, len(want), want)
		}
	})
}

func TestSearchNumbersLinesBeyondTheGap(t *testing.T) {
	raw := numbered(100_000)
	l := logOf(t, 300_000)
	for chunk := range slices.Chunk([]byte(raw), 5000) {
		l.Append(chunk)
	}
	got := search(t, l, "^line (1|50000|99999)$", 2, 1000)
	want := []Match{
		{1, 0, "line 1\nline 2\nline 3"},
		{99999, int64(strings.Index(raw, "line 99999")), "line 99997\nline 99998\nline 99999\nline 100000"},
	}
	if !slices.Equal(got.Matches, want) {
		t.Errorf("got %+v", got.Matches)
	}
}

func TestSearchCountsAllAndKeepsWhatFits(t *testing.T) {
	l := logOf(t, 1<<20, numbered(1000))
	if got := search(t, l, "line", 0, 200); got.Count != 1000 || len(got.Matches) == 0 || len(got.Matches) > 20 {
		t.Errorf("counted %d, kept %d", got.Count, len(got.Matches))
	}
	if got := search(t, l, "line 500$", 1<<40, 64); len(got.Matches) != 1 || !strings.Contains(got.Matches[0].Text, "499\nline 500\nline 501") {
		t.Errorf("with too much context, got %+v", got.Matches)
	}
}

func TestSearchInAnOverlongLine(t *testing.T) {
	raw := strings.Repeat("x", chunkSize-3) + "NEEDLE" + strings.Repeat("x", 3*chunkSize) + "NEEDLE" + "\nend"
	l := logOf(t, 1<<20, raw)
	for pattern, count := range map[string]int{"NEEDLE": 1, "NE+DLE": 1, "x$": 0, "^x+NEEDLE$": 0, "^end": 1} {
		got := search(t, l, pattern, 0, 1000)
		if got.Count != count {
			t.Errorf("%s: counted %d", pattern, got.Count)
		}
		for _, m := range got.Matches {
			if !strings.HasPrefix(raw[m.Offset:], m.Text) || !regexp.MustCompile(pattern).MatchString(m.Text) {
				t.Errorf("%s: got %+v", pattern, m)
			}
		}
	}
}

func TestWatch(t *testing.T) {
	flood := numbered(200_000)
	for _, c := range []struct {
		pattern, read string
		writes        []string // the match comes with the last, unless that is empty
	}{
		{"^ready", "", []string{"not ready\nrea", "dy"}},
		{"^ready$", "rea", []string{"dy\r\n"}},
		{"^dy", "rea", []string{"dy\n", ""}},
		{">>> ", ">>> ", []string{"1\n", ">>> "}},
		{"ok", "ok", []string{" so far", ", ok"}},
		{"up é", "", []string{"\x1b[32mup\x1b[", "0m \xc3", "\xa9"}},
		{`a\nb`, "", []string{"a\n", "b"}},
		{"^100%", "", []string{"99%\r", "100%"}},
		{"(?i)DONE|failed", "", []string{flood, "done\n" + flood}},
		{"^x{5}y", "", []string{"a" + strings.Repeat("x", 1<<20), "y", ""}},
	} {
		l := logOf(t, 64<<20, c.read)
		w := NewWatch(l, l.Len(), regexp.MustCompile("(?m)"+c.pattern))
		for i, write := range c.writes {
			l.Append([]byte(write))
			matched, behind := w.Advance()
			for behind && !matched {
				matched, behind = w.Advance()
			}
			if want := i == len(c.writes)-1 && write != ""; matched != want || !matched && len(w.window.text) > 2*watchReach {
				t.Errorf("%s after %.20q: matched is %v, holding %d bytes", c.pattern, write, matched, len(w.window.text))
			}
		}
	}
}

func TestWatchStepsOverTheGap(t *testing.T) {
	l := logOf(t, 80, "123456789é", numbered(1000), "done\n")
	if matched, _ := NewWatch(l, 0, regexp.MustCompile("(?m)^done")).Advance(); !matched {
		t.Error("no match")
	}
}
