package confine_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/confine"
	"github.com/shellhost/shellhost/tracker/internal/proc"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func newRules(t testing.TB, spec confine.Spec) *confine.Rules {
	t.Helper()
	if _, err := confine.Support(); err != nil {
		check.Lack(t, err)
	}
	r, err := confine.New(spec)
	check.Must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

// run runs a program under a supervisor, confined by r unless that is nil, and returns its output.
func (y yard) run(t testing.TB, r *confine.Rules, argv ...string) (string, error) {
	t.Helper()
	var (
		pool proc.Pool
		mu   sync.Mutex
		out  []byte
	)
	defer pool.Close()
	collect := func(p []byte) {
		mu.Lock()
		defer mu.Unlock()
		out = append(out, p...)
	}
	p, err := proc.Start(&pool, proc.Spec{
		Program: argv[0], Argv: argv, Dir: string(y), Rules: r, NullStdin: true, Stdout: collect, Stderr: collect,
		Env: []string{"PATH=" + os.Getenv("PATH"), "GOCOVERDIR=" + string(y), "GORACE=atexit_sleep_ms=0"},
	})
	check.Must(t, err)
	exit, err := p.Wait()
	check.Must(t, errors.Join(err, p.WaitAlone()))
	p.Close()
	if exit.Code != 0 || exit.Signal != 0 {
		err = fmt.Errorf("exit code %d, signal %s", exit.Code, unix.SignalName(exit.Signal))
	}
	return string(out), err
}

// A yard is a folder in which a test tries shell lines.
type yard string

func newYard(t testing.TB, setup string) yard {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check.Must(t, err)
	yard(dir).allowed(t, nil, setup)
	return yard(dir)
}

func (y yard) at(names ...string) []string {
	for i, name := range names {
		names[i] = filepath.Join(string(y), name)
	}
	return names
}

func (y yard) allowed(t testing.TB, r *confine.Rules, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if out, err := y.run(t, r, "sh", "-c", line); err != nil {
			t.Errorf("%s: %v: %s", line, err, out)
		}
	}
}

// denied insists on the kernel's reason, so that a mistyped line cannot pass.
func (y yard) denied(t testing.TB, r *confine.Rules, lines ...string) {
	t.Helper()
	for _, line := range lines {
		out, err := y.run(t, r, "sh", "-c", line)
		if err == nil || !strings.Contains(out, "Permission denied") && !strings.Contains(out, "not permitted") && !strings.Contains(out, "cross-device") {
			t.Errorf("%s was not denied: %v: %.200s", line, err, out)
		}
	}
}

// bystander starts a process outside every confinement, and returns its id.
func bystander(t testing.TB) int {
	cmd := exec.CommandContext(t.Context(), "sleep", "600")
	check.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	return cmd.Process.Pid
}

func TestWrites(t *testing.T) {
	y := newYard(t, "mkdir in out out/d && echo a >out/f && echo a >file && ln -s ../out in/link")
	r := newRules(t, confine.Spec{Write: y.at("in", "file")})
	y.allowed(t, r,
		"cd in && echo a >f && : >f && mkdir d e && ln f d/hard && mv d e/ && ln -s f soft && mkfifo pipe && rm -r e soft pipe",
		"echo b >file", "cat out/f", "echo >/dev/null", "echo >/dev/stderr", `f=$(mktemp -p /dev/shm) && rm "$f"`,
		"cp /bin/sh in/sh && in/sh -c true")
	y.denied(t, r,
		"touch new", "touch out/new", "touch in/link/new", "echo >>out/f", "truncate -s0 out/f", "rm out/f", "rmdir out/d", "mkdir out/new",
		"mv out/f in/", "mv in/f out/", "ln out/f in/hard", "ln -s x out/new", "mkfifo out/new", "mv in moved", "rm file", "mknod in/null c 1 3")
	y.allowed(t, nil, `[ "$(cat out/f)" = a ]`)
}

func TestHiding(t *testing.T) {
	y := newYard(t, `mkdir -p in home/secret/own home/open real && ln -s ../real home/linked && ln -s ../later home/dangling &&
		ln -s secret home/alias && for f in home/secret/f home/key home/open/f home/f real/f; do echo a >$f; done`)
	r := newRules(t, confine.Spec{Write: y.at("in", "home/secret/own"), Hide: y.at("home/secret", "home/key", "home/linked", "home/dangling", "home/no/such", "home/f/below")})
	y.allowed(t, r, "cat home/f home/open/f /etc/passwd", "ls / . home", "echo a >home/secret/own/f && cat home/secret/own/f")
	y.denied(t, r, "cat home/secret/f", "cat home/key", "cat home/alias/f", "cat home/linked/f", "cat real/f",
		"cat /proc/self/root$PWD/home/key", "ln home/key in/hard", "ln -s ../home/key in/soft && cat in/soft")

	y.allowed(t, nil, "mkdir later home/no && for f in later/f home/no/such home/no/other home/new; do echo a >$f; done && mv home/f home/secret/moved")
	y.allowed(t, r, "cat home/new home/no/other")
	y.denied(t, r, "cat later/f", "cat home/no/such", "cat home/secret/moved")
}

