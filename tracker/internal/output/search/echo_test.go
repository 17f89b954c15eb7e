package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// An exchange is what a program wrote before some input, its echo of that, and its answer. Both have OK in them.
type exchange struct {
	name, before, input, echo, answer string
	text                              string // of the echo and the answer; empty if it is of no interest
	mode                              Echo
}

// These are shortened from what the programs wrote. The terminal has 20 columns.
var recorded = []exchange{
	{
		name:   "Python 3.13",
		before: "\x1b[?2004h\x1b[?25l\x1b[1A\n\x1b[1;35m>>> \x1b[0m\x1b[4D\x1b[?25h\x1b[4C", input: "\"OK\"\r",
		echo:   "\x1b[4D\x1b[1;35m>>> \x1b[0m\"\x1b[5D\x1b[5C\x1b[5D>>> \"O\x1b[6D\x1b[6C\x1b[6D>>> \"OK\x1b[7D\x1b[7C\x1b[7D>>> \"OK\"\x1b[8D\x1b[8C\x1b[8D\n\r\x1b[?2004l",
		answer: "'OK'\r\n\x1b[?2004h\x1b[1A\n\x1b[1;35m>>> \x1b[0m\x1b[4D\x1b[4C", text: ">>> \"OK\"\n'OK'\n>>> ",
	},
	{
		name: "Python 3.13, wrapped", before: ">>> ", input: "print('a long OK')#\r",
		echo: "\x1b[4D>>> print('a long O\\\r\nK')#\r\n", answer: "a long OK\r\n",
	},
	{
		name: "Python's basic prompt", before: ">>> ", input: "if 1:\r  print('OK')\r\r",
		echo: "if 1:\r\n...   print('OK')\r\n... \r\n", answer: "OK\r\n>>> ",
	},
	{
		name:   "IPython",
		before: "\r\n\x1b[6n\x1b[?2004h\x1b[?7l\x1b[0m\x1b[J\x1b[0mIn [1]:\x1b[7D\x1b[8C\x1b[?7h", input: "\"OK\"\r",
		echo:   "\x1b[?7l\x1b[8D\x1b[0m\x1b[J\x1b[0mIn [1]: \"OK\"\x1b[12D\x1b[0m\r\r\n\x1b[J\x1b[?7h\x1b[?2004l",
		answer: "Out[1]: 'OK'\r\n", text: "In [1]: \"OK\"\nOut[1]: 'OK'\n",
	},
	{
		name:   "IPython, once it knows the cursor's row",
		before: "In [1]: \x1b[8DIn [1]: \r\r\n\r\r\n\r\r\n \b\x1b[3A\x1b[8C", input: "\"OK\"\r",
		echo:   "\x1b[8D\x1b[JIn [1]: \"OK\"\x1b[12D\r\r\n\x1b[J",
		answer: "'OK'\r\nIn [2]: \r\r\n\r\r\n \b\x1b[2A\x1b[8C", text: "In [1]: \"OK\"\n'OK'\nIn [2]: ",
	},
	{
		name: "IPython, wrapped and indented", before: "In [1]: ", input: "if 1:\r  print('a b OK')\r\r",
		echo: "\x1b[8D\x1b[JIn [1]: if 1:\r\n   ...:       print(\r\n      ⋮ 'a b OK')\r\n   ...: \r\r\n", answer: "a b OK\r\n",
	},
	{
		name: "node", before: "\x1b[1G\x1b[0J> \x1b[3G", input: "\"OK\"\r",
		echo: "\"OK\"\r\r\n", answer: "\x1b[32m'OK'\x1b[39m\r\n\x1b[1G\x1b[0J> \x1b[3G", text: "\"OK\"\n'OK'\n> ",
	},
	{name: "node, after a timer has printed", before: "\x1b[1G\x1b[0J> \x1b[3Gtick\r\n", input: "'OK'\r", echo: "'OK'\r\r\n", answer: "'OK'\r\n"},
	{
		name: "bash, wrapped", before: "\x1b[?2004h$ ", input: "sleep 1; sleep 2; echo OK\r",
		echo: "sleep 1; sleep 2;  \recho OK\r\n\x1b[?2004l\r", answer: "OK\r\n", text: "sleep 1; sleep 2; echo OK\nOK\n",
	},
	{name: "bash, scrolled sideways", before: "$ ", input: "sleep 1; sleep 2; echo OK\r", echo: "\r<eep 2; echo OK\r\n", answer: "OK\r\n"},
	{
		name: "bash, typed ahead", input: "echo OK\r", mode: Echo{Terminal: true, Early: true},
		echo: "echo OK\r\n\x1b[?2004h$ echo OK\r\n\x1b[?2004l\r", answer: "OK\r\n",
	},
	{
		name:   "create-vite",
		before: "│\r\n◆  Project name:\r\n│  \x1b[7mv\x1b[27mite-project\r\n└\r\n", input: "OK\r",
		echo: "\x1b[999D\x1b[4A\x1b[2B\x1b[2K\x1b[G│  O█\x1b[2B\x1b[999D\x1b[4A\x1b[2B\x1b[2K\x1b[G│  OK█\x1b[2B" +
			"\x1b[999D\x1b[4A\x1b[1B\x1b[J◇  Project name:\r\n│  \x1b[2mOK\x1b[22m\r\n",
		answer: "│\r\n  cd OK\r\n", text: "◇  Project name:\n│  OK\n│\n  cd OK\n",
	},
}

