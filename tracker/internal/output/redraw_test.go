package output

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// onTerminal returns the start of a log that is written to a terminal, or to a pipe if cols is zero.
func onTerminal(l *Log, rows, cols int) Source {
	s := sourceAt(l, 0)
	if cols > 0 {
		s.Screen = NewScreen(l, rows, cols)
	}
	return s
}

func textOf(s Source) string { return string(s.Read(View{Max: 1 << 26}).Text) }

var redrawings = []struct {
	name, raw, text string
	cols            int
}{
	{name: "spinner", raw: "fetch  \b|\b/\b-\bdone\n", text: "fetch done\n"},
	{name: "rubbed out", raw: "abc\b \b\b \b\n", text: "a\n"},
	{name: "overstrike", raw: "N\bN_\bx\n", text: "Nx\n"},
	{name: "backspace at the left edge", raw: "a\n\b\bb\n", text: "a\nb\n"},
	{name: "block", raw: "a 0\nb 0\n\x1b[2A\x1b[2Ka 1\n\x1b[2Kb 1\n", text: "a 1\nb 1\n"},
	{name: "one row of a block", raw: "a: wait\nb: wait\n\x1b[2A\x1b[4Gok\x1b[K\x1b[2Eend", text: "a: ok\nb: wait\nend"},
	{name: "block that shrinks", raw: "k\na\nb\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gc\n", text: "k\nc\n"},
	{name: "erased below", raw: "k\na\nb\n\x1b[2F\x1b[Jc\n", text: "k\nc\n"},
	{name: "erased at the end", raw: "k\n50%\r\x1b[K", text: "k\n"},
	{name: "erased to the cursor", raw: "abcd\x1b[2G\x1b[1K\n", text: "  cd\n"},
	{name: "CR then a move", raw: "abcd\r\x1b[2CX\n", text: "abXd\n"},
	{name: "CR in an earlier row", raw: "long one\nb\n\x1b[2A\rx\n\n", text: "x\nb\n"},
	{name: "insert and delete", raw: "acxd\x1b[3D\x1b[@b\x1b[C\x1b[P\n", text: "abcd\n"},
	{name: "rows inserted and deleted", raw: "a\nx\nc\n\x1b[2A\x1b[M\x1b[Lb\n\n", text: "a\nb\nc\n"},
	{name: "saved cursor", raw: "k\n\x1b7a 1\nb 1\n\x1b8\x1b[Ja 2\n\x1b[sb 2\x1b[ub 3\n", text: "k\na 2\nb 3\n"},
	{name: "restored but never saved", raw: "k\x1b8a\x1b8b\n", text: "k\nb\n"},
	{name: "cleared", raw: "a\n\x1b[H\x1b[2J\x1b[3Jb\n\x1bcc\x1b[1;1H\x1b[0Jd\n\x1b[9Ae\n", text: "a\nb\nc\ne\n"},
	{name: "alternate screen", raw: "a\r\n\x1b[?1049h\x1b[Hb\x1b[Hc\x1b[?1049ld\r\n", text: "a\nc\nd\n", cols: 10},
	{name: "home", raw: "\x1b[2Ja 1\r\nb 1\x1b[Ha 2\x1b[2;3H2\r\n", text: "a 2\nb 2\n", cols: 10},
	{name: "home after scrolling", raw: "1\r\n2\r\n3\r\n4\r\n5\r\n6\x1b[Hx\x1b[9B\r\n", text: "1\n2\nx\n4\n5\n6\n", cols: 10},
	{name: "status line", raw: "\x1b7\x1b[0;3r\x1b8a\r\n\x1b7\x1b[4;0f10%\x1b8b\r\nc\r\nd\r\n\x1b7\x1b[0;4r\x1b8\x1b[J", text: "a\nb\nc\nd\n", cols: 10},
	{name: "wide", raw: "日本語\b\b\b\bx\n", text: "日x 語\n"},
	{name: "combining", raw: "e\u0301a\bb\n", text: "e\u0301b\n"},
	{name: "tab", raw: "a\tb\bc\n", text: "a\tc\n"},
	{name: "invalid", raw: "\xff\x00a\bb\n", text: "\uFFFD\uFFFDb\n"},
	{name: "wrapped", raw: "k\r\n0123456789abc\r\n\x1b[2A\x1b[Jx\r\n", text: "k\nx\n", cols: 10},
	{name: "wrapped and kept", raw: "0123456789abc\bX\r\n", text: "0123456789abX\n", cols: 10},
	{name: "wrapping turned off", raw: "k\r\n\x1b[?7l0123456789abc\r\n\x1b[A\x1b[Kx\r\n", text: "k\nx\n", cols: 10},
	{name: "a wrap that readline forces", raw: "0123456789 \rabc\r\n", text: "0123456789abc\n", cols: 10},
	{name: "progress that is too wide", raw: "0123456789abc 1%\r0123456789abc 2%\r\x1b[Kok\r\n", text: "ok\n", cols: 10},
	{name: "a prompt above blank rows", raw: ">\r\n\r\n\r\n\x1b[3A\x1b[2C", text: "> ", cols: 10},
	{name: "keyboard modes are no restore", raw: "a\x1b[>1u\x1b[?ub\x1b[<u\n", text: "ab\n"},
	{name: "200 lines up", raw: "a\nb\n" + strings.Repeat("-\n", 199) + "\x1b[999Ax\n", text: "a\nx\n" + strings.Repeat("-\n", 199)},
	{name: "the end of a long line", raw: strings.Repeat("-", 70_000) + "a\bb\n", text: strings.Repeat("-", 70_000) + "b\n"},
	{name: "CR after a long line", raw: strings.Repeat("-", 70_000) + "a\bb\rc\n", text: "c\n"},
}

