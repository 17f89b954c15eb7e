package approval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/paths"
)

const (
	// Version 2 adds needs. A file without any is written as version 1, which earlier releases read too.
	fileVersion = 2
	maxFile     = 16 << 20
	// keptIDLength is how much of a key is the id of a kept answer.
	keptIDLength = 12
)

// ErrNotFound means that no question or kept answer has an id.
var ErrNotFound = errors.New("no open question or kept answer has that id")

// Store is the path of a file that keeps each answer of Always. Any number of processes may
// share one. It is read at each use, so all of them see at once that an answer is forgotten.
// The empty Store has nothing, and can keep nothing.
type Store string

type file struct {
	Version int        `json:"version"`
	Answers []Question `json:"answers"`
}

// DefaultStore returns the user's Store, which is empty if there is no home folder.
func DefaultStore() Store {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) { // The XDG specification says to ignore a relative path.
		home, err := os.UserHomeDir()
		if err != nil || !filepath.IsAbs(home) {
			return ""
		}
		state = filepath.Join(home, ".local", "state")
	}
	return Store(filepath.Join(state, "shellhost", "approvals.json"))
}

// List returns the questions that were answered with always, oldest first.
func (s Store) List() ([]Question, error) {
	info, err := os.Stat(string(s))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case info.Mode().Perm()&0o022 != 0:
		return nil, fmt.Errorf("the approvals file %s grants nothing, since other users may write it; check it, and give it mode 0600", s)
	}
	var data []byte
	if err == nil {
		data, err = bounded.ReadFile(string(s), "an approvals file", maxFile)
	}
	var answers []Question
	if err == nil {
		answers, err = parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("the approvals file %s grants nothing and is left as it is: %w", s, err)
	}
	return answers, nil
}

func parse(data []byte) ([]Question, error) {
	damaged := func(cause any) error { return fmt.Errorf("it is damaged (%v); mend it or remove it", cause) }
	var head struct{ Version int }
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return nil, damaged(err)
	case head.Version > fileVersion:
		return nil, fmt.Errorf("it has version %d, and this shellhost reads version %d; upgrade shellhost", head.Version, fileVersion)
	case head.Version < 1:
		return nil, damaged("it lacks a version")
	}
	// A field that is not understood might narrow an answer, and would be lost at the next write.
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var f file
	if err := decoder.Decode(&f); err != nil {
		return nil, damaged(err)
	}
	for i, q := range f.Answers {
		if q.Unconfined || q.AlsoRun || q.ID != q.key()[:keptIDLength] {
			return nil, damaged(fmt.Sprintf("answer %d is not as it was given", i+1))
		}
	}
	return f.Answers, nil
}

// has reports whether an answer that is kept covers the question.
func (s Store) has(q Question) (bool, error) {
	answers, err := s.List()
	key := q.key()
	return slices.ContainsFunc(answers, func(kept Question) bool { return kept.ID == key[:keptIDLength] && kept.key() == key }), err
}

// keep adds the answer always for a question.
func (s Store) keep(q Question) error {
	return s.change(func(answers []Question) ([]Question, error) {
		for _, piece := range q.pieces() {
			piece.ID = piece.key()[:keptIDLength]
			answers = append(slices.DeleteFunc(answers, func(kept Question) bool { return kept.ID == piece.ID }), piece)
		}
		return answers, nil
	})
}

// Forget removes a kept answer. If there is none with that id, the error is ErrNotFound.
func (s Store) Forget(id string) error {
	without := func(answers []Question) ([]Question, error) {
		i := slices.IndexFunc(answers, func(kept Question) bool { return kept.ID == id })
		if i < 0 {
			return nil, ErrNotFound
		}
		return slices.Delete(answers, i, i+1), nil
	}
	answers, err := s.List() // Look first, so that a wrong id creates no folder.
	if err == nil {
		_, err = without(answers)
	}
	if err != nil {
		return err
	}
	return s.change(without)
}

// change reads the file, and replaces it in one step, while no other process does.
func (s Store) change(edit func([]Question) ([]Question, error)) error {
	if s == "" {
		return errors.New("there is nowhere to keep answers: set HOME or XDG_STATE_HOME")
	}
	path := paths.Resolve(string(s)) // A link into a folder of dotfiles stays a link.
	folder, err := lockFolder(filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("cannot write the approvals file %s: %w", s, err)
	}
	defer folder.Close()
	answers, err := s.List()
	if err == nil {
		answers, err = edit(answers)
	}
	if err != nil {
		return err
	}
	if err := replace(path, answers); err != nil {
		return fmt.Errorf("cannot write the approvals file %s: %w", s, err)
	}
	return nil
}

// lockFolder makes a folder and locks it. The file itself cannot be locked, as it is replaced.
func lockFolder(path string) (io.Closer, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// This polls, because a blocking flock would wait for ever on a stopped process that holds the lock.
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(2 * time.Millisecond) {
		err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return folder, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || time.Now().After(deadline) {
			return nil, errors.Join(fmt.Errorf("cannot lock its folder: %w", err), folder.Close())
		}
	}
}

func replace(path string, answers []Question) error {
	version := 1
	if slices.ContainsFunc(answers, Question.Widens) {
		version = fileVersion
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(file{version, answers}); err != nil {
		return err
	}
	if data.Len() > maxFile {
		return errors.New("it is full; forget some answers with shellhost deny")
	}
	if _, err := parse(data.Bytes()); err != nil { // JSON would change it, and the file would then be damaged.
		return errors.New("it cannot store a name that is not UTF-8")
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".approvals-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data.Bytes())
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
