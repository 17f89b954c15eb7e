package search

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// redrawnLog draws output in which blocks of lines are redrawn, between plain lines. Each word in it is different.
func redrawnLog(t *rapid.T) string {
	var b strings.Builder
	words := 0
	word := func() string { words++; return fmt.Sprintf("w%d.", words) }
	for range rapid.IntRange(1, 5).Draw(t, "parts") {
		height := rapid.SampledFrom([]int{1, 3, 150}).Draw(t, "height")
		for range height + rapid.SampledFrom([]int{0, 2, 9000}).Draw(t, "plain") {
			b.WriteString(word() + " is a plain line\n")
		}
		stride := rapid.IntRange(1, 7).Draw(t, "stride")
		form := rapid.SampledFrom([]string{"\x1b[%dA\x1b[2K%s\r\x1b[%dB", "\x1b[%dF\x1b[K%s\x1b[%dE"}).Draw(t, "form")
		for i := range rapid.SampledFrom([]int{0, 5, 7000}).Draw(t, "frames") {
			up := 1 + i*stride%height
			fmt.Fprintf(&b, form, up, word(), up)
		}
		b.WriteString(rapid.SampledFrom([]string{"", "\x1b[2J", "x\b", "\x1b[A\x1b[J"}).Draw(t, "end") + word() + "\n")
	}
	return b.String()
}

func TestSearchAndPagesAgreeWithText(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		if rapid.IntRange(0, 3).Draw(t, "rarely") != 1 {
			return
		}
		raw := redrawnLog(t)
		l := output.NewLog(1<<30, output.NewSpool(dir))
		defer l.Shrink(0)
		l.Append([]byte(raw))
		cleaned := outputtest.TextOf(outputtest.SourceAt(l, 0))

		var got, want []string
		for line := range strings.Lines(cleaned) {
			if strings.Contains(line, "7.") {
				want = append(want, strings.TrimSuffix(line, "\n"))
			}
		}
		found := search(l, `7\.`, 0, 1<<30)
		for i, m := range found.Matches {
			got = append(got, m.Text)
			if i%50 == 0 && (m.Line != int64(1+strings.Count(raw[:m.Offset], "\n")) || !strings.Contains(raw[m.Offset:], m.Text)) {
				t.Fatalf("%+v is not where it was drawn", m)
			}
		}
		if !slices.Equal(got, want) || found.Count != len(want) {
			t.Fatalf("found %d and counted %d of %d lines", len(got), found.Count, len(want))
		}

		// Whatever a cut leaves out can be read from its range, and pages lose nothing.
		most := rapid.SampledFrom([]int{700, 16384}).Draw(t, "max")
		cut := outputtest.All(l).Read(text.View{Max: most, Cut: true})
		omitted := text.Part{Source: outputtest.SourceAt(l, cut.Omitted.Offset), End: cut.Omitted.Offset + cut.Omitted.Bytes, Final: true}.Read(text.View{Max: 1 << 26})
		var pages []byte
		for s := outputtest.SourceAt(l, 0); s.Offset < l.Len(); {
			page := s.Read(text.View{Max: most})
			if page.Next <= s.Offset || len(page.Text) > most {
				t.Fatalf("a page at %d has %d bytes, and ends at %d", s.Offset, len(page.Text), page.Next)
			}
			pages = append(pages, page.Text...)
			s.Offset = page.Next
		}
		head, tail, _ := strings.Cut(outputtest.MarkerLine().ReplaceAllString(string(cut.Text), "\n\x00"), "\x00")
		for name, shown := range map[string]string{"pages": string(pages), "cut": head + string(omitted.Text) + tail} {
			has := map[string]bool{}
			for word := range strings.SplitSeq(squeeze(shown), "w") {
				number, _, _ := strings.Cut(word, ".")
				has["w"+number+"."] = true
			}
			for word := range strings.FieldsSeq(cleaned) {
				if word[0] == 'w' && !has[word] {
					t.Fatalf("%s lost %s", name, word)
				}
			}
		}
	})
}

