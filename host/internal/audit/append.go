package audit

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/shellhost/shellhost/abi"
)

// settleTime is how long a file must end in the middle of a line for that to
// count as torn, and not as another process's write in progress.
const settleTime = 20 * time.Millisecond

// append writes l on a line of its own, whatever other processes have left in the file.
// It takes no lock on the file, since any shell that can read it could hold that for ever.
func (f *File) append(l line) error {
	// Lines written to a file that was rotated or deleted would be lost.
	info, err := os.Stat(f.path)
	if err != nil || !os.SameFile(info, f.opened) {
		if err := f.open(); err != nil {
			return err
		}
		info = f.opened
	}
	torn := f.isTorn(info.Size())
	l.Time = time.Now().UTC().Format(abi.TimeLayout)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(l) // It has only strings and numbers.
	if torn {
		return f.put(append([]byte{'\n'}, text.Bytes()...))
	}
	return f.putWhole(text.Bytes(), info.Size())
}

// isTorn reports whether the file, which has this size, ends in a line that was cut short.
func (f *File) isTorn(size int64) bool {
	if f.reader == nil || size == f.end {
		return f.torn
	}
	if f.beginsLine(size) {
		return false
	}
	time.Sleep(settleTime)
	info, err := f.reader.Stat()
	return err != nil || info.Size() == size
}

func (f *File) beginsLine(offset int64) bool {
	var before [1]byte
	_, err := f.reader.ReadAt(before[:], offset-1)
	return err != nil || before[0] == '\n' // Nothing comes before the start of the file.
}

// putWhole appends a line, and does so again if it has landed behind a piece
// that another process wrote since the file had this size.
func (f *File) putWhole(text []byte, size int64) error {
	for {
		if err := f.put(text); err != nil || f.reader == nil {
			return err
		}
		if start := f.end - int64(len(text)); start == size || f.beginsLine(start) {
			return nil
		}
	}
}

func (f *File) put(text []byte) error {
	n, err := f.file.Write(text)
	if n > 0 {
		f.torn = text[n-1] != '\n'
		f.end, _ = f.file.Seek(0, io.SeekCurrent) // A pipe has no position, and no reader that needs one.
	}
	return err
}
