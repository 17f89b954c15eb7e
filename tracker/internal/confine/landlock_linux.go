package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Unless a Spec has Visible, listing a folder is left free. A right covers all below
// its folder, so hiding the names in ~/.ssh would hide those in ~ and / too.
const (
	list      = unix.LANDLOCK_ACCESS_FS_READ_DIR
	readFile  = unix.LANDLOCK_ACCESS_FS_READ_FILE
	writeFile = readFile | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	useDevice = writeFile | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	writeDir  = writeFile | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
	// useSocket is needed only for a socket that was made outside the shell.
	useSocket = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	allRights = writeDir | useDevice | useSocket | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// scopesVersion is the first that keeps signals and abstract sockets inside a
// domain, and socketsVersion the first that can tell one named Unix socket from another.
const scopesVersion, socketsVersion = 6, 9

// newerParts is what Landlock gained after its first version. Where lack is empty, shells are confined as tightly without it.
var newerParts = []struct {
	version        int
	rights, scopes uint64
	lack           string
}{
	{2, unix.LANDLOCK_ACCESS_FS_REFER, 0, "Landlock's right to move files between folders (Linux 5.19), so a confined shell cannot"},
	{3, unix.LANDLOCK_ACCESS_FS_TRUNCATE, 0, "Landlock's control of truncation (Linux 6.2), so a confined shell can empty any file of its user's"},
	{5, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV, 0, "Landlock's control of device ioctls (Linux 6.10), so a confined shell can control the devices that it can read"},
	{scopesVersion, 0, unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET, "Landlock's control of signals (Linux 6.12), so a confined shell can signal any process of its user's"},
	{socketsVersion, useSocket, 0, ""},
}

func lackingIn(version int) []string {
	var lacking []string
	for _, part := range newerParts {
		if version < part.version && part.lack != "" {
			lacking = append(lacking, part.lack)
		}
	}
	return lacking
}

const sharedMemory = "/dev/shm"

// shared is what real programs write to, wherever they run.
var shared = map[string]uint64{
	"/dev/null": useDevice, "/dev/zero": useDevice, "/dev/full": useDevice,
	"/dev/tty": useDevice, "/dev/ptmx": useDevice, "/dev/pts": useDevice,
	sharedMemory: writeDir,
}

// A ruleset is a Landlock ruleset, and the state of the files that it was built from.
type ruleset struct {
	fd      int
	root    folder // where its paths begin
	handled uint64
	stamps  []stamp

	view   *View // nil for the machine's own
	mounts int64 // how many it had made
}

func newRuleset(spec Spec, version int, view *View) (*ruleset, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allRights}
	for _, part := range newerParts {
		if version < part.version {
			attr.Handled_access_fs &^= part.rights
		} else {
			attr.Scoped |= part.scopes
		}
	}
	if spec.Visible != nil {
		attr.Handled_access_fs |= list
	}
	r := &ruleset{view: view, handled: attr.Handled_access_fs}
	if view != nil {
		r.root = view.root
		r.mounts = view.mounts.Load()
		if view.Network { // Abstract sockets belong to a network, so all that they can reach are theirs.
			attr.Scoped &^= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
		}
	}
	var err error
	if r.fd, err = createRuleset(&attr); err != nil {
		return nil, os.NewSyscallError("landlock_create_ruleset", err)
	}
	if err := r.fill(spec); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *ruleset) close() { unix.Close(r.fd) }

func (r *ruleset) stale() bool {
	return r.view != nil && r.view.mounts.Load() != r.mounts || slices.ContainsFunc(r.stamps, stamp.changed)
}

func (r *ruleset) fill(spec Spec) error {
	var hidden []string
	for _, path := range spec.Hide {
		hidden = append(hidden, aliases(path)...)
	}
	if err := checkHidden(hidden, append([]string{sharedMemory}, spec.Write...)); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		// Root owns the disks, on which every hidden file can be read. With
		// something hidden in /dev its entries are taken singly, and disks left out.
		hidden = append(hidden, "/dev/mem")
	}
	for path, rights := range shared {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			if err := r.allow(target, rights); err != nil && !errors.Is(err, unix.ELOOP) && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	if err := errors.Join(r.allowEach("write", spec.Write, writeDir), r.allowEach("read", spec.Read, readFile), r.allowEach("socket", spec.Sockets, useSocket)); err != nil {
		return err
	}
	tree := treeOf(hidden)
	if spec.Visible == nil {
		return r.allowReading("/", tree)
	}
	for _, path := range spec.Visible {
		r.stamps = append(r.stamps, stampOf(r.root, path, false))
		if err := r.allowReading(path, tree.below(path)); err != nil {
			return err
		}
	}
	for _, path := range slices.Concat(spec.Visible, spec.Write, spec.Read) {
		if err := r.allow(path, list); err != nil && !outOfReach(err) {
			return err
		}
	}
	return nil
}

// allowEach adds a rule for each of the paths that exists.
func (r *ruleset) allowEach(kind string, paths []string, rights uint64) error {
	for _, path := range paths {
		r.stamps = append(r.stamps, stampOf(r.root, path, false))
		if err := r.allow(path, rights); errors.Is(err, unix.ELOOP) {
			return fmt.Errorf("the %s path %s passes through a symbolic link; give the path that it leads to", kind, path)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// allowReading lets all at path be read but what is hidden. Landlock has no
// rule that denies, so each neighbour of a hidden path, and of its ancestors, gets one that allows.
func (r *ruleset) allowReading(path string, hidden *tree) error {
	if hidden == nil {
		err := r.allow(path, readFile)
		if outOfReach(err) {
			return nil
		}
		return err
	}
	if hidden.whole {
		return nil
	}
	r.stamps = append(r.stamps, stampOf(folder{}, path, true))
	entries, err := os.ReadDir(path)
	switch {
	case errors.Is(err, unix.ENOTDIR):
		return r.allowReading(path, nil)
	case outOfReach(err):
		// A folder that cannot be listed, as /home may be, can still be passed through.
		for name := range hidden.children {
			if info, err := os.Lstat(filepath.Join(path, name)); err == nil {
				entries = append(entries, fs.FileInfoToDirEntry(info))
			}
		}
	case err != nil:
		return err
	}
	for _, entry := range entries {
		// A link needs no rule, being as readable as what it leads to, and a disk gets none.
		if kind := entry.Type(); kind == fs.ModeSymlink || kind == fs.ModeDevice {
			continue
		}
		if err := r.allowReading(filepath.Join(path, entry.Name()), hidden.children[entry.Name()]); err != nil {
			return err
		}
	}
	return nil
}

// outOfReach reports whether an error is about one file, which then stays
// unreadable, rather than about this process's resources.
func outOfReach(err error) bool {
	return err != nil && !errors.Is(err, unix.EMFILE) && !errors.Is(err, unix.ENFILE) && !errors.Is(err, unix.ENOMEM)
}

// allow adds a rule. It follows no link, or a shell could widen the next
// shell's rules by putting one in the place of a folder.
func (r *ruleset) allow(path string, rights uint64) error {
	if rights&r.handled == 0 {
		return nil
	}
	fd, err := r.root.open(path, unix.O_PATH, unix.RESOLVE_NO_SYMLINKS)
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if rights == writeDir && unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights = useDevice // all that Landlock takes for a single file
	}
	if err := addRule(r.fd, fd, rights&r.handled); err != nil {
		return &fs.PathError{Op: "landlock_add_rule", Path: path, Err: err}
	}
	return nil
}
