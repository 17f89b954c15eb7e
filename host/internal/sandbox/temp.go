package sandbox

import "os"

// TempDir makes the folder that is the TMPDIR of the sandbox's shells. It returns their path for it, and one that
// leads there from outside, which is the same if it can be. Both are empty if the sandbox gives shells no TMPDIR.
func (s *Sandbox) TempDir() (inside, outside string, err error) {
	if s == nil || s.hooked {
		return "", "", nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", "", errClosed
	}
	if err := s.makeFolders(); err != nil {
		return "", "", err
	}
	inside, outside = s.tempNames()
	return inside, outside, os.MkdirAll(s.folders.temp(), 0o700)
}

// tempNames returns the two paths of TempDir. The caller holds mu.
func (s *Sandbox) tempNames() (inside, outside string) {
	// Python adds 32 bytes to TMPDIR for the path of a socket, and others add more.
	const longest = 60
	long := s.folders.temp()
	short := shortName(s.folders.scratch.path())
	switch {
	case !s.Isolated && len(long) <= longest:
		return long, long
	case s.folders.linkTemp() == nil:
		return short, short
	case s.Isolated: // The short name is a mount point inside, and needs no link there.
		return short, long
	}
	return long, long
}

// SessionFolder returns a folder that this sandbox's shells can write and no other confined
// shell can: its path for the host, and its path for them. Call it after Apply.
func (s *Sandbox) SessionFolder() (outside, inside string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.folders.scratch == nil {
		return "", "", errClosed
	}
	if s.folders.root == "" {
		if err := s.cfg.checkStray(s.folders.scratch.path(), s.Workspace); err != nil {
			return "", "", err
		}
	}
	if s.Isolated {
		return s.folders.temp(), shortName(s.folders.scratch.path()), nil
	}
	return s.folders.temp(), s.folders.temp(), nil
}
