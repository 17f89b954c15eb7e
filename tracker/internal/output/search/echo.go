package search

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// Echo is input that was typed on a terminal, and how things stood just before.
type Echo struct {
	Log    *output.Log
	Offset int64 // how long the log was
	Input  string
	// Terminal means that the terminal itself echoed input. If not, only a line editor can have.
	Terminal bool
	// Early means that nothing was reading yet, so a line editor may come and show the input again.
	Early bool
}

const (
	// maxPhrase bounds a phrase, so that each fits well inside a watch's window.
	maxPhrase = 1 << 10
	// maxPrompt is how far back the prompt is looked for.
	maxPrompt = 1 << 10
	// echoPatience is how much output may pass before an echo that has not begun is no longer expected.
	echoPatience = 1 << 20
)

// A phrase is a run of typed text that an echo shows in one piece.
type phrase struct {
	text string // without white space, which editors add and remove
	// joined means that it goes on from the phrase before it, and so follows no prompt.
	joined bool
	cut    bool // the next phrase goes on with it, perhaps within a word
}

// An echoer is the terminal, or a line editor. It shows each of its phrases once, in order.
type echoer struct {
	phrases []phrase // those whose echo may still come, or change
	editor  bool
	began   bool // the echo of a phrase is settled, so it surely echoes
}

// An echoFinder tells the echo of some input from the answer, which may well have the same words.
type echoFinder struct {
	offset  int64
	prompt  string // the unfinished line at offset, without white space
	bare    bool   // that line is empty, but those before it show that an editor is at work
	entered bool   // the input has Enter, on which some editors draw their line once more
	edits   bool   // the output since offset has shown signs of an editor
	blank   bool   // it begins with Enter
	echoers []echoer
	settled []output.Range // where in the stream the other phrases were echoed
}

// keys matches what is typed but is no text: escape sequences and control characters.
var keys = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|O?.)?|[\x00-\x1f\x7f]`)
})

// editing matches the signs of a line editor: a move within the line, bracketed paste, or a prompt.
var editing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[(\d*[CDG]|\?2004h)|(?m:^\S*[>$#] )`)
})

func newEchoFinder(e Echo, sizes []text.Size) *echoFinder {
	f := &echoFinder{offset: e.Offset, entered: strings.ContainsAny(e.Input, "\r\n"), blank: strings.IndexAny(e.Input, "\r\n") == 0}
	e.Log.Inspect(e.Offset, func(s *output.Snapshot) {
		// The cursor may have gone back to the prompt from lines below it.
		start, _ := s.LineStart(s.End, text.MaxRows, 8*maxPrompt)
		raw := make([]byte, s.End-start)
		s.ReadAt(raw, start)
		c := text.NewRedrawer(start, sizes)
		c.Feed(raw, true)
		f.prompt = squeeze(string(c.Text[c.Line:]))
		f.bare = f.prompt == "" && editing().Match(raw)
	})
	e.Input = applyErasures(e.Input)
	if e.Terminal {
		f.echoers = append(f.echoers, echoer{phrases: phrases(spellControls(e.Input))})
	}
	if !e.Terminal || e.Early {
		f.echoers = append(f.echoers, echoer{phrases: phrases(e.Input), editor: true})
	}
	return f
}

// applyErasures returns what is left of input after its Backspace and Ctrl-U keys.
func applyErasures(input string) string {
	var left []rune
	for _, r := range input {
		if r != '\x7f' && r != '\x15' {
			left = append(left, r)
			continue
		}
		for more := true; more && len(left) > 0 && left[len(left)-1] >= ' '; more = r == '\x15' {
			left = left[:len(left)-1]
		}
	}
	return string(left)
}

// spellControls writes control characters as the terminal echoes them. Those that edit the line are left as they are.
func spellControls(input string) string {
	var b strings.Builder
	for _, r := range input {
		if r < ' ' && !strings.ContainsRune("\t\r\n\x04\x17", r) {
			b.WriteByte('^')
			r += '@'
		}
		b.WriteRune(r)
	}
	return b.String()
}

func phrases(input string) (all []phrase) {
	for line := range strings.FieldsFuncSeq(input, func(r rune) bool { return r == '\r' || r == '\n' }) {
		joined := false
		for _, typed := range keys().Split(line, -1) {
			for typed = squeeze(typed); typed != ""; joined = true {
				n := min(len(typed), maxPhrase)
				for n < len(typed) && !utf8.RuneStart(typed[n]) {
					n++
				}
				all = append(all, phrase{typed[:n], joined, n < len(typed)})
				typed = typed[n:]
			}
		}
	}
	return all
}

func squeeze(s string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(s, string(utf8.RuneError))), "")
}

func isWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func wordsOf(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !isWord(r) }), "")
}