func TestWatchSeesFramesThatWereErased(t *testing.T) {
	for _, c := range []struct {
		pattern, read, raw string
		want               bool
	}{
		{"^50%$", "", "49%\r50%\r51%\n", true},
		{`50%\n`, "", "50%\r51%\n", false},
		{"at 20%", "", "at 19%\b\b\b20%\b\b\b21%\n", true},
		{"29%", "", "at 19%\b\b\b20%\b\b\b21%\n", false},
		{`a 1\nb 1`, "", "a 0\nb 0\n\x1b[2Aa 1\nb 1\n\x1b[A\x1b[2K\x1b[A\x1b[2K", true},
		{"^a: done", "a: wait\nb: wait\n", "\x1b[2A\x1b[4Gdone\x1b[2E", true},
		{"b: wait", "a: wait\nb: wait\n", "\x1b[2A\x1b[4Gdone\x1b[2E", false},
		{"50%", "50%", "\r51%", false},
		{"50%$", "", strings.Repeat("x", output.ChunkSize-4) + "\r50%\r51%", true},
		{"gone", "", outputtest.Numbered(30_000) + "gone\n\x1b[A\x1b[2K" + outputtest.Numbered(30_000), true},
	} {
		for _, step := range []int{1 + len(c.raw)/50, len(c.raw)} {
			if step == 1 && c.pattern == "29%" {
				continue // That does stand for a moment.
			}
			l := outputtest.LogOf(t, 1<<20, c.read)
			w, matched := watchFrom(l, l.Len(), compile(c.pattern), never), false
			for write := range slices.Chunk([]byte(c.raw), step) {
				l.Append(write)
				matched = matched || catchUp(w)
			}
			check.Equal(t, fmt.Sprintf("%s in steps of %d", c.pattern, step), matched, c.want)
		}
	}
}

func FuzzRedrawer(f *testing.F) {
	for _, c := range outputtest.Redrawings {
		f.Add([]byte(c.Raw[max(0, len(c.Raw)-600):]), uint8(c.Cols), uint8(0))
	}
	for _, unit := range outputtest.Hostile {
		f.Add([]byte(unit+unit), uint8(5), uint8(2))
	}
	f.Fuzz(func(t *testing.T, raw []byte, cols, step uint8) {
		l := output.NewLog(needsNoFile, nil)
		raw = raw[:min(len(raw), 2000)]
		s := outputtest.OnTerminal(l, 4, int(cols))
		w := NewWatch([]text.Part{s.Rest()}, compile(`\bnever\n`), never)
		w.Ignore(Echo{Log: l, Input: "ab\rc", Terminal: step%2 == 0, Early: true})
		whole, split := text.NewRedrawer(0, s.Sizes()), text.NewRedrawer(0, s.Sizes())
		whole.Feed(raw, true)
		for write := range slices.Chunk(raw, int(step)+1) {
			l.Append(write)
			catchUp(w)
			split.Feed(raw[split.Next:l.Len()], false)
		}
		l.End()
		split.Feed(raw[split.Next:], true)
		if !bytes.Equal(whole.Text, split.Text) {
			t.Fatalf("whole %q, split %q", whole.Text, split.Text)
		}
		if !utf8.Valid(whole.Text) || bytes.ContainsAny(whole.Text, "\x1b\r\b\x00") {
			t.Fatalf("not clean: %q", whole.Text)
		}
		found := New(compile("^"), int(step%3), 1<<20, never)
		found.Scan(s)
		if found.Count != len(slices.Collect(bytes.Lines(whole.Text))) {
			t.Fatalf("search counts %d lines in %q", found.Count, whole.Text)
		}
		most := 4 + int(step)
		if cut := s.Read(text.View{Max: most, Cut: true}); len(cut.Text) > most || cut.Next != l.Len() || cut.Omitted.Bytes < 0 {
			t.Fatalf("cut: %+v", cut)
		}
		for s.Offset < l.Len() {
			page := s.Read(text.View{Max: most})
			if page.Next <= s.Offset || len(page.Text) > most || !utf8.Valid(page.Text) {
				t.Fatalf("page at %d: %q, next %d", s.Offset, page.Text, page.Next)
			}
			s.Offset = page.Next
		}
	})
}

func BenchmarkRedrawn(b *testing.B) {
	for i, unit := range append([]string{"\x1b[2A\x1b[2Kweb 1234 of the project\r\n\x1b[2Kdb 1234\r\n", "\rdownloading 45%"}, outputtest.Hostile...) {
		l := outputtest.LogOf(b, 64<<20, strings.Repeat(unit, 4e6/len(unit)))
		for name, pass := range map[string]func(){
			"read":   func() { outputtest.All(l).Read(text.View{Max: 1 << 14, Cut: true}) },
			"search": func() { search(l, "FAILED", 0, 1<<14) },
			"watch":  func() { catchUp(watchFrom(l, 0, compile("FAILED"), never)) },
		} {
			b.Run(fmt.Sprint(name, i), func(b *testing.B) {
				b.SetBytes(l.Len())
				for b.Loop() {
					pass()
				}
			})
		}
	}
}
