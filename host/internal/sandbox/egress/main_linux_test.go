package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// The tests run in a network namespace that has only lo, and that plays the
// machine. Nothing that they dial can leave it. Each sandbox is one more.
// This variable gives them a folder for the machine's files.
const inNamespaces = "EGRESS_TEST_IN_NAMESPACES"

// The machine's lo has these addresses, which stand for servers elsewhere.
const (
	remote  = "192.0.2.10"
	remote6 = "2001:db8::10"
)

// noNamespaces is why the tests that need them cannot run.
var noNamespaces error

// The main thread must not be one that enters a sandbox, since it cannot end.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	if os.Getenv(inNamespaces) == "" {
		dir, err := os.MkdirTemp("", "egress")
		if err != nil {
			panic(err)
		}
		again := exec.Command("/proc/self/exe", os.Args[1:]...)
		again.Env = append(os.Environ(), inNamespaces+"="+dir)
		again.Stdout = os.Stdout
		again.Stderr = os.Stderr
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE},
			Pdeathsig:   unix.SIGKILL,
		}
		noNamespaces = again.Start()
		if noNamespaces == nil {
			_ = again.Wait()
		}
		_ = os.RemoveAll(dir)
		if noNamespaces == nil {
			os.Exit(again.ProcessState.ExitCode())
		}
	} else {
		noNamespaces = raiseLoopback()
		if noNamespaces == nil {
			noNamespaces = errors.Join(machine.addAddress(netip.MustParseAddr(remote)), machine.addAddress(netip.MustParseAddr(remote6)), mountSearchList(os.Getenv(inNamespaces)))
		}
	}
	if slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.fuzz=") }) {
		os.Exit(m.Run()) // The fuzzer leaves a goroutine that waits for signals.
	}
	goleak.VerifyTestMain(m)
}

var machine namespace = func(domain, typ, proto int) (int, error) {
	return unix.Socket(domain, typ|unix.SOCK_CLOEXEC, proto)
}

// searchDomain is the machine's search list. It has only the names that a test gives it.
const searchDomain = "corp.invalid"

func mountSearchList(dir string) error {
	file := filepath.Join(dir, "resolv.conf")
	return errors.Join(os.WriteFile(file, []byte("search "+searchDomain+"\n"), 0o644),
		unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Mount(file, "/etc/resolv.conf", "", unix.MS_BIND, ""))
}

func raiseLoopback() error {
	fd, err := machine(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, _ := unix.NewIfreq("lo")
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
}

// A sandbox is a gateway, with a thread that lives in its namespace.
type sandbox struct {
	*Gateway
	t    testing.TB
	work chan func()

	// mu guards the fields below.
	mu       sync.Mutex
	refusals []Refusal
	lookUps  []string // that reached the machine's resolver
}

type options struct {
	env      []string
	limits   func(*limits)
	refused  func(Refusal)                                    // runs before the refusal is recorded
	ask      func(ctx context.Context, target string) Verdict // nil means that nothing is asked
	answered func(target string) (Verdict, bool)
	zone     map[string][]string // the addresses of names; one that is absent has remote
}

func newSandbox(t testing.TB, allow string, opts options) *sandbox {
	t.Helper()
	if noNamespaces != nil {
		check.Lack(t, fmt.Errorf("no user and network namespaces: %w", noNamespaces))
	}
	s := &sandbox{t: t, work: make(chan func())}
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine.
		for f := range s.work {
			f()
		}
	}()
	t.Cleanup(func() { close(s.work) })
	dir := t.TempDir()
	var err error
	s.enter(func() {
		if err = unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWNS); err != nil {
			return
		}
		err = errors.Join(raiseLoopback(), unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
		for name, text := range map[string][]byte{"resolv.conf": ResolvConf(), "hosts": Hosts(nil), "nsswitch.conf": []byte("hosts: files dns\n")} {
			file := filepath.Join(dir, name)
			if _, absent := os.Stat("/etc/" + name); err == nil && absent == nil {
				err = errors.Join(os.WriteFile(file, text, 0o644), unix.Mount(file, "/etc/"+name, "", unix.MS_BIND, ""))
			}
		}
	})
	check.Must(t, err)
	s.fakeResolver(opts.zone)

	limits := defaultLimits
	limits.firstByte = 10 * time.Millisecond
	limits.resolvConf.lag = 0
	if opts.limits != nil {
		opts.limits(&limits)
	}
	ask := func(ctx context.Context, target string, _ Origin) Verdict { return opts.ask(ctx, target) }
	s.Gateway, err = open(Config{Policy: Policy{Allow: rules(t, allow), Ask: opts.ask != nil}, Ask: ask, Answered: opts.answered, Environ: opts.env, Socket: s.socket, Refused: func(r Refusal) {
		if opts.refused != nil {
			opts.refused(r)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refusals = append(s.refusals, r)
	}}, limits)
	check.Must(t, err)
	t.Cleanup(func() { check.Must(t, s.Close()) })
	return s
}

func (s *sandbox) enter(f func()) {
	done := make(chan struct{})
	s.work <- func() { defer close(done); f() }
	<-done
}

func (s *sandbox) socket(domain, typ, proto int) (fd int, err error) {
	s.enter(func() { fd, err = machine(domain, typ, proto) })
	return fd, err
}

// fakeResolver answers the machine's look-ups until the test ends.
func (s *sandbox) fakeResolver(zone map[string][]string) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	check.Must(s.t, err)
	old := net.DefaultResolver
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", conn.LocalAddr().String())
	}}
	s.t.Cleanup(func() { net.DefaultResolver = old; _ = conn.Close() })
	go func() {
		for packet := make([]byte, 512); ; {
			n, from, err := conn.ReadFrom(packet)
			var m dnsmessage.Message
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			q := m.Questions[0]
			name := strings.TrimSuffix(q.Name.String(), ".")
			s.mu.Lock()
			if q.Type == dnsmessage.TypeA {
				s.lookUps = append(s.lookUps, name)
			}
			addrs, found := zone[name]
			s.mu.Unlock()
			if !found && !strings.HasSuffix(name, searchDomain) {
				addrs = []string{remote}
			} else if addrs == nil {
				m.RCode = dnsmessage.RCodeNameError
			}
			for _, text := range addrs {
				header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
				if addr := netip.MustParseAddr(text); addr.Is4() && q.Type == dnsmessage.TypeA {
					m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: addr.As4()}})
				} else if addr.Is6() && q.Type == dnsmessage.TypeAAAA {
					m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: addr.As16()}})
				}
			}
			m.Response = true
			m.RecursionAvailable = true
			reply, _ := m.Pack()
			_, _ = conn.WriteTo(reply, from)
		}
	}()
}

// run runs a command line inside, with the gateway's variables.
func (s *sandbox) run(line string) (output string, ok bool) {
	cmd := exec.Command("sh", "-c", line)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	for name, value := range s.Environ() {
		if value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	var out strings.Builder
	cmd.Stdout = &out
	cmd.Stderr = &out
	var err error
	s.enter(func() { err = cmd.Start() })
	check.Must(s.t, err)
	ok = cmd.Wait() == nil
	return out.String(), ok
}
