package script

import (
	"fmt"
	"io"
	"strings"
)

// An output is a stream that the tracker reads from one goroutine.
type output struct {
	chunks chan string
	stored chan struct{}

	rest    string // of the chunk being read
	reading bool
}

func newOutput() *output { return &output{chunks: make(chan string), stored: make(chan struct{})} }

// write returns once the tracker has stored all of data.
func (o *output) write(data string) {
	if data != "" {
		o.chunks <- data
		<-o.stored
	}
}

func (o *output) Read(buf []byte) (int, error) {
	if o.rest == "" {
		// The tracker reads again only after storing what it read.
		if o.reading {
			o.stored <- struct{}{}
		}
		o.rest, o.reading = <-o.chunks
		if !o.reading {
			return 0, io.EOF
		}
	}
	n := copy(buf, o.rest)
	o.rest = o.rest[n:]
	return n, nil
}

// An input is the stdin of a process.
type input struct{ *process }

// NeverBlocks has the tracker write in the caller's goroutine, so that no
// input is on its way when the clock jumps.
func (input) NeverBlocks() {}

func (in input) Write(data []byte) (n int, err error) {
	in.locked(func() {
		if in.ended {
			err = io.ErrClosedPipe
			return
		}
		in.input += in.typed(string(data))
		if in.tape != nil {
			in.tape.source.Write(data)
		}
		n = len(data)
	})
	return n, err
}

func (in input) Close() error {
	in.locked(func() {
		in.closed = true
		if in.tape != nil && !in.ended {
			in.tape.source.CloseInput()
		}
	})
	return nil
}

var enterKeys = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// typed returns input as the process reads it. A terminal turns the Enter key, which is CR, into a newline.
func (p *process) typed(data string) string {
	if p.tty {
		return enterKeys.Replace(data)
	}
	return data
}

func describeInput(data string, ended bool) string {
	switch {
	case ended && data == "":
		return "the end of input"
	case ended:
		return fmt.Sprintf("%.200q, then the end of input", data)
	}
	return fmt.Sprintf("%.200q", data)
}