var madeUp = []exchange{
	{name: "cat", input: "OK\rOK\r", mode: Echo{Terminal: true, Early: true}, echo: "OK\r\nOK\r\n", answer: "OK\r\n"},
	{name: "an answer like a prompt", input: "OK\r", mode: Echo{Terminal: true, Early: true}, echo: "OK\r\n", answer: "> OK\r\n"},
	{name: "other output first", input: "OK\r", mode: Echo{Terminal: true}, echo: "tick\r\nOK\r\n", answer: "OK\r\n"},
	{name: "an echo that is erased", input: "OK\r", mode: Echo{Terminal: true}, echo: "OK\r\n\x1b[A\x1b[2K", answer: "OK\r\n"},
	{name: "no Enter", before: "? ", input: "OK", mode: Echo{Terminal: true}, echo: "OK", answer: "OK"},
	{name: "control keys", input: "x\x7f\x01OK\r", mode: Echo{Terminal: true}, echo: "x\b \b^AOK\r\n", answer: "OK"},
	{name: "a long paste", input: strings.Repeat("OK ", 3000) + "\r", mode: Echo{Terminal: true}, echo: strings.Repeat("OK ", 3000) + "\r\n", answer: "OK"},
	{name: "many lines", input: strings.Repeat(" OK\r", 900), mode: Echo{Terminal: true}, echo: strings.Repeat(" OK\r\n", 900), answer: "OK"},
	{name: "a key that is not echoed", before: "go on? ", input: "O", answer: "OK\r\n"},
	{name: "raw cat", input: "OK\r", answer: "OK\r\n"},
	{name: "a hidden line", before: "> ", input: "OK\r", answer: "\r\ngot OK\r\n"},
	{name: "an answer that is erased", before: "$ ", input: "flash OK\r", echo: "flash OK\r\n", answer: "OK\r\x1b[K"},
	{name: "a prompt that Enter redraws", before: "OK> ", input: "\r", echo: "\x1b[4DOK> \r\n", answer: "OK> "},
	{name: "long output between lines", before: "$ ", input: "seq\recho OK\r", echo: "seq\r\n" + outputtest.Numbered(20_000) + "$ echo OK\r\n", answer: "OK\r\n"},
}

func TestWatchMatchesTheAnswerButNotTheEcho(t *testing.T) {
	for _, c := range slices.Concat(recorded, madeUp) {
		for _, step := range []int{1 + len(c.echo)/200, 1 << 20} {
			for _, pattern := range []string{"OK", `O\s*K`} {
				what := fmt.Sprintf("%s, %s in steps of %d", c.name, pattern, step)
				l := outputtest.LogOf(t, 1<<20, c.before)
				source := outputtest.OnTerminal(l, 24, 20)
				source.Offset, c.mode.Log, c.mode.Offset, c.mode.Input = l.Len(), l, l.Len(), c.input
				watch := func() *Watch {
					w := NewWatch([]text.Part{source.Rest()}, compile(pattern), never)
					w.Ignore(c.mode)
					return w
				}
				w, matched := watch(), false
				for write := range slices.Chunk([]byte(c.echo), step) {
					l.Append(write)
					matched = matched || catchUp(w)
				}
				check.Equal(t, what+": the echo matched", matched, false)
				l.Append([]byte(c.answer))
				check.Equal(t, what+": the answer matched", catchUp(w), true)
				check.Equal(t, what+": it matched a new watch", catchUp(watch()), true)
				if c.text != "" {
					check.Equal(t, what+": text", outputtest.TextOf(source), c.text)
				}
			}
		}
	}
}
