package search

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

const (
	maxNotable = 5
	// notableBytes bounds all notable lines together, with notableCost for the fields around each.
	notableBytes, notableCost = 1 << 10, 64
)

// A kind is a class of lines that look like errors. Its words are found at the
// speed of a search, and only lines that have one are tested for the shape.
type kind struct{ words, shape *regexp.Regexp }

func newKind(words string, shapes ...string) kind {
	return kind{regexp.MustCompile(words), regexp.MustCompile(strings.Join(shapes, "|"))}
}

// kinds are in order of preference: lines that state a cause, lines that only
// say that something failed, and lines that merely have an alarming word.
var kinds = sync.OnceValue(func() []kind {
	return []kind{
		newKind(`error(:|\[| TS| CS| C\d| LNK|  )|Error(:| \[)|Exception|FAIL|panic(:|ked)|fatal:|\.go:\d|undefined (ref|sym)|`+
			`multiple def|cannot find|not found|No such file|No rule to|ion denied|ion fault|Assertion|ERROR:|Killed|[✕✖×●]|not ok `,
			`(^|[\s:\]])error(\[\w+\])?: `, `\berror [A-Z]+\d+`, `^\s*\d+:\d+\s+error  `, // compilers and linters
			`\w*(Error|Exception)( \[\w+\])?: `, `^Exception in thread`, `^(E\s+)?[\w.]+(Exception|AssertionError)$`, `Assertion .*failed`,
			`^\s*(--- FAIL: |FAIL(ED)?:? +\S|not ok \d|[✕✖×] \S|● .* › )`, `\S (\.\.\. )?FAILED( +\[.*)?$`, // test runners
			`^panic: `, ` panicked at `, `(^|\s)fatal: `, `^ERROR: `, `^\S+\.go:\d+:\d+: `,
			`undefined (reference to|symbol)`, `multiple definition of`, `\bld: cannot find`, `No rule to make target`,
			`: (command )?not found`, `: No such file or directory`, `: Permission denied`, `Segmentation fault`, `(^|\d )Killed\b`),
		newKind(`\*\*\* |npm (ERR!|error)|Traceback|ERROR|FATAL|CRITICAL|FAIL|ERR_|Unhandled|Uncaught`,
			`make(\[\d+\])?: \*\*\* `, `^npm (ERR!|error) +\S`, `^Traceback \(`, `(^|[\s\[=])(ERROR|FATAL|CRITICAL|FAIL(ED|URE)?)([\s\]:!]|$)`,
			`\bERR_[A-Z]`, `\b(Unhandled|Uncaught) `),
		newKind(`(?i)error|fail|fatal|panic|exception|cannot|could not|unable to|denied|refused|timed out|abort`,
			`(?i)(^|[\s\[("'])(errors?|fail(s|ed|ures?)?|fatal|panic|exception|cannot|could not|unable to|denied|refused|timed out|aborted)([\s\]),:!"']|\.?$)`),
	}
})

// harmless matches lines that report a success, a warning or source code, whatever else they say.
var harmless = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(ok\s|PASS|--- (PASS|SKIP)|=== |[✓✔√]|\d+ +\||(Compiling|Checking|Download(ing|ed)|Collecting|checking|except|raise|catch) )|` +
		`( ok| PASSED( +\[.*)?)$|(?i:\bwarn(ing)?(\[\w+\])?: |^npm warn)`)
})

// noErrors matches a count of zero, and the like.
var noErrors = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b((0|no|without) (errors?|fail\w*)|(errors?|fail\w*)"? ?[:=] ?(0|none|null|nil|false)\b)`)
})

// Finding is a line of one of the parts that Notable was given.
type Finding struct {
	Part int
	Match
}

// Notable returns a few lines of the parts that look like errors, in the order
// in which they come. It settles for those that it has once stop returns true.
func Notable(parts []text.Part, stop func() bool) (found []Finding) {
	for rank, k := range kinds() {
		if len(found) == maxNotable || rank == len(kinds())-1 && len(found) > 0 {
			break
		}
		s := New(k.words, 0, 2*notableBytes, nil)
		full := func() bool { return len(found)+len(s.Matches) == maxNotable }
		s.room = unbounded
		s.meter.stop = func() bool { return full() || stop() }
		s.wanted = func(line []byte) bool {
			trimmed := gist(string(line))
			if full() || slices.ContainsFunc(s.Matches, func(m Match) bool { return gist(m.Text) == trimmed }) ||
				slices.ContainsFunc(found, func(f Finding) bool { return gist(f.Text) == trimmed }) {
				return false
			}
			const stepsPerByte = 100
			s.meter.spend(stepsPerByte * int64(len(trimmed)))
			return k.shape.MatchString(trimmed) && !harmless().MatchString(trimmed) && k.shape.MatchString(noErrors().ReplaceAllString(trimmed, ""))
		}
		for i, part := range parts {
			s.scan(part)
			for _, m := range s.Matches {
				found = append(found, Finding{i, m})
			}
			s.Matches = nil
		}
	}
	shorten(found)
	slices.SortFunc(found, func(a, b Finding) int { return cmp.Or(a.Part-b.Part, cmp.Compare(a.Offset, b.Offset)) })
	return found
}

// gist returns a line without a leading timestamp, which would make each repeat of it look new.
func gist(line string) string {
	line = strings.TrimSpace(line)
	stamp := line[:len(line)-len(strings.TrimLeft(line, "0123456789-/:.,+TZ[] "))]
	stamp = stamp[:strings.LastIndexByte(stamp, ' ')+1]
	if strings.Count(stamp, ":") < 2 {
		return line
	}
	return line[len(stamp):]
}

// shorten gives each line an equal share of notableBytes, and what the shorter ones leave.
func shorten(found []Finding) {
	slices.SortFunc(found, func(a, b Finding) int { return len(a.Text) - len(b.Text) })
	room := notableBytes - len(found)*notableCost
	for i := range found {
		line := found[i].Text
		if share := room / (len(found) - i); len(line) > share {
			from := 0
			for _, k := range kinds() {
				if at := k.shape.FindStringIndex(line); at != nil {
					from = max(0, min(at[0]-share/3, len(line)-share))
					break
				}
			}
			for !utf8.RuneStart(line[from]) {
				from--
			}
			found[i].Text = strings.ToValidUTF8(line[from:from+share], "")
		}
		room -= len(found[i].Text)
	}
}