func TestTextShowsWhatWasLeftStanding(t *testing.T) {
	for _, c := range redrawings {
		check.Equal(t, c.name, textOf(onTerminal(logOf(t, 1<<20, c.raw), 4, c.cols)), c.text)
	}
}

func TestAReadTakesNothingBack(t *testing.T) {
	for _, c := range []struct{ name, read, raw, text string }{
		{"backspace", "abc", "\b\bX\r\n", "X\n"},
		{"rows", "a 0\r\nb 0\r\nc 0\r\n", "\x1b[3Aa 1\r\n\r\nc 1\r\n\x1b[Ac 2\r\n", "a 1\nc 2\n"},
		{"erased rows", "a\r\nb\r\nc\r\n", "\x1b[A\x1b[2K\x1b[A\x1b[2K\x1b[A\x1b[2Kx\r\n\r\ny\r\n", "x\n\ny\n"},
		{"columns", ">>> ", "ab\x1b[5GX\x1b[7Gc\r\n", "Xbc\n"},
		{"wrapping", "01234567", "89 \rab\r\n", "89ab\n"},
		{"a screen whose top is unknown", "a\r\n", "b\r\n\x1b[Hc\x1b[Hd\r\n", "b\nd\n"},
	} {
		s := onTerminal(logOf(t, 1<<20, c.read, c.raw), 4, 10)
		s.Offset = int64(len(c.read))
		check.Equal(t, c.name, textOf(s), c.text)
	}
}

// On a terminal that is tall enough for all of it, text has what the emulator shows.
func TestTextAgreesWithTheEmulator(t *testing.T) {
	const rows, cols = 60, 12
	moves := []string{
		"\r\n", "\r\n", "\b", "\x1b[A", "\x1b[2A", "\x1b[B", "\x1b[3C", "\x1b[2D", "\x1b[E", "\x1b[F", "\x1b[4G", "\x1b[3;2H", "\x1b[2d", "\r\x1b[C",
		"\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[J", "\x1b[2X", "\x1b[P", "\x1b[2@", "\x1b[L", "\x1b[M", "\x1b8", "\x1b7", "\x1b[1m",
	}
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		// No text ends at the edge, where terminals differ, as each piece is short and followed by a move back.
		piece := rapid.OneOf(rapid.SampledFrom(moves), rapid.SampledFrom([]string{"ab", "c", "d e", "é"}), rapid.Just("\x1b[G0123456789ABCD"))
		raw := "\x1b7"
		for i, p := range rapid.SliceOfN(piece, 0, 40).Draw(t, "pieces") {
			raw += p
			if i%3 == 2 {
				raw += "\x1b[" + fmt.Sprint(1+i%2) + "G"
			}
		}
		l := NewLog(1<<20, NewSpool(dir))
		l.Append([]byte(raw))
		s := onTerminal(l, rows, cols)
		defer s.Screen.Close()
		if got, want := textOf(s), s.Screen.Draw(context.Background()).Text; squeeze(got) != squeeze(want) ||
			!strings.Contains(raw, "0123") && trimLines(got) != trimLines(want) {
			t.Fatalf("%q: text is %q, the screen %q", raw, got, want)
		}
	})
}

