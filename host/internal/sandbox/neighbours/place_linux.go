package neighbours

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
	"golang.org/x/sys/unix"
)

type fileID struct{ device, inode uint64 }

//nolint:unconvert // The types differ between architectures.
func idOf(st *unix.Stat_t) fileID { return fileID{uint64(st.Dev), uint64(st.Ino)} }

// isAt reports whether path leads to the file, through no link.
func (id fileID) isAt(path string) bool {
	var st unix.Stat_t
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil { // The call itself may be what was refused.
		return unix.Lstat(path, &st) == nil && idOf(&st) == id && paths.Resolve(path) == path
	}
	defer unix.Close(fd)
	return unix.Fstat(fd, &st) == nil && idOf(&st) == id
}

func pathOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// A mount shows the folder root of a file system at point.
type mount struct{ id, device, root, point string }

// An atlas has the mounts of each process that was asked about. It is kept for one call.
type atlas map[int][]mount

func (a atlas) mounts(pid int) []mount {
	if known, ok := a[pid]; ok {
		return known
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	text, _ := os.ReadFile(proc(pid, "mountinfo"))
	var all []mount
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 {
			all = append(all, mount{fields[0], fields[2], unescape(fields[3]), unescape(fields[4])})
		}
	}
	a[pid] = all
	return all
}

// locate returns the host's real paths to a file that was opened among the mounts of pid.
// A container has it at a path of its own, and a bind mount gives it several.
func (a atlas) locate(pid, fd int) (found []string) {
	var st unix.Stat_t
	theirs, err := os.Readlink(pathOf(fd))
	if err != nil || unix.Fstat(fd, &st) != nil {
		return nil
	}
	for _, path := range sorted(append(a.translate(pid, fd, theirs), theirs)) {
		if idOf(&st).isAt(path) {
			found = append(found, path)
		}
	}
	return found
}

func (a atlas) translate(pid, fd int, path string) (ours []string) {
	var st unix.Statx_t
	if unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &st) != nil {
		return nil
	}
	id := strconv.FormatUint(st.Mnt_id, 10)
	for _, from := range a.mounts(pid) {
		if from.id != id || !paths.Within(from.point, path) {
			continue
		}
		onDevice := filepath.Join(from.root, path[len(from.point):])
		for _, to := range a.mounts(os.Getpid()) {
			if to.device == from.device && paths.Within(to.root, onDevice) {
				ours = append(ours, filepath.Join(to.point, onDevice[len(to.root):]))
			}
		}
	}
	return ours
}
