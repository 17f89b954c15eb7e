package tools

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// files looks at files that need not exist, and at each name once.
type files struct {
	untrusted paths.Untrusted
	known     map[string]entry
	// shortage is the first error that came from a lack of descriptors or memory, after which nothing that was not found is known to be absent.
	shortage error
}

// An entry is what a path leads to.
type entry struct {
	target string // without links, whether or not it exists
	exists bool
	mode   fs.FileMode
	// link is the text of the path's last name, if that is a link.
	link string
	// planted means that a link on the way lies in an untrusted folder.
	planted bool
}

func (e entry) isFile() bool    { return e.exists && e.mode.IsRegular() }
func (e entry) isProgram() bool { return e.isFile() && e.mode&0o111 != 0 }

// follow takes a clean, absolute path.
func (s *files) follow(path string) entry {
	if path == "/" || !filepath.IsAbs(path) {
		return entry{target: path, exists: path == "/", mode: fs.ModeDir}
	}
	if e, ok := s.known[path]; ok {
		return e
	}
	slash := strings.LastIndexByte(path, '/')
	dir, name := path[:max(slash, 1)], path[slash+1:]
	parent := s.follow(dir)
	e := entry{target: path, planted: parent.planted}
	if parent.target != dir {
		e.target = filepath.Join(parent.target, name)
	}
	s.known[path] = e // A loop of links ends here, at nothing.
	if !parent.exists {
		return e
	}
	info, err := os.Lstat(e.target)
	s.note(err)
	switch {
	case err != nil:
	case info.Mode().Type() == fs.ModeSymlink:
		text, _ := os.Readlink(e.target) // A link that has just gone leads to its folder.
		planted := e.planted || paths.WithinAny(s.untrusted, e.target)
		e = s.followText(parent, text)
		e.link = text
		e.planted = e.planted || planted
	default:
		e.exists = true
		e.mode = info.Mode()
	}
	s.known[path] = e
	return e
}

// followText follows the text of a link in a folder. It goes name by name, since .. after a link does not undo it.
func (s *files) followText(e entry, text string) entry {
	if filepath.IsAbs(text) {
		e = s.follow("/")
	}
	for name := range strings.SplitSeq(text, "/") {
		planted := e.planted
		e = s.follow(filepath.Join(e.target, name))
		e.planted = e.planted || planted
	}
	return e
}

func (s *files) note(err error) {
	if err == nil {
		return
	}
	if errno, _ := errors.AsType[syscall.Errno](err); errno.Temporary() || errno == syscall.ENOMEM {
		s.shortage = cmp.Or(s.shortage, fmt.Errorf("cannot find the user's tools and their settings: %w", err))
	}
}

// read returns at most limit bytes of a file. It returns false if there is none that the user may read, and for a pipe or a device.
func (s *files) read(path string, limit int64) (string, bool) {
	e := s.follow(path)
	if !e.isFile() {
		return "", false
	}
	file, err := s.open(e.target)
	s.note(err)
	if err != nil {
		return "", false
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit))
	s.note(err)
	return string(text), err == nil
}

// open takes a path without links. In an untrusted folder a shell may have made one since, so there it does not leave that folder.
func (s *files) open(target string) (*os.File, error) {
	const flags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY
	for _, dir := range s.untrusted {
		if name, ok := strings.CutPrefix(target, dir+"/"); ok {
			root, err := os.OpenRoot(dir)
			if err != nil {
				return nil, err
			}
			defer root.Close()
			return root.OpenFile(name, flags, 0)
		}
	}
	return os.OpenFile(target, flags, 0)
}

// list returns the entries of a folder, in order.
func (s *files) list(dir string) []os.DirEntry {
	if e := s.follow(dir); !e.exists || !e.mode.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(dir)
	s.note(err)
	return entries
}
