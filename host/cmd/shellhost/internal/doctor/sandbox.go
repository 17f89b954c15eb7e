package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
)

// hosted runs a line as a host would under a grant, in a workspace and a home that have the
// given files. Only its cache lies in the user's, since that file system must bear an overlay.
func (e *examiner) hosted(ctx context.Context, p host.Plugin, line string, files ...string) (reply abi.ShellReply, err error) {
	for _, name := range append(files, "work/file", "home/file") {
		path := filepath.Join(e.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("text\n"), 0o600)); err != nil {
			return reply, err
		}
	}
	cache := filepath.Join(e.dir, "cache")
	if dir, err := os.UserCacheDir(); err == nil && os.MkdirAll(dir, 0o700) == nil {
		if made, err := os.MkdirTemp(dir, "shellhost-doctor-"); err == nil {
			cache = made
		}
	}
	defer func() {
		_, _, cleanErr := host.CleanCache(cache) // An overlay leaves a folder that has no permissions.
		err = errors.Join(err, cleanErr, os.RemoveAll(cache))
	}()
	h, err := host.New(ctx, host.Config{
		Plugins: []host.Plugin{p}, Workspace: filepath.Join(e.dir, "work"), CacheDir: cache, NoSupervisor: e.opts.NoSupervisor, Spawn: e.opts.Spawn,
		Shell: e.shell, Environ: []string{"PATH=" + e.path, "HOME=" + filepath.Join(e.dir, "home")},
	})
	if err != nil {
		return reply, err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	client, err := h.Client("doctor", host.ClientOptions{})
	if err != nil {
		return reply, err
	}
	result, err := client.Call(ctx, "shellStart", abi.StartRequest{Command: line})
	if err != nil {
		return reply, err
	} else if result.IsError {
		return reply, errors.New(result.Text())
	}
	return reply, json.Unmarshal(result.StructuredContent, &reply)
}

// expect runs conditions in one isolated shell, and names the first that fails.
func (e *examiner) expect(ctx context.Context, c host.Confine, files []string, conditions ...string) error {
	var line strings.Builder
	for i, condition := range conditions {
		fmt.Fprintf(&line, "{ %s; } >/dev/null 2>&1 || exit %d\n", condition, i+1)
	}
	p := host.Builtin()
	c.Isolate = new(true)
	p.Grant.Confine = &c
	switch reply, err := e.hosted(ctx, p, line.String(), files...); {
	case err != nil:
		return err
	case reply.ExitCode == nil || *reply.ExitCode > len(conditions):
		return fmt.Errorf("an isolated shell did not finish: %s", strings.TrimSpace(reply.Stderr))
	case *reply.ExitCode > 0:
		return fmt.Errorf("%q failed in an isolated shell", conditions[*reply.ExitCode-1])
	}
	return nil
}

func (e *examiner) namespaces(context.Context) error { return tracker.Unstable.IsolationSupport() }

func (e *examiner) mounts(ctx context.Context) error {
	return e.expect(ctx, host.Confine{Hide: []string{"hidden"}, Protect: []string{"protected"}}, []string{"work/hidden", "work/protected"},
		"echo >>file", "echo >/tmp/made", "echo >~/made", "cat protected", "! echo >>protected", "! cat hidden", "! cat ~/file")
}

var errSharedProcesses = errors.New("no PID namespace can be used, as in a container that masks parts of /proc")

func (e *examiner) processes(ctx context.Context) error {
	in, err := tracker.NewIsolation(true)
	if err != nil {
		return err
	}
	defer in.Close()
	if !tracker.Unstable.HasOwnProcesses(in) {
		return errSharedProcesses
	}
	return e.expect(ctx, host.Confine{}, nil, "echo name >/proc/self/comm", "kill 1; true", "! kill -0 -1",
		fmt.Sprintf(`[ "$(readlink /proc/self/ns/pid)" != %q ]`, ownProcesses()))
}

func ownProcesses() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
}

func (e *examiner) network(ctx context.Context) error {
	var ports [2]int
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	const connect = "bash -c ': >/dev/tcp/127.0.0.1/%d'"
	// Only the sandbox's own resolver knows a name below .invalid.
	return e.expect(ctx, host.Confine{Reach: []string{fmt.Sprint("localhost:", ports[0])}}, nil,
		fmt.Sprintf(connect, ports[0]), fmt.Sprintf("! "+connect, ports[1]), "bash -c ': >/dev/udp/doctor.invalid/9'")
}

func (e *examiner) stores(ctx context.Context) error {
	const name = "home/.npm/_cacache/package"
	if err := e.expect(ctx, host.Confine{}, []string{name}, "cat ~/.npm/_cacache/package", "echo more >>~/.npm/_cacache/package"); err != nil {
		return fmt.Errorf("%w; a copy is an overlay, whose changes need a local file system such as ext4, XFS or Btrfs: set XDG_CACHE_HOME to a folder on one, as a container's volume is", err)
	}
	if text, err := os.ReadFile(filepath.Join(e.dir, name)); err != nil || string(text) != "text\n" {
		return errors.Join(errors.New("a shell changed the user's own store"), err)
	}
	return nil
}

func (e *examiner) limits(ctx context.Context) error {
	p := host.Builtin()
	p.EachShell.Processes = 2
	reply, err := e.hosted(ctx, p, "sleep 5 & sleep 5 & sleep 5 & wait")
	if err == nil && reply.Exceeded == "" {
		return errors.New("a shell with too many processes ran on")
	}
	return err
}
