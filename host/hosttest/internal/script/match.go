package script

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/tracker"
)

// Matches reports whether text is pattern with some text in the place of each Any.
func Matches(pattern, text string) bool {
	first, rest, wild := strings.Cut(pattern, Any)
	if !wild {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, first)
	parts := strings.Split(rest, Any)
	for _, part := range parts[:len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}

// String returns the command as a line.
func (c *Command) String() string { return tracker.Command{Line: c.Line, Argv: c.Argv}.String() }

// mismatch says how cmd differs from what c expects, if it does.
func (c *Command) mismatch(cmd tracker.Command, folders Folders) (Failure, bool) {
	if !c.IsFor(cmd.String(), folders) {
		return failure(c.Where, "unexpected command\nwant: %s\n got: %s", show(c.String(), folders), show(cmd.String(), folders)), true
	}
	if dir := RelativeDir(cmd, folders.Workspace); c.Dir != "" && filepath.Clean(folders.Expand(c.Dir)) != dir {
		return failure(c.Where, "%s ran in the wrong folder\nwant: %s\n got: %s", c, c.Dir, dir), true
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		i := slices.IndexFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		want := name + "=" + c.Env[name]
		if i < 0 {
			return failure(c.Where, "%s lacks the variable %s", c, want), true
		}
		if !Matches(folders.Expand(want), cmd.Env[i]) {
			return failure(c.Where, "%s has the wrong environment\nwant: %s\n got: %s", c, want, cmd.Env[i]), true
		}
	}
	return Failure{}, false
}

// show returns a line for a failure, in quotes if it has characters that are hard to see.
func show(line string, folders Folders) string {
	line = folders.Abridge(line)
	if line != strings.TrimSpace(line) || strings.ContainsFunc(line, func(r rune) bool { return !document.Visible(r) }) {
		return strconv.QuoteToASCII(line)
	}
	return line
}

// IsFor reports whether c expects the command that has this label.
func (c *Command) IsFor(label string, folders Folders) bool {
	if c.Line != "" && Matches(folders.Expand(c.Line), label) {
		return true
	}
	// Words are compared only if the label is nothing but quoted words, as an
	// argv's is: otherwise a plugin that forgot to quote a $ would pass.
	got := words(label)
	if (tracker.Command{Argv: got}).String() != label {
		return false
	}
	want := c.Argv
	if c.Line != "" {
		want = words(c.Line)
	}
	return len(want) > 0 && slices.EqualFunc(want, got, func(w, g string) bool { return Matches(folders.Expand(w), g) })
}

// A shell would take the brackets of a placeholder for redirections, so characters for private use stand in.
const anyMark, workspaceMark, tempMark = "\U000f0000", "\U000f0001", "\U000f0002"

var markPlaceholders = strings.NewReplacer(Any, anyMark, Workspace, workspaceMark, Temp, tempMark)

// CheckLine refuses a line that is nested too deep to be compared word by word.
func CheckLine(line string) error { return policy.CheckNesting(markPlaceholders.Replace(line)) }

// words splits a line that is a single command, and returns nil for any other.
func words(line string) []string {
	fields, err := shell.Fields(markPlaceholders.Replace(line), func(name string) string {
		return map[string]string{"HOME": "~"}[name]
	})
	if err != nil {
		return nil
	}
	restore := strings.NewReplacer(anyMark, Any, workspaceMark, Workspace, tempMark, Temp)
	for i, field := range fields {
		fields[i] = restore.Replace(field)
	}
	return fields
}

// RelativeDir returns where cmd runs: relative to the workspace, if it is inside it.
func RelativeDir(cmd tracker.Command, workspace string) string {
	if dir, err := filepath.Rel(workspace, cmd.Dir); err == nil && filepath.IsLocal(dir) {
		return dir
	}
	return cmd.Dir
}
