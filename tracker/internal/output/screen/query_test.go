package screen

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// answersTo returns the answers of a terminal of 5 rows and 20 columns to output that comes in these pieces.
func answersTo(pieces ...string) string {
	log := output.NewLog(1<<20, output.NewSpool(""))
	screen := New(log, 5, 20)
	defer screen.Close()
	var finder QueryFinder
	var queries []Query
	for _, piece := range pieces {
		log.Append([]byte(piece))
		queries = finder.Find(queries, []byte(piece), 1000)
	}
	var answers strings.Builder
	for _, q := range queries {
		answers.WriteString(q.Answer(screen))
	}
	return answers.String()
}

var exchanges = [][2]string{
	{"\x1b[c", "\x1b[?62;22c"},
	{"\x1b[>0c", "\x1b[>1;10;0c"},
	{"\x1b[>q", "\x1bP>|shellhost\x1b\\"},
	{"\x1b[5n", "\x1b[0n"},
	{"ab\x1b[6ncd\r\n日本\x1b[?6n", "\x1b[1;3R\x1b[?2;5;1R"},
	{"\x1b7\x1b[999;999H\x1b[6n\x1b8\x1b[6n", "\x1b[5;20R\x1b[1;1R"},
	{"\x1b[18t", "\x1b[8;5;20t"},
	{"\x1b[?2026$p", "\x1b[?2026;0$y"},
	{"\x1b]11;?\a", "\x1b]11;rgb:0000/0000/0000\a"},
	{"\x1b]10;?;?\x1b\\", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\\x1b]11;rgb:0000/0000/0000\x1b\\"},
	{"\x1b]4;196;?;1;red;256;?\a", "\x1b]4;196;rgb:ffff/0000/0000\a"},
	{"\x1bP$qrm -rf\x1b\\\x1bP+q544e\x1b\\", "\x1bP0$r\x1b\\\x1bP0+r\x1b\\"},
	{"\x1b]0;broken off\x1b[5n\x1b[1\x1b\x1b[5n", "\x1b[0n\x1b[0n"},
	{"\x1b]52;c;?\a\x1b[21t\x1b[?u\x1b]11;red\a\x1b]0;?\a\x1b[31m\x1b]\a\x1bP\x1b\\\x1b[$p", ""},
}

func TestQueriesAreAnsweredHoweverTheyAreSplit(t *testing.T) {
	for _, e := range exchanges {
		asked, want := e[0], e[1]
		for i := range len(asked) + 1 {
			check.Equal(t, "the answers to "+asked[:i]+"|"+asked[i:], answersTo(asked[:i], asked[i:]), want)
		}
		check.Equal(t, "the answers byte by byte", answersTo(strings.Split(asked, "")...), want)
		check.Equal(t, "the answers to the answers", answersTo(want), "")
	}
}

func TestQueriesInABinaryFileAreNotAnswered(t *testing.T) {
	check.Equal(t, "answers", answersTo("\x1b[c\x00\x1b[6n\x00\x1b[5n"), "\x1b[0n")
}

func TestSplittingChangesNoAnswer(t *testing.T) {
	parts := []string{"\x1b", "\x1b[", "\x1b]", "\x1bP", "\x1b\\", "\a", "\n", "c", "5n", "11;?", "$q", ";", strings.Repeat("1", maxQuery-4)}
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.SampledFrom(parts), 0, 30).Draw(t, "pieces")
		if split, joined := answersTo(pieces...), answersTo(strings.Join(pieces, "")); split != joined {
			t.Fatalf("got %q in pieces and %q at once", split, joined)
		}
	})
}

func TestTheCursorIsReportedAsItWasAtTheQuery(t *testing.T) {
	log := output.NewLog(1<<20, output.NewSpool(""))
	screen := New(log, 5, 20)
	defer screen.Close()
	log.Append([]byte("\x1b[9;99H"))
	asked := log.Len()
	log.Append([]byte("\x1b[H"))
	screen.Resize(2, 10)
	screen.Draw(t.Context())
	row, col := screen.cursorAt(asked)
	check.Equal(t, "the cursor", [2]int{row, col}, [2]int{5, 20})
}

func BenchmarkQueryFinder(b *testing.B) {
	for name, line := range map[string]string{"plain": "ok  example.com/a/package  0.01s\r\n", "colour": "\x1b[32mok\x1b[0m  example.com/a/package\x1b[K\r\n"} {
		b.Run(name, func(b *testing.B) {
			var finder QueryFinder
			p := []byte(strings.Repeat(line, 100))
			b.SetBytes(int64(len(p)))
			for b.Loop() {
				finder.Find(nil, p, 1)
			}
		})
	}
}
