package control

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// shortDir is a private folder with a name short enough for a socket.
func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "control-")
	check.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// newHost loads no plugins: these tests start shells on the tracker itself.
func newHost(t *testing.T, limits host.Limits) *host.Host {
	h, err := host.New(t.Context(), host.Config{Workspace: t.TempDir(), CacheDir: t.TempDir(), Limits: limits})
	check.Must(t, err)
	t.Cleanup(func() { h.Close() })
	return h
}

// serveShell starts a host with one shell, and returns that as the operator sees it.
func serveShell(t *testing.T, limits host.Limits, line string) (*tracker.Shell, Shell) {
	t.Parallel()
	h, dir := newHost(t, limits), filepath.Join(shortDir(t), "made")
	server, err := Listen(dir, h, Settings{})
	check.Must(t, err)
	t.Cleanup(func() { server.Close() })
	client, err := h.Client("ann", host.ClientOptions{})
	check.Must(t, err)
	shell, err := client.Tracker().Start(t.Context(), tracker.Command{Line: line, Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")}})
	check.Must(t, err)
	shells, err := List(t.Context(), dir, func(err error) { t.Error(err) })
	if err != nil || len(shells) != 1 || shells[0].ID != shell.ID() || shells[0].Client != "ann" || shells[0].HostPID != os.Getpid() {
		t.Fatalf("listed %+v, %v", shells, err)
	}
	return shell, shells[0]
}

func TestLongOutputArrivesWholeAndStreamByStream(t *testing.T) {
	shell, listed := serveShell(t, host.Limits{}, "seq 300000 400000 >&2; seq 200000")
	<-shell.Done()
	var got []byte
	check.Must(t, Logs(t.Context(), listed, LogOptions{}, func(c Chunk) error {
		got = append(got, c.Data...)
		return nil
	}))
	if want := string(shell.Stdout()) + string(shell.Stderr()); len(want) < 4*chunkSize || string(got) != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func TestLostOutputIsCounted(t *testing.T) {
	const written = 4 << 20
	shell, listed := serveShell(t, host.Limits{OutputPerStream: 1 << 20}, fmt.Sprintf("head -c %d /dev/zero", written))
	<-shell.Done()
	var sent, lost int64
	check.Must(t, Logs(t.Context(), listed, LogOptions{Raw: true}, func(c Chunk) error {
		sent += int64(len(c.Data))
		lost += c.Lost
		return nil
	}))
	if lost == 0 || sent+lost != written {
		t.Errorf("%d bytes sent and %d lost, of %d", sent, lost, written)
	}
}

func TestLogsOfAnEndlessFloodEnd(t *testing.T) {
	_, listed := serveShell(t, host.Limits{OutputPerStream: 1 << 20}, "yes")
	chunks := 0
	check.Must(t, Logs(t.Context(), listed, LogOptions{Follow: true}, func(Chunk) error {
		// The flood is well under way. Without Follow, this must not chase it.
		chunks++
		if chunks == 10 {
			return errors.Join(Logs(t.Context(), listed, LogOptions{}, func(Chunk) error { return nil }), Kill(t.Context(), listed))
		}
		return nil
	}))
}

func TestFollowOutlastsTheShellUntilItsChildrenAreKilled(t *testing.T) {
	shell, listed := serveShell(t, host.Limits{}, "(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo late; sleep 600) &")
	var got string
	check.Must(t, Logs(t.Context(), listed, LogOptions{Follow: true}, func(c Chunk) error {
		got += string(c.Data)
		return Kill(t.Context(), listed)
	}))
	if got != "late\n" || shell.Snapshot().Live() {
		t.Errorf("got %q, and the shell is %+v", got, shell.Snapshot())
	}
}

func TestSocketDoesNothingElse(t *testing.T) {
	_, listed := serveShell(t, host.Limits{}, "true")
	for want, req := range map[string]request{"does not know the request": {Op: "start"}, "no longer knows": {Op: opKill, ID: "gone"}} {
		if err := ask(t.Context(), listed.socket, req, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", req, err, want)
		}
	}
}

func TestAnotherUserIsRefused(t *testing.T) {
	t.Parallel()
	dir := shortDir(t)
	server, err := listen(dir, newHost(t, host.Limits{}), Settings{}, os.Geteuid()+1)
	check.Must(t, err)
	defer server.Close()
	var warned error
	if _, err := List(t.Context(), dir, func(err error) { warned = err }); err != nil || warned == nil || !strings.Contains(warned.Error(), "alone") {
		t.Errorf("got %v, and the warning %v", err, warned)
	}
}

func TestUnsafeFolderIsRefused(t *testing.T) {
	t.Parallel()
	h, root := newHost(t, host.Limits{}), shortDir(t)
	open, link, foreign := filepath.Join(root, "open"), filepath.Join(root, "link"), filepath.Join(root, "foreign")
	check.Must(t, errors.Join(os.Mkdir(open, 0o700), os.Chmod(open, 0o770), os.Symlink(root, link), os.Mkdir(foreign, 0o700)))
	cases := map[string]string{open: "not 0700", link: "a link", link + "/": "a link", filepath.Join(root, strings.Repeat("x", 100)): "shorter folder"}
	if os.Chown(foreign, os.Geteuid()+1, -1) == nil { // root only
		cases[foreign] = "belongs to uid"
	}
	for dir, want := range cases {
		if _, err := Listen(dir, h, Settings{}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), DirEnv) {
			t.Errorf("%s: got %v, want %q", dir, err, want)
		}
	}
}

// strangeSocket makes a socket on which no host answers.
func strangeSocket(t *testing.T, path string) *net.UnixListener {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	check.Must(t, err)
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// This test is not parallel: a fork elsewhere would keep its closed socket open for a moment.
func TestStartingHostClearsDeadSocketsOnly(t *testing.T) {
	dir := shortDir(t)
	// No process has this pid, but a host in another container could.
	dead, live, file := filepath.Join(dir, "99999999-a.sock"), filepath.Join(dir, "99999999-b.sock"), filepath.Join(dir, "99999999-c.sock")
	strangeSocket(t, dead).Close()
	strangeSocket(t, live)
	check.Must(t, os.WriteFile(file, nil, 0o600))
	server, err := Listen(dir, newHost(t, host.Limits{}), Settings{})
	check.Must(t, err)
	check.Must(t, server.Close())
	if left, _ := filepath.Glob(dir + "/*"); len(left) != 2 || left[0] != live || left[1] != file {
		t.Errorf("left %v", left)
	}
}

func TestSilentHostHidesNoOther(t *testing.T) {
	_, listed := serveShell(t, host.Limits{}, "true")
	dir := filepath.Dir(listed.socket)
	strangeSocket(t, filepath.Join(dir, "42-stopped.sock"))
	var warned error
	shells, err := List(t.Context(), dir, func(err error) { warned = err })
	if err != nil || len(shells) != 1 || warned == nil || !strings.Contains(warned.Error(), "pid 42: no answer") {
		t.Errorf("got %+v, %v, and the warning %v", shells, err, warned)
	}
}

func TestFolderIgnoresWhatClientsStrip(t *testing.T) {
	t.Setenv(DirEnv, "")
	before := Dir()
	for _, name := range []string{"XDG_RUNTIME_DIR", "TMPDIR", "HOME"} {
		t.Setenv(name, "/elsewhere")
	}
	if Dir() != before {
		t.Errorf("%s became %s", before, Dir())
	}
}
