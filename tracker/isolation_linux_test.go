package tracker_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// An isolatedBench runs shells in an Isolation, with rules that let them write to all of its folder.
type isolatedBench struct {
	*bench
	in    *tracker.Isolation
	rules *tracker.Confinement
}

func newIsolatedBench(t *testing.T, opts tracker.Options) isolatedBench {
	in, err := tracker.NewIsolation(true)
	if err != nil {
		check.Lack(t, err)
	}
	t.Cleanup(in.Close)
	b := newBench(t, opts)
	b.dir, err = filepath.EvalSymlinks(b.dir)
	check.Must(t, err)
	rules, err := in.Confine(tracker.ConfineRules{Write: []string{b.dir}})
	check.Must(t, err)
	t.Cleanup(func() { _ = rules.Close() })
	return isolatedBench{b, in, rules}
}

func (b isolatedBench) output(line string) string {
	b.t.Helper()
	sh := b.start(tracker.Command{Line: "exec 2>&1; " + line, Confine: b.rules})
	b.exit(sh)
	return string(sh.Stdout())
}

func TestMounts(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name         string
		kind         tracker.MountKind
		source       string
		line, prints string
	}{
		{"readable", tracker.MountReadable, "other", "cat d/f; touch d/f", "other\ntouch: .*Read-only"},
		{"writable", tracker.MountWritable, "other", "echo new >d/f; cat other/f", "new"},
		{"copy", tracker.MountCopy, "changes", "cat d/f; echo new >d/f; cat d/f changes/upper/f", "d\nnew\nnew"},
		{"protected", tracker.MountProtected, "", "cat d/f; rm d/f; mv d e", "d\nrm: .*Read-only.*\nmv: .*busy"},
		{"pinned", tracker.MountPinned, "", "ln other/f d/g && mv d e", "^mv: .*busy"},
		{"frame", tracker.MountFrame, "", "cat d/f; touch d/g; mv d e", "d\ntouch: .*Read-only.*\nmv: .*busy"},
		{"hidden", tracker.MountHidden, "", "ls d; cat d/f", "ls: .*denied\ncat: .*denied"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b := newIsolatedBench(t, tracker.Options{})
			b.exit(b.line("for d in d other; do mkdir $d; echo $d >$d/f; done"))
			if _, err := b.Start(t.Context(), tracker.Command{Line: "true", Dir: b.dir, Confine: b.rules}); err == nil || !strings.Contains(err.Error(), "out of the sandbox's view") {
				t.Errorf("before any mount: %v", err)
			}
			m := tracker.Mount{Kind: c.kind, Path: b.dir + "/d"}
			if c.source != "" {
				m.Source = filepath.Join(b.dir, c.source)
			}
			check.Must(t, errors.Join(b.in.Mount(tracker.Mount{Kind: tracker.MountWritable, Path: b.dir, Source: b.dir}), b.in.Mount(m)))
			mounts := b.output("grep -c " + b.dir + " /proc/self/mountinfo")
			check.Must(t, b.in.Mount(m))
			check.Equal(t, "mounts after the same again", b.output("grep -c "+b.dir+" /proc/self/mountinfo"), mounts)
			if out := b.output(c.line); !regexp.MustCompile(c.prints).MatchString(out) {
				t.Errorf("got %q, want %q", out, c.prints)
			}
			text, err := os.ReadFile(b.dir + "/d/f")
			check.Equal(t, "the machine's file", fmt.Sprint(string(text), err), "d\n<nil>")
		})
	}
}

func TestIsolationRefusals(t *testing.T) {
	t.Parallel()
	b := newIsolatedBench(t, tracker.Options{})
	b.exit(b.line("mkdir d && touch d/f && ln -s d link"))
	check.Must(t, b.in.Mount(tracker.Mount{Kind: tracker.MountWritable, Path: b.dir, Source: b.dir}))
	hide := func(name string) error {
		return b.in.Mount(tracker.Mount{Kind: tracker.MountHidden, Path: filepath.Join(b.dir, name)})
	}
	check.Equal(t, "a missing path", hide("absent"), fs.ErrNotExist)
	check.Equal[error](t, "a path through a link", hide("link/f"), syscall.ELOOP)
	for _, m := range []tracker.Mount{{Path: b.dir}, {Kind: tracker.MountHidden, Path: "d"}, {Kind: tracker.MountWritable, Path: b.dir}} {
		if b.in.Mount(m) == nil {
			t.Errorf("%+v was mounted", m)
		}
	}

	check.Equal(t, "alive", tracker.Unstable.IsolationAlive(b.in), true)
	b.in.Close()
	<-tracker.Unstable.IsolationDone(b.in)
	check.Equal(t, "alive once closed", tracker.Unstable.IsolationAlive(b.in), false)
	check.Equal(t, "a mount fails once closed", hide("d") != nil, true)
	for _, b := range []isolatedBench{b, newIsolatedBench(t, tracker.Options{NoSupervisor: true})} {
		if sh, err := b.Start(t.Context(), tracker.Command{Line: "touch ran", Dir: b.dir, Confine: b.rules}); err == nil {
			check.Equal(t, "the status of a shell that cannot be isolated", b.exit(sh).Status, tracker.StatusError)
		}
		_, err := os.Stat(b.dir + "/ran")
		check.Equal(t, "its file", err, fs.ErrNotExist)
	}
}

// The limit is lowered in a user namespace of the test's own, and so not for the machine.
func TestRefusedNamespacesNameTheMend(t *testing.T) {
	t.Parallel()
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	child := exec.Command(self(t))
	child.Env = []string{"CHILD=no-namespaces"}
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "max_mnt_namespaces") || !strings.Contains(string(out), "with sysctl") {
		t.Errorf("%v: %s", err, out)
	}
}

func init() {
	children["no-namespaces"] = func() {
		if users, _ := os.ReadFile("/proc/self/uid_map"); !strings.HasSuffix(string(users), " 1\n") {
			panic("this is not the test's own user namespace")
		}
		if err := os.WriteFile("/proc/sys/user/max_mnt_namespaces", []byte("0"), 0); err != nil {
			panic(err)
		}
		fmt.Println(tracker.Unstable.IsolationSupport())
	}
}