func trimLines(text string) (trimmed string) {
	for line := range strings.Lines(text) {
		trimmed += strings.TrimRight(line, " \n") + "\n"
	}
	return strings.TrimRight(trimmed, "\n")
}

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
		l := NewLog(1<<30, NewSpool(dir))
		defer l.Shrink(0)
		l.Append([]byte(raw))
		text := textOf(sourceAt(l, 0))

		var got, want []string
		for line := range strings.Lines(text) {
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
		cut := all(l).Read(View{Max: most, Cut: true})
		omitted := Part{sourceAt(l, cut.Omitted.Offset), cut.Omitted.Offset + cut.Omitted.Bytes, true}.Read(View{Max: 1 << 26})
		var pages []byte
		for s := sourceAt(l, 0); s.Offset < l.Len(); {
			page := s.Read(View{Max: most})
			if page.Next <= s.Offset || len(page.Text) > most {
				t.Fatalf("a page at %d has %d bytes, and ends at %d", s.Offset, len(page.Text), page.Next)
			}
			pages, s.Offset = append(pages, page.Text...), page.Next
		}
		head, tail, _ := strings.Cut(markerLine.ReplaceAllString(string(cut.Text), "\n\x00"), "\x00")
		for name, shown := range map[string]string{"pages": string(pages), "cut": head + string(omitted.Text) + tail} {
			has := map[string]bool{}
			for word := range strings.SplitSeq(squeeze(shown), "w") {
				number, _, _ := strings.Cut(word, ".")
				has["w"+number+"."] = true
			}
			for word := range strings.FieldsSeq(text) {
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
		{"50%$", "", strings.Repeat("x", chunkSize-4) + "\r50%\r51%", true},
		{"gone", "", numbered(30_000) + "gone\n\x1b[A\x1b[2K" + numbered(30_000), true},
	} {
		for _, step := range []int{1 + len(c.raw)/50, len(c.raw)} {
			if step == 1 && c.pattern == "29%" {
				continue // That does stand for a moment.
			}
			l := logOf(t, 1<<20, c.read)
			w, matched := watchFrom(l, l.Len(), compile(c.pattern), never), false
			for write := range slices.Chunk([]byte(c.raw), step) {
				l.Append(write)
				matched = matched || catchUp(w)
			}
			check.Equal(t, fmt.Sprintf("%s in steps of %d", c.pattern, step), matched, c.want)
		}
	}
}

var hostile = []string{
	"\x1b[99999999999Cx\n", "\x1b[9999Cx\x1b[2K\r", "\x1b[9999A\x1b[9999B", "x\x1b[9999;9999Hx\x1bc", "x\x1b[G\x1b[9999@", "x\x1b[9999L\x1b[9999M\n",
	"\x1b[999Ax\x1b[J\x1b[999B\n", "x\b", "\x1b7\x1b[1;2r\x1b8\n\x1bM", strings.Repeat("\n", 202) + "\x1b[200A\x1b[200B", "\tx\x1b[1K",
}

func TestAFewBytesCannotAskForMuchText(t *testing.T) {
	for _, unit := range hostile {
		raw := []byte(strings.Repeat(unit, 300_000/len(unit)))
		c := newRedrawer(0, nil)
		c.feed(raw, true)
		if len(c.text) > maxWork+2*workPerByte*len(raw) || c.canvas != nil && len(c.canvas.rows) > 2*maxRows+1 {
			t.Errorf("%q gave %d bytes", unit, len(c.text))
		}
	}
}

func FuzzRedrawer(f *testing.F) {
	for _, c := range redrawings {
		f.Add([]byte(c.raw[max(0, len(c.raw)-600):]), uint8(c.cols), uint8(0))
	}
	for _, unit := range hostile {
		f.Add([]byte(unit+unit), uint8(5), uint8(2))
	}
	f.Fuzz(func(t *testing.T, raw []byte, cols, step uint8) {
		l := NewLog(inMemory, nil)
		raw = raw[:min(len(raw), 2000)]
		s := onTerminal(l, 4, int(cols))
		w := NewWatch([]Part{s.Rest()}, compile(`\bnever\n`), never)
		w.Ignore(Echo{Log: l, Input: "ab\rc", Terminal: step%2 == 0, Early: true})
		whole, split := newRedrawer(0, s.sizes()), newRedrawer(0, s.sizes())
		whole.feed(raw, true)
		for write := range slices.Chunk(raw, int(step)+1) {
			l.Append(write)
			catchUp(w)
			split.feed(raw[split.next:l.Len()], false)
		}
		l.End()
		split.feed(raw[split.next:], true)
		if !bytes.Equal(whole.text, split.text) {
			t.Fatalf("whole %q, split %q", whole.text, split.text)
		}
		if !utf8.Valid(whole.text) || bytes.ContainsAny(whole.text, "\x1b\r\b\x00") {
			t.Fatalf("not clean: %q", whole.text)
		}
		found := NewSearch(compile("^"), int(step%3), 1<<20, never)
		found.Scan(s)
		if found.Count != len(slices.Collect(bytes.Lines(whole.text))) {
			t.Fatalf("search counts %d lines in %q", found.Count, whole.text)
		}
		most := 4 + int(step)
		if cut := s.Read(View{Max: most, Cut: true}); len(cut.Text) > most || cut.Next != l.Len() || cut.Omitted.Bytes < 0 {
			t.Fatalf("cut: %+v", cut)
		}
		for s.Offset < l.Len() {
			page := s.Read(View{Max: most})
			if page.Next <= s.Offset || len(page.Text) > most || !utf8.Valid(page.Text) {
				t.Fatalf("page at %d: %q, next %d", s.Offset, page.Text, page.Next)
			}
			s.Offset = page.Next
		}
	})
}

func BenchmarkRedrawn(b *testing.B) {
	for i, unit := range append([]string{"\x1b[2A\x1b[2Kweb 1234 of the project\r\n\x1b[2Kdb 1234\r\n", "\rdownloading 45%"}, hostile...) {
		l := logOf(b, 64<<20, strings.Repeat(unit, 4e6/len(unit)))
		for name, pass := range map[string]func(){
			"read":   func() { all(l).Read(View{Max: 1 << 14, Cut: true}) },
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
