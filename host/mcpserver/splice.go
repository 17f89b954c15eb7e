package mcpserver

import (
	"bytes"

	"github.com/shellhost/shellhost/host"
)

// A tool's result is spliced into the response as the JSON that it already is. On
// stdio it also goes round the SDK, which would scan and copy it several times.

// appendResult appends the result of tools/call, given the tool's part and the
// encoding of the rest. It trusts the host that r has valid JSON and UTF-8.
func appendResult(buf []byte, r *host.Result, rest []byte) []byte {
	buf = append(buf, `{"content":`...)
	switch {
	case r.Content != nil:
		buf = appendOneLine(buf, r.Content)
	case r.StructuredContent != nil:
		buf = appendTextBlock(buf, r.StructuredContent)
	default:
		buf = append(buf, "[]"...)
	}
	if r.StructuredContent != nil {
		buf = appendOneLine(append(buf, `,"structuredContent":`...), r.StructuredContent)
	}
	if r.IsError {
		buf = append(buf, `,"isError":true`...)
	}
	if len(rest) > len("{}") {
		buf = append(buf, ',')
	}
	return append(buf, rest[1:]...)
}

// appendTextBlock appends the content that has valid JSON as its only text.
func appendTextBlock(buf, raw []byte) []byte {
	return append(appendQuoted(append(buf, `[{"type":"text","text":`...), raw), "}]"...)
}

// appendOneLine appends valid JSON without its line breaks, which can only be white space between tokens.
func appendOneLine(buf, raw []byte) []byte {
	for line := range bytes.SplitSeq(raw, []byte("\n")) {
		for part := range bytes.SplitSeq(line, []byte("\r")) {
			buf = append(buf, part...)
		}
	}
	return buf
}

// escapes maps each byte that valid JSON may contain, but a JSON string may not,
// to the letter that follows the backslash.
var escapes = [256]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

// appendQuoted appends valid JSON as a JSON string.
func appendQuoted(buf, raw []byte) []byte {
	buf = append(buf, '"')
	for _, b := range raw {
		if letter := escapes[b]; letter != 0 {
			buf = append(buf, '\\', letter)
		} else {
			buf = append(buf, b)
		}
	}
	return append(buf, '"')
}
