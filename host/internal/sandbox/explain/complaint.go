package explain

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/lazy"
)

// A cause is the kind of error that a line of output reports.
type cause int

const (
	readOnly     cause = iota + 1
	immovable          // a mount stood in the way of a rename, a link or a removal
	denied             // EACCES, or a mask that is no regular file
	notPermitted       // EPERM
	notFound
	noListener
	noRoute // or no address for a name
	noPrivileges
	noProcess
)

// causes has the words in which programs report each cause. The first that a line has
// counts. Those in lower case match in any case; ENOTFOUND must not match FileNotFoundError.
var causes = []struct {
	cause cause
	words []string
}{
	{readOnly, []string{"read-only file system", "EROFS", "readonlyfilesystem"}},
	{immovable, []string{"resource busy", "EBUSY", "cross-device link", "EXDEV"}},
	{noPrivileges, []string{`"no new privileges"`, "sudo must be owned by uid 0"}},
	{denied, []string{"permission denied", "EACCES", "accessdeniedexception", "can only add regular files", "unsupported file type"}},
	{notPermitted, []string{"operation not permitted", "EPERM"}},
	{noRoute, []string{
		"network is unreachable", "ENETUNREACH", "could not resolve host", "name resolution", "EAI_AGAIN", "ENOTFOUND",
		"unknownhostexception", "name or service not known", "unable to resolve host",
	}},
	{noListener, []string{"connection refused", "ECONNREFUSED", "failed to connect to", "couldn't connect to"}},
	{noProcess, []string{"no such process", "ESRCH", "processlookuperror"}},
	{notFound, []string{
		"no such file", "ENOENT", "directory nonexistent", "not a directory", "does not exist", "can't cd to", "cannot find module", "nosuchfileexception", "filenotfoundexception",
		"unable to normalize alternate", "not a git repository:", "does not appear to be a git repository",
	}},
}

// A complaint is a line of output that reports an error.
type complaint struct {
	cause cause
	line  string
	// before has the few lines before it, where a program may have named the file or the call.
	before string
}

// complaints yields those in some output, last first: a program's last words are usually why it gave up.
func complaints(text string) iter.Seq[complaint] {
	const context, longest = 4, 2 << 10
	return func(yield func(complaint) bool) {
		lines := strings.Split(text, "\n")
		for i, line := range slices.Backward(lines) {
			line = line[max(0, len(line)-longest):]
			if c := causeOf(line); c != 0 && !yield(complaint{c, line, strings.Join(lines[max(0, i-context):i], "\n")}) {
				return
			}
		}
	}
}

func causeOf(line string) cause {
	lower := strings.ToLower(line)
	for _, c := range causes {
		if slices.ContainsFunc(c.words, func(word string) bool { return strings.Contains(lower, word) || strings.Contains(line, word) }) {
			return c.cause
		}
	}
	return 0
}

var (
	quotedPath = lazy.Regexp("'([^'\n]+)'|‘([^’\n]+)’|\"([^\"\n]+)\"|`([^`'\n]+)[`']")
	// subjectPath is the word before the reason, as in "cat: notes: Permission denied".
	subjectPath = lazy.Regexp(`(?i)([^\s:]+):? \(?(?:read-only|permission denied|device or|operation not|no such file|not a directory|directory nonexistent|can only add|unsupported file)`)
	slashedPath = lazy.Regexp("[^\\s:'\"`‘’(),;=<>]*/[^\\s:'\"`‘’(),;]*")
	notAPath    = lazy.Regexp(`^(|E[A-Z]{3,}|(?i:error|fatal|warning))$|\]$`)
	// continuation matches a line that gives only the reason, as Rust's programs do.
	continuation = lazy.Regexp(`^\s+\S|\(os error \d+\)`)
)

// paths returns the words of a complaint that may name a file, the likeliest first.
func (c complaint) paths() []string {
	// The line begins with the program's name, which may be a path too.
	line := c.line
	if program, rest, ok := strings.Cut(line, ": "); ok && !strings.Contains(program, " ") && strings.Contains(rest, ": ") {
		line = rest
	}
	found := pathsIn(line, quotedPath(), subjectPath(), slashedPath())
	if len(found) == 0 && continuation().MatchString(c.line) {
		return pathsIn(c.before, quotedPath(), slashedPath())
	}
	return found
}

func pathsIn(text string, patterns ...*regexp.Regexp) (found []string) {
	const most = 8
	for _, pattern := range patterns {
		for _, match := range pattern.FindAllStringSubmatch(text, most) {
			word := match[0]
			if len(match) > 1 {
				word = strings.Trim(strings.Join(match[1:], ""), "'\"`‘’")
			}
			word = strings.TrimPrefix(word, "//") // what is left of unix:// or file://
			if !notAPath().MatchString(word) && !slices.Contains(found, word) {
				found = append(found, word)
			}
		}
	}
	return found
}
