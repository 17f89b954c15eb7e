// Package audit appends a JSON line to a file for each thing that a client does
// to a shell. A line never contains input, output or environment values.
package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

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
	Target   string     `json:"target,omitempty"`

	ApprovalID string    `json:"approvalId,omitempty"`
	Unconfined bool      `json:"unconfined,omitempty"`
	Needs      abi.Needs `json:"needs,omitzero"`
	AlsoRun    bool      `json:"alsoRun,omitempty"`
	Answer     string    `json:"answer,omitempty"`
	By         string    `json:"by,omitempty"`
}

// File is an audit file. It is safe for concurrent use, also by several
// processes. A nil *File records nothing.
type File struct {
	path string

	mu     sync.Mutex // guards what follows, and is held while a line is written
	file   *os.File
	opened os.FileInfo
	reader *os.File // the same file, or nil if it is not one that can be read back
	end    int64    // where this process's last write ended
	torn   bool     // that write was cut short, by a full disk perhaps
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
	var reader *os.File
	if err == nil && info.Mode().IsRegular() {
		if reader, err = os.Open(f.path); errors.Is(err, fs.ErrPermission) {
			err = nil
		}
	}
	if err != nil {
		_ = file.Close()
		return err
	}
	_ = f.file.Close() // Every write was checked.
	_ = f.reader.Close()
	f.file = file
	f.opened = info
	f.reader = reader
	f.end = 0
	f.torn = false
	return nil
}

// write completes a line with the time and its source, and appends it.
func (f *File) write(by event.Source, l line) error {
	if f == nil {
		return nil
	}
	l.Client = by.Client
	l.Plugin = by.Plugin
	l.Tool = by.Tool
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.append(l); err != nil {
		return fmt.Errorf("cannot write the audit file: %w", err)
	}
	return nil
}

// Close closes the file.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.reader.Close()
	return f.file.Close()
}
