package neighbours

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/shellhost/shellhost/host/internal/paths"
	"golang.org/x/sys/unix"
)

const pidFile = "postmaster.pid"

// databases finds PostgreSQL's data folders, which are the working directories of all its processes.
// An old process that becomes a server by exec is found through the children that it then starts.
type databases struct {
	isInside  func(pid int) bool
	newcomers newcomers
	found     map[fileID]*database
}

// A database is a data folder that is in use.
type database struct {
	id              fileID
	paths           []string
	inside, outside group
	claim           claim
}

func (d *databases) pidFiles(writable []string) (files []string) {
	d.newcomers.each(d.look)
	for id, db := range d.found {
		inside := db.inside.member()
		outside := db.outside.member()
		if inside == 0 {
			db.claim.release()
		}
		switch {
		case outside != 0:
			for _, folder := range db.within(writable, outside) {
				file := filepath.Join(folder, pidFile)
				if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
					files = append(files, file)
				}
			}
		case inside == 0:
			delete(d.found, id)
		case len(db.within(writable, inside)) > 0:
			db.claim.renew(inside, id)
		}
	}
	return files
}

// look notes a process if it is a server, or the child of one. To be in a data folder is not enough:
// so is the user's shell, and a second server that is about to give up.
func (d *databases) look(pid int) {
	var st unix.Stat_t
	if unix.Lstat(proc(pid, "cwd/"+pidFile), &st) != nil {
		return
	}
	folder, id, err := openWorkingDirectory(pid)
	if err != nil {
		return
	}
	defer unix.Close(folder)
	first, _, _ := bytes.Cut(readIn(folder, pidFile), []byte("\n"))
	server, err := strconv.Atoi(string(bytes.TrimPrefix(first, []byte("-")))) // It is negative in single-user mode.
	if err != nil || server == 0 {
		return
	}
	status, _ := os.ReadFile(proc(pid, "status"))
	parent := lastNumber(status, "PPid:")
	parentStatus, _ := os.ReadFile(proc(parent, "status"))
	title, _ := os.ReadFile(proc(pid, "cmdline"))
	if lastNumber(parentStatus, "NSpid:") == server && id.isWorkingDirectoryOf(parent) {
		d.note(parent, id)
	}
	// Children go on writing for a while if their server is killed.
	if lastNumber(status, "NSpid:") == server || bytes.HasPrefix(title, []byte("postgres: ")) {
		d.note(pid, id)
	}
}

func (d *databases) note(pid int, id fileID) {
	db := d.found[id]
	if db == nil {
		users := group{belongs: id.isWorkingDirectoryOf}
		db = &database{id: id, inside: users, outside: users}
		d.found[id] = db
	}
	switch {
	case slices.Contains(db.inside.pids, pid):
	case d.isInside(pid):
		db.inside.add(pid)
	default:
		db.outside.add(pid)
	}
}

// within returns the folder's paths that lie in the given ones. It is the working directory of pid.
func (db *database) within(folders []string, pid int) (found []string) {
	if db.paths == nil || slices.ContainsFunc(db.paths, func(path string) bool { return !db.id.isAt(path) }) {
		folder, _, err := openWorkingDirectory(pid)
		if err != nil {
			return nil
		}
		defer unix.Close(folder)
		db.paths = append([]string{}, atlas{}.locate(pid, folder)...) // Not nil, so as not to look again.
	}
	for _, path := range db.paths {
		if paths.WithinAny(folders, path) {
			found = append(found, path)
		}
	}
	return found
}

func (d *databases) close() {
	d.newcomers.close()
	for _, db := range d.found {
		db.claim.release()
	}
}

func (id fileID) isWorkingDirectoryOf(pid int) bool {
	var st unix.Stat_t
	return unix.Stat(proc(pid, "cwd"), &st) == nil && idOf(&st) == id
}

func openWorkingDirectory(pid int) (fd int, id fileID, err error) {
	fd, err = unix.Open(proc(pid, "cwd"), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, id, err
	}
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		unix.Close(fd)
		return -1, id, err
	}
	return fd, idOf(&st), nil
}

// openIn opens a plain file, and for writing only one that has no other name. A shell may have put anything in its place.
func openIn(folder int, name string, access int) (int, error) {
	found, err := unix.Openat(folder, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(found)
	var st unix.Stat_t
	if unix.Fstat(found, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || access != unix.O_RDONLY && st.Nlink != 1 {
		return -1, unix.EINVAL
	}
	return unix.Open(pathOf(found), access|unix.O_NONBLOCK|unix.O_CLOEXEC, 0) // Not to wait for a lease.
}

// readIn returns the start of a file, or nothing.
func readIn(folder int, name string) []byte {
	fd, err := openIn(folder, name, unix.O_RDONLY)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	return readStart(fd)
}

func readStart(fd int) []byte {
	text := make([]byte, 4096)
	size, _ := unix.Pread(fd, text, 0)
	return text[:max(size, 0)]
}
