package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sync"
)

// An inputLine is a line of the input, or the error that ended it.
type inputLine struct {
	text []byte
	// oversized means that the line was past maxMessage, and has been skipped. Its request has rawID, if that is known.
	oversized bool
	rawID     json.RawMessage
	err       error
}

// readLines sends each line of in, and then its end. It stops early once done is closed.
func readLines(in io.Reader, lines chan<- inputLine, done <-chan struct{}) {
	r := bufio.NewReaderSize(in, 64<<10)
	for {
		line := readLine(r)
		select {
		case lines <- line:
		case <-done:
			return
		}
		if line.err != nil {
			return
		}
	}
}

// readLine returns the next line. The last needs no line break.
func readLine(r *bufio.Reader) inputLine {
	const edge = 512 // enough for the members that stand beside params
	var line, head []byte
	for {
		piece, err := r.ReadSlice('\n')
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
			return inputLine{err: err}
		case head != nil:
			return inputLine{oversized: true, rawID: findID(head, line)}
		default:
			return inputLine{text: line}
		}
	}
}

const (
	idMember    = `\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`
	otherMember = `\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`
)

var (
	idAtStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*\{(?:` + otherMember + `,)*` + idMember + `,`)
	})
	idAtEnd = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`,` + idMember + `(?:,` + otherMember + `)*\}\s*$`)
	})
)

// findID finds the id of a request from its two ends alone, so that its sender
// gets an answer and does not wait for its own timeout.
func findID(head, tail []byte) json.RawMessage {
	match := idAtStart().FindSubmatch(head)
	if match == nil {
		match = idAtEnd().FindSubmatch(tail)
	}
	if match == nil || !json.Valid(match[1]) {
		return nil
	}
	return match[1]
}
