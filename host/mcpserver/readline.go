package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
)

// oversized is the error for a line past maxMessage, which has been skipped.
type oversized struct{ rawID json.RawMessage }

func (oversized) Error() string { return errTooLarge.Message }

// readLine returns the next line, which is valid until the next read. The last
// needs no line break.
func readLine(r *bufio.Reader) ([]byte, error) {
	const edge = 512 // enough for the members that stand beside params
	var line, head []byte
	for {
		piece, err := r.ReadSlice('\n')
		if err == nil && line == nil {
			return piece, nil
		}
		line = append(line, piece...)
		if head == nil && len(line) > maxMessage && len(bytes.TrimRight(line[maxMessage:], "\r\n")) > 0 {
			head = bytes.Clone(line[:edge])
		}
		if head != nil {
			line = bytes.Clone(line[len(line)-edge:])
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (!errors.Is(err, io.EOF) || len(line) == 0):
			return nil, err
		case head != nil:
			return nil, oversized{findID(head, line)}
		default:
			return line, nil
		}
	}
}

// findID finds the id of a request from its two ends alone, so that its sender
// gets an answer and does not wait for its own timeout.
func findID(head, tail []byte) json.RawMessage {
	const (
		id    = `\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`
		other = `\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`
	)
	match := regexp.MustCompile(`^\s*\{(?:` + other + `,)*` + id + `,`).FindSubmatch(head)
	if match == nil {
		match = regexp.MustCompile(`,` + id + `(?:,` + other + `)*\}\s*$`).FindSubmatch(tail)
	}
	if match == nil || !json.Valid(match[1]) {
		return nil
	}
	return match[1]
}
