package copies_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host/internal/sandbox/copies"
	"github.com/shellhost/shellhost/tracker/testdata/check"
	"golang.org/x/sys/unix"
)

// errNoNamespaces says why the tests run where they cannot mount.
var errNoNamespaces error

// TestMain runs the tests again, in user and mount namespaces of their own.
func TestMain(m *testing.M) {
	const marker = "COPIES_TEST_UNSHARED"
	if os.Getenv(marker) != "" {
		os.Exit(m.Run())
	}
	child := exec.Command("/proc/self/exe", os.Args[1:]...)
	child.Env = append(os.Environ(), marker+"=1")
	child.Stdout = os.Stdout
	child.Stderr = os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if errNoNamespaces = child.Start(); errNoNamespaces != nil {
		os.Exit(m.Run())
	}
	if err := child.Wait(); err != nil {
		os.Exit(1)
	}
}

// A rig is a store, mounted as a sandbox mounts it.
type rig struct {
	t                           testing.TB
	set                         copies.Set
	lower, changes, upper, view string
	mounted                     *os.File // the lower folder of the overlay; nil if the upper one is bound
}

func newRig(t testing.TB) *rig {
	t.Helper()
	if errNoNamespaces != nil {
		check.Lack(t, errNoNamespaces)
	}
	dir := t.TempDir()
	r := &rig{t: t, lower: dir + "/home/store", changes: dir + "/changes", upper: dir + "/changes/upper", view: dir + "/view"}
	for _, path := range []string{r.lower, r.upper, r.view} {
		check.Must(t, os.MkdirAll(path, 0o755))
	}
	r.mount()
	t.Cleanup(r.close)
	r.settle()
	return r
}

func (r *rig) mount() {
	r.t.Helper()
	lower, err := os.Open(r.lower)
	if errors.Is(err, fs.ErrNotExist) {
		check.Must(r.t, unix.Mount(r.upper, r.view, "", unix.MS_BIND, ""))
		return
	}
	check.Must(r.t, err)
	r.mounted = lower
	work := filepath.Join(r.changes, "work")
	check.Must(r.t, os.RemoveAll(work))
	check.Must(r.t, os.Mkdir(work, 0o700))
	options := fmt.Sprintf("userxattr,volatile,lowerdir=%s,upperdir=%s,workdir=%s", r.lower, r.upper, work)
	if err := unix.Mount("overlay", r.view, "overlay", 0, options); err != nil {
		check.Lack(r.t, fmt.Errorf("cannot mount an overlay: %w", err))
	}
}

func (r *rig) unmount() {
	_ = unix.Unmount(r.view, unix.MNT_DETACH) // It may not be mounted.
	r.mounted.Close()
	r.mounted = nil
}

// close ends the host. The next settle is a new one's.
func (r *rig) close() {
	r.t.Helper()
	err := r.asOwner(r.set.Close)
	r.unmount()
	check.Must(r.t, err)
}

// settle does what a host does before a start and at a reply.
func (r *rig) settle() {
	r.t.Helper()
	check.Must(r.t, r.set.Add(r.lower, r.changes))
	check.Must(r.t, r.asOwner(r.set.Settle))
	now, _ := os.Stat(r.lower)
	mounted, _ := r.mounted.Stat()
	if !os.SameFile(now, mounted) {
		r.unmount()
		r.mount()
		return
	}
	fd, err := unix.Fspick(unix.AT_FDCWD, r.view, unix.FSPICK_CLOEXEC)
	check.Must(r.t, err)
	defer unix.Close(fd)
	check.Must(r.t, unix.FsconfigReconfigure(fd))
}

// asOwner runs f without the capabilities that a host lacks.
func (r *rig) asOwner(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var all [2]unix.CapUserData
	check.Must(r.t, unix.Capget(&header, &all[0]))
	none := all
	none[0].Effective = 0
	none[1].Effective = 0
	check.Must(r.t, unix.Capset(&header, &none[0]))
	defer func() { check.Must(r.t, unix.Capset(&header, &all[0])) }()
	return f()
}

// tick waits until a change would be stamped later than any so far.
func tick(t testing.TB) {
	now := time.Now().UnixNano()
	check.Eventually(t, "the clock of files moves on", func() bool {
		var coarse unix.Timespec
		check.Must(t, unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &coarse))
		return coarse.Nano() > now
	})
}

func (r *rig) run(dir, script string) {
	r.t.Helper()
	shell := exec.Command("sh", "-ec", script)
	shell.Dir = dir
	if out, err := shell.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	tick(r.t)
}

// A tree has the text of each file, "/" for each folder, and "-> TARGET" for each link.
type tree map[string]string

func walk(t testing.TB, root string, describe func(path string, info fs.FileInfo) string) tree {
	t.Helper()
	found := tree{}
	check.Must(t, filepath.Walk(root+"/", func(path string, info fs.FileInfo, err error) error {
		switch {
		case path == root+"/":
			return nil
		case err == nil:
			found[path[len(root)+1:]] = describe(path, info)
		}
		return err
	}))
	return found
}

func read(t testing.TB, root string) tree {
	t.Helper()
	return walk(t, root, func(path string, info fs.FileInfo) string {
		if info.IsDir() {
			return "/"
		}
		if target, err := os.Readlink(path); err == nil {
			return "-> " + target
		}
		text, err := os.ReadFile(path)
		check.Must(t, err)
		return string(text)
	})
}

// stamps differs after any change below root.
func stamps(t testing.TB, root string) tree {
	t.Helper()
	return walk(t, root, func(_ string, info fs.FileInfo) string {
		st := info.Sys().(*syscall.Stat_t)
		return fmt.Sprint(st.Ino, st.Ctim, st.Mode, st.Size)
	})
}
