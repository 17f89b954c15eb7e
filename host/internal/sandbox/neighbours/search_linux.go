package neighbours

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A search finds the servers and the files of sockets. It is kept for one call.
type search struct {
	isInside func(pid int) bool
	atlas    atlas
	read     map[int]bool   // the processes whose descriptors have been read
	owners   map[string]int // by what those lead to
}

// identify finds who serves a socket.
func (s *search) identify(found *socket) {
	if found.sought {
		return
	}
	found.sought = true
	if self := os.Geteuid(); self != 0 && found.user >= 0 && found.user != self {
		return
	}
	found.server = s.owner(fmt.Sprintf("socket:[%d]", found.inode))
	found.inside = found.server != 0 && s.isInside(found.server)
}

// owner returns a process with a descriptor that leads to target, or zero.
func (s *search) owner(target string) int {
	if s.read == nil {
		s.read = map[int]bool{}
		s.owners = map[string]int{}
	}
	// A daemon may hand its socket to a child, and end, while this looks.
	for range 3 {
		for _, pid := range allProcesses() {
			if owner := s.owners[target]; owner != 0 {
				return owner
			}
			if s.read[pid] {
				continue
			}
			s.read[pid] = true
			for _, fd := range list(proc(pid, "fd")) {
				link, _ := os.Readlink(proc(pid, "fd/"+fd))
				s.owners[link] = cmp.Or(s.owners[link], pid)
			}
		}
	}
	return s.owners[target]
}

// locate finds the file of a socket, whose name means what it did to its server at the time.
func (s *search) locate(found *socket) {
	found.located = true
	absolute := filepath.IsAbs(found.name)
	if absolute && found.file != 0 && s.try(found, os.Getpid(), found.name) {
		return
	}
	s.identify(found)
	switch {
	case found.inside:
	case absolute:
		s.try(found, cmp.Or(found.server, found.neighbour), found.name)
	case found.server != 0:
		for _, folder := range workingDirectories(found.server) {
			if s.try(found, found.server, folder+"/"+found.name) {
				return
			}
		}
	}
}

// workingDirectories returns that of a process, and the one that it started in, which a daemon leaves.
func workingDirectories(pid int) (folders []string) {
	if now, err := os.Readlink(proc(pid, "cwd")); err == nil {
		folders = append(folders, now)
	}
	variables, _ := os.ReadFile(proc(pid, "environ"))
	for variable := range strings.SplitSeq(string(variables), "\x00") {
		if start, ok := strings.CutPrefix(variable, "PWD="); ok {
			folders = append(folders, start)
		}
	}
	return folders
}

// try looks for the file of a socket at a path as pid sees it, and then beside that: ssh, for one, binds a temporary name.
func (s *search) try(found *socket, pid int, path string) bool {
	root, err := unix.Open(proc(pid, "root"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(root)
	parent, name := filepath.Split(path)
	folder, err := unix.Openat2(root, parent, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil { // It refuses ".." while anything on the machine is being renamed.
		folder, err = unix.Openat(root, "."+parent, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return false
	}
	defer unix.Close(folder)
	if s.take(found, pid, folder, name) {
		return true
	}
	entries, _ := os.ReadDir(pathOf(folder))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		likely := found.file != 0 || strings.HasPrefix(name, entry.Name())
		return likely && entry.Type() == os.ModeSocket && s.take(found, pid, folder, entry.Name())
	})
}

// take records a file as the socket's, unless it is another.
func (s *search) take(found *socket, pid, folder int, name string) bool {
	fd, err := unix.Openat(folder, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFSOCK || found.file != 0 && found.file != uint32(st.Ino) {
		return false
	}
	found.id = idOf(&st)
	found.file = uint32(st.Ino)
	found.paths = s.atlas.locate(pid, fd)
	return true
}

// follow brings the paths of a socket up to date.
func (s *search) follow(found *socket) {
	if slices.ContainsFunc(found.paths, func(path string) bool { return !found.id.isAt(path) }) {
		last := found.paths[0]
		found.paths = nil
		if found.pinned != nil {
			found.paths = s.atlas.locate(os.Getpid(), int(found.pinned.Fd()))
			found.pinned.Close()
			found.pinned = nil
		}
		if found.paths == nil {
			s.try(found, os.Getpid(), last)
		}
	}
	if found.pinned == nil && len(found.paths) > 0 {
		found.pinned, _ = os.OpenFile(found.paths[0], unix.O_PATH|unix.O_NOFOLLOW, 0)
	}
}
