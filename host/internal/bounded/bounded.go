// Package bounded reads the files that people name, which may turn out to be
// huge, endless, or a pipe that nobody writes to.
package bounded

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// maxStream is the most that is taken from a pipe or device. Its size is not
// known beforehand, so all of this is in memory by the time that it is refused.
const maxStream = 64 << 20

// How long a pipe or device may take to open, and then to end. The second is
// long, because the program that writes a pipe may first ask for a password.
var openTime, readTime = 3 * time.Second, 2 * time.Minute

// ReadFile returns the contents of a file of at most limit bytes, a whole
// number of MiB. In errors, what names the kind of file, as in "a module".
func ReadFile(path, what string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		if limit > maxStream {
			what += " from a pipe or device"
			limit = maxStream
		}
		return readStream(path, what, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err = file.Stat(); err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, tooLarge(path, what, limit)
	}
	// The file may grow, and those in /proc claim to be empty.
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, limit+1))
	if int64(data.Len()) > limit {
		return nil, tooLarge(path, what, limit)
	}
	return data.Bytes(), err
}

func tooLarge(path, what string, limit int64) error {
	return fmt.Errorf("%s is over %d MiB, the limit for %s; is it the right file?", path, limit>>20, what)
}

// readStream leaves the blocking calls to a goroutine. With O_NONBLOCK, a pipe
// whose writer has yet to come would read as an empty file.
func readStream(path, what string, limit int64) ([]byte, error) {
	var data []byte
	opened := make(chan *os.File)
	abandoned := make(chan struct{})
	done := make(chan error, 1)
	go func() {
		file, err := os.Open(path)
		if err != nil {
			done <- err
			return
		}
		defer file.Close()
		select {
		case opened <- file:
			data, err = io.ReadAll(io.LimitReader(file, limit+1))
			done <- err
		case <-abandoned:
		}
	}()

	var file *os.File
	select {
	case file = <-opened:
	case err := <-done:
		return nil, err
	case <-time.After(openTime):
		close(abandoned)
		releaseReader(path)
		return nil, fmt.Errorf("nothing opened %s for writing within the limit of %v; start its writer first, or name a plain file", path, openTime)
	}
	select {
	case err := <-done:
		if int64(len(data)) > limit {
			return nil, tooLarge(path, what, limit)
		}
		return data, err
	case <-time.After(readTime):
		_ = file.Close() // This ends the read.
		return nil, fmt.Errorf("%s did not end within the limit of %v; have its writer close it, or name a plain file", path, readTime)
	}
}

// releaseReader unblocks a reader's open of a named pipe, by opening it for writing.
func releaseReader(path string) {
	if info, err := os.Stat(path); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return
	}
	if file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		_ = file.Close()
	}
}