func TestHidingBelowAFolderThatCannotBeListed(t *testing.T) {
	y := newYard(t, "mkdir -p homes/ann && echo a >homes/ann/f && echo a >homes/ann/key && chmod 111 homes")
	defer y.allowed(t, nil, "chmod 700 homes")
	r := newRules(t, confine.Spec{Hide: y.at("homes/ann/key")})
	y.allowed(t, r, "cat homes/ann/f")
	y.denied(t, r, "cat homes/ann/key")
}

func TestWritePathsMayComeAndGo(t *testing.T) {
	y := newYard(t, "mkdir out")
	r := newRules(t, confine.Spec{Write: y.at("in")})
	y.denied(t, r, "mkdir in")
	for range 2 {
		y.allowed(t, nil, "rm -rf in && mkdir in")
		y.allowed(t, r, "touch in/f")
	}
	y.allowed(t, nil, "rm -r in && ln -s out in")
	if _, _, _, err := r.Prepare(); err == nil || !strings.Contains(err.Error(), "symbolic link") {
		t.Errorf("a link in the place of a write path: %v", err)
	}
}

func TestRulesetIsKeptUntilItsFoldersChange(t *testing.T) {
	y := newYard(t, "mkdir home")
	r := newRules(t, confine.Spec{Hide: y.at("home/key")})
	// Other tests change the folders above, and a new one takes a tick to settle.
	for tries := 0; r.Stale(); tries++ {
		if tries == 1000 {
			t.Fatal("the ruleset is built for every start")
		}
		y.allowed(t, r, "true")
	}
	y.allowed(t, nil, "touch home/new")
	if !r.Stale() {
		t.Error("a new neighbour went unnoticed")
	}
}

func TestBadSpecs(t *testing.T) {
	y := newYard(t, "mkdir in && ln -s in/key link")
	closed := newRules(t, confine.Spec{})
	check.Must(t, closed.Close())
	if _, _, _, err := closed.Prepare(); err == nil {
		t.Error("closed rules prepare a start")
	}
	for _, spec := range []confine.Spec{
		{Write: []string{"relative"}},
		{Write: y.at("in"), Hide: y.at("in/key")},
		{Write: y.at("in"), Hide: y.at("in")},
		{Write: y.at("in"), Hide: y.at("link")},
		{Write: []string{"/"}, Hide: y.at("in")},
		{Hide: []string{"/dev/shm/key"}},
	} {
		if _, err := confine.New(spec); err == nil {
			t.Errorf("%+v is taken", spec)
		}
	}
}

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	other := bystander(t)
	y, r := newYard(t, ""), newRules(t, confine.Spec{})
	lines := []string{fmt.Sprintf("cat /proc/%d/environ >/dev/null", other)}
	if lacking, _ := confine.Support(); len(lacking) == 0 { // Signals came last, in Linux 6.12.
		lines = append(lines, fmt.Sprint("kill -CONT ", other), "kill -0 $PPID")
	}
	y.allowed(t, nil, lines...)
	y.denied(t, r, lines...)
	y.allowed(t, r, "sleep 60 & kill $!", "cat /proc/$$/environ")
}

func TestRootKeepsFewPowers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("not root")
	}
	y, r := newYard(t, ""), newRules(t, confine.Spec{})
	out, err := y.run(t, r, "sh", "-c", "grep CapPrm /proc/self/status")
	check.Must(t, err)
	var kept uint64
	_, err = fmt.Sscanf(out, "CapPrm: %x", &kept)
	check.Must(t, err)
	const roundLandlock = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_PERFMON | 1<<unix.CAP_SYS_MODULE | 1<<unix.CAP_SYS_RAWIO |
		1<<unix.CAP_SYS_PTRACE | 1<<unix.CAP_BPF | 1<<unix.CAP_DAC_READ_SEARCH | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_NET_ADMIN
	if kept&roundLandlock != 0 {
		t.Errorf("it has %#x", kept)
	}

	// A disk of this test's own, with a number that no driver has: opening it never reads anything.
	if err := unix.Mknod(y.at("disk")[0], unix.S_IFBLK|0o600, int(unix.Mkdev(60, 0))); err != nil {
		t.Skip(err)
	}
	if out, _ := y.run(t, r, "sh", "-c", "cat disk"); !strings.Contains(out, "No such device") {
		t.Skip("the folder allows no devices: ", out)
	}
	y.denied(t, newRules(t, confine.Spec{Hide: y.at("neighbour")}), "cat disk")
}

func TestOlderKernels(t *testing.T) {
	y := newYard(t, "mkdir in")
	here, _ := confine.Support()
	for version, lacks := range map[int]int{1: 4, 2: 3, 3: 2, 4: 2, 5: 1} {
		if lacks < len(here) { // This kernel is older still.
			continue
		}
		old := newRules(t, confine.Spec{Write: y.at("in")})
		check.Must(t, old.Downgrade(version))
		y.allowed(t, old, "echo a >in/f", "kill -0 $PPID")
		y.denied(t, old, "touch f")
		if lacking := confine.LackingIn(version); len(lacking) != lacks || !strings.Contains(lacking[lacks-1], "signals") {
			t.Errorf("version %d lacks %q", version, lacking)
		}
	}
}
