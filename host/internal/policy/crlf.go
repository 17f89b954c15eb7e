package policy

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Normalize returns a line with its line ends outside quotes as LF, if all of those are CRLF.
// Any other CR stays. To a shell CR is a letter, so mkdir out would make a folder named out\r.
func Normalize(line string) string {
	if !strings.Contains(line, "\r\n") {
		return line
	}
	// A CR that stays is parsed as a letter of the same length, which keeps offsets true.
	quoted := quotedBytes(strings.NewReplacer("\r\n", "\n", "\r", "_").Replace(line))
	var normal strings.Builder
	offset := 0 // in the text that was parsed
	for text := range strings.Lines(line) {
		bare, isCRLF := strings.CutSuffix(text, "\r\n")
		offset += len(bare)
		if isCRLF {
			offset++
		}
		switch {
		case !strings.HasSuffix(text, "\n") || quoted[offset-1]:
			normal.WriteString(text)
		case isCRLF:
			normal.WriteString(bare + "\n")
		default:
			return line
		}
	}
	return normal.String()
}

// quotedBytes says of each byte of a line whether it stands in quotes. Commands that are substituted
// within quotes do not, nor do here-documents, nor does any part of a line that cannot be parsed.
func quotedBytes(line string) []bool {
	quoted := make([]bool, len(line))
	file, err := parse(line)
	if err != nil {
		return quoted
	}
	mark := func(node syntax.Node, inQuotes bool) {
		for i := node.Pos().Offset(); i < min(node.End().Offset(), uint(len(quoted))); i++ {
			quoted[i] = inQuotes
		}
	}
	walk(file, func(node syntax.Node, _ int) {
		switch node.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			mark(node, true)
		case *syntax.CmdSubst:
			mark(node, false)
		}
	})
	return quoted
}
