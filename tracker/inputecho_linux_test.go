package tracker_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestPatternMatchesTheAnswerButNotTheEcho(t *testing.T) {
	// Each program answers only once the file go exists.
	const answer = `; echo read; until [ -e go ]; do sleep .01; done; echo "$line"; sleep 300`
	for name, read := range map[string]string{
		"the terminal's echo": `read -p '> ' line`,
		"readline":            `read -e -p '> ' line`,
		"a password":          `read -s -p '> ' line; echo`,
		"raw, with no echo":   `stty -icanon -echo; read -p '> ' line; echo`,
	} {
		t.Run(name, func(t *testing.T) {
			check.Need(t, "bash")
			b := newBench(t, tracker.Options{})
			sh := b.start(tracker.Command{Argv: []string{"bash", "-c", read + answer}, TTY: true, Rows: 24, Cols: 80})
			b.await(sh, "> ")
			b.read(sh)
			until := tracker.Until{Pattern: regexp.MustCompile("DONE")}
			tracker.Unstable.IgnoreEcho(sh, &until, "DONE\r")
			b.write(sh, "DONE\r")
			b.await(sh, "read\n")
			outcome, err := tracker.Unstable.Reader(sh, "").Wait(t.Context(), until)
			check.Must(t, err)
			check.Equal(t, "matched before the answer", outcome.Matched, false)

			b.exit(b.line("touch go"))
			check.Equal(t, "matched the answer", b.wait(sh, until).Matched, true)
			check.Equal(t, "the answer can be read", strings.Contains(b.read(sh), "read\nDONE"), true)
		})
	}
}
