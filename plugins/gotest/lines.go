package main

import "bytes"

// longestLine bounds what a lineWriter buffers. The go command splits long
// output into short events, so only stray text can reach it.
const longestLine = 1 << 20

// A lineWriter hands on each line that is written to it, with its newline.
type lineWriter struct {
	each    func(line []byte)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		whole := line[len(line)-1] == '\n'
		if whole && len(w.partial) == 0 {
			w.each(line)
			continue
		}
		w.partial = append(w.partial, line...)
		if whole || len(w.partial) > longestLine {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.each(w.partial)
		w.partial = w.partial[:0]
	}
}
