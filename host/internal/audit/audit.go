// Package audit appends a JSON line to a file for each thing that a client does
// to a shell. A line never holds input, output or environment values.
package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/event"
)

// A line is one entry, in version 1 of the format. Plugin and Tool are empty for what the operator does.
type line struct {
	Time     string     `json:"time"`
	Event    string     `json:"event"`
	Client   string     `json:"client"`
	Plugin   string     `json:"plugin"`
	Tool     string     `json:"tool"`
	ShellID  string     `json:"shellId,omitempty"`
	Command  string     `json:"command,omitempty"`
	Cwd      string     `json:"cwd,omitempty"`
	Code     abi.Code   `json:"code,omitempty"`
	Status   abi.Status `json:"status,omitempty"`
	ExitCode *int       `json:"exitCode,omitempty"`
	Signal   string     `json:"signal,omitempty"`
}

// File is an audit file. It is safe for concurrent use, also by several
// processes. A nil *File records nothing.
type File struct {
	path string

	mu     sync.Mutex // guards what follows, and is held while a line is written
	file   *os.File
	opened os.FileInfo
	torn   bool // the last line was cut short, by a full disk perhaps
}

// Open opens or creates the file, which only its owner may then read.
func Open(path string) (*File, error) {
	f := &File{path: path}
	if err := f.open(); err != nil {
		return nil, fmt.Errorf("cannot open the audit file: %w", err)
	}
	return f, nil
}

func (f *File) open() error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 {
		err = file.Chmod(0o600)
	}
	if err != nil {
		_ = file.Close()
		return err
	}
	_ = f.file.Close() // Every write to it was checked.
	f.file, f.opened, f.torn = file, info, endsMidLine(f.path, info)
	return nil
}

func endsMidLine(path string, info os.FileInfo) bool {
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

// write completes a line with the time and its source, and appends it.
func (f *File) write(by event.Source, l line) error {
	if f == nil {
		return nil
	}
	l.Client, l.Plugin, l.Tool = by.Client, by.Plugin, by.Tool
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.append(l); err != nil {
		return fmt.Errorf("cannot write the audit file: %w", err)
	}
	return nil
}

func (f *File) append(l line) error {
	// Lines written to a file that was rotated or deleted would be lost.
	if now, err := os.Stat(f.path); err != nil || !os.SameFile(now, f.opened) {
		if err := f.open(); err != nil {
			return err
		}
	}
	var text bytes.Buffer
	if f.torn {
		text.WriteByte('\n')
	}
	l.Time = time.Now().UTC().Format(abi.TimeLayout)
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(l) // It holds only strings and numbers.
	n, err := f.file.Write(text.Bytes())
	if n > 0 {
		f.torn = text.Bytes()[n-1] != '\n'
	}
	return err
}

// Close closes the file.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.file.Close()
}
