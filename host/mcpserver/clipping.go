package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/approval/window"
)

// Some MCP clients clip the message of a form, and nothing may be approved unseen. So a question is wrapped
// to fit their window, and one that does not fit comes in parts or is left to shellhost approve.

var (
	// usualWindow is the most that is assumed of a client's window, which its user may shrink at any time.
	usualWindow = window.Size{Columns: 80, Rows: 24}
	// In less than smallestWindow the figures below are no longer true.
	smallestWindow = window.Size{Columns: 40, Rows: 16}
)

const (
	// margin is the columns that either client takes for itself. Claude Code cuts a longer line.
	margin = 6
	// claudeRows is all that Claude Code shows of a message, however tall its window.
	claudeRows = 4
	// codexOwnRows is what Codex needs for the rest of a form. It drops the end of a message without a sign.
	codexOwnRows = 10
	// maxParts is the most forms for one question. A longer one is easier to read in shellhost approve.
	maxParts = 5
)

// partsOf returns messages that have all of a question's text between them, each of
// which the client shows whole in a window of that size. It returns none if the client cannot.
func partsOf(text string, support formSupport, size window.Size) []string {
	if support == wholeForms {
		return []string{text}
	}
	if size == (window.Size{}) {
		size = usualWindow
	}
	if size.Columns < smallestWindow.Columns || size.Rows < smallestWindow.Rows {
		return nil
	}
	columns := min(size.Columns, usualWindow.Columns) - margin
	rows := window.Wrap(text, columns)
	switch {
	case support == claudeForms && len(rows) <= claudeRows,
		support == codexForms && len(rows) <= min(size.Rows, usualWindow.Rows)-codexOwnRows:
		return []string{strings.Join(rows, "\n")}
	case support == claudeForms:
		return numberedParts(rows, columns)
	}
	return nil
}

// numberedParts divides rows for Claude Code. Each part has a row that says which it is, and begins with the question's subject.
func numberedParts(rows []string, columns int) []string {
	chunks := slices.Collect(slices.Chunk(rows, claudeRows-1))
	if len(chunks) > maxParts {
		return nil
	}
	parts := []string{fmt.Sprintf("%s\n(part 1 of %d; Accept shows more)", strings.Join(chunks[0], "\n"), len(chunks))}
	for i, chunk := range chunks[1:] {
		heading := window.Wrap(fmt.Sprintf("(part %d of %d) %s", i+2, len(chunks), rows[0]), columns-len(" ..."))
		parts = append(parts, heading[0]+" ...\n"+strings.Join(chunk, "\n"))
	}
	return parts
}
