package sandbox_test

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// childrenOf returns the names of a process's children, by their ids.
func childrenOf(parent int) map[int]string {
	all := map[int]string{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if fields := strings.Fields(string(text)); len(fields) > 3 && fields[3] == strconv.Itoa(parent) {
			pid, _ := strconv.Atoi(fields[0])
			all[pid] = strings.Trim(fields[1], "()")
		}
	}
	return all
}

// hasEnded is true of a zombie, which init may be slow to reap.
func hasEnded(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

// escape leaves a process behind in a session of its own, and returns its id on the machine.
func (c confinedClient) escape(t *testing.T) (pid int) {
	t.Helper()
	nap := fmt.Sprintf("300.%d", rand.Uint32())
	c.may(t, "setsid sleep "+nap+" </dev/null >/dev/null 2>&1 &")
	check.Eventually(t, "it sleeps", func() bool {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range files {
			if text, _ := os.ReadFile(file); string(text) == "sleep\x00"+nap+"\x00" {
				pid, _ = strconv.Atoi(filepath.Base(filepath.Dir(file)))
			}
		}
		return pid != 0
	})
	return pid
}

// serve starts a server, and returns the address at which it is published.
func (c confinedClient) serve(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	check.Must(t, l.Close())
	port := l.Addr().(*net.TCPAddr).Port
	options := patient
	options.WaitForPort = port
	line := fmt.Sprintf(`perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:%d", Listen => 5); sleep 300'`, port)
	if reply := c.ask(t, "shellStart", abi.StartRequest{Command: line, Options: options}); !reply.Matched || !answers(l.Addr().String()) {
		t.Fatalf("the port is not served: %+v", reply)
	}
	return l.Addr().String()
}

func answers(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

func TestIsolationFailsClosed(t *testing.T) {
	pretendKernel(t, nil, nil)
	actual := *sandbox.NewIsolation
	*sandbox.NewIsolation = func(bool) (*tracker.Isolation, error) { return nil, errors.New("there are no namespaces; allow them") }
	defer func() { *sandbox.NewIsolation = actual }()
	e := newFolders(t)
	e.write(t, "home/f", "")
	for _, c := range []host.Confine{{Isolate: new(true)}, {Loopback: true}, {Protect: []string{"README"}}, {Hide: []string{".env"}}} {
		if _, err := host.New(t.Context(), e.config(confinedTo(c))); err == nil || !strings.Contains(err.Error(), "plugin shell is isolated, but there are no namespaces; allow them") {
			t.Errorf("%+v: %v", c, err)
		}
	}
	check.Equal(t, "the warnings where none is needed", confinementWarnings(t, e.config(confinedTo(host.Confine{Show: []string{e.home}}))), "")
}

func TestConcurrentIsolatedStarts(t *testing.T) {
	atEachSite(t, host.Confine{Loopback: true, Hide: []string{".env"}}, func(t *testing.T, s *site) {
		s.outside(t, "repo . && echo SECRET >.env")
		h := confiningHost(t, s.cfg)
		clients := []confinedClient{newClient(t, h, "ann"), newClient(t, h, "bob")}
		var all sync.WaitGroup
		for i := range 8 {
			all.Go(func() {
				for n := range 5 {
					clients[i%2].may(t, fmt.Sprintf("touch f%d-%d .git/f && ! cat .env && ! touch .git/config", i, n))
				}
			})
		}
		all.Wait()
	})
}

// The tests below count this process's children and descriptors, and so do not run in parallel.

func TestCloseLeavesNothing(t *testing.T) {
	check.Need(t, "perl")
	s := newSite(t, "/var/tmp", host.Confine{Loopback: true, Hide: []string{".env"}})
	s.outside(t, "repo . && touch .env")
	use := func() {
		h := confiningHost(t, s.cfg)
		c := newClient(t, h, "ann")
		escaped, address := c.escape(t), c.serve(t)
		c.finish(t, abi.StartRequest{Command: "tty", TTY: true})
		c.finish(t, abi.StartRequest{Command: "cat", Options: abi.Options{CloseStdin: true}})
		check.Must(t, h.Close())
		check.Equal(t, "the escaped process has ended", hasEnded(escaped), true)
		check.Equal(t, "the port answers", answers(address), false)
		check.Equal(t, "children", childrenOf(os.Getpid()), map[int]string{})
		check.Equal(t, "scratch folders", s.outside(t, "ls "+s.cache+"/confined/run"), "")
	}
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		check.Must(t, err)
		return len(entries)
	}
	use()                                            // Some descriptors are opened once for the process.
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // A finalizer would close a forgotten file.
	before, running := descriptors(), goleak.IgnoreCurrent()
	use()
	goleak.VerifyNone(t, running)
	check.Equal(t, "descriptors", descriptors(), before)
}

func TestTheHolderDies(t *testing.T) {
	check.Need(t, "perl")
	s := newSite(t, "/tmp", host.Confine{Loopback: true})
	s.outside(t, "repo .")
	c := s.open(t)
	c.may(t, "touch /tmp/kept ~/.cache/kept")
	for _, atOnce := range []bool{true, false} {
		escaped, address := c.escape(t), c.serve(t)
		sleeper := c.ask(t, "shellStart", abi.StartRequest{Command: "sleep 300", Options: abi.Options{Timeout: new(int64(0))}})
		for pid, name := range childrenOf(os.Getpid()) {
			if name == "sh-holder" {
				check.Must(t, syscall.Kill(pid, syscall.SIGKILL))
			}
		}
		if atOnce {
			c.may(t, "true")
		}
		reply := c.ask(t, "shellMessage", abi.MessageRequest{ShellID: sleeper.ShellID, Options: patient})
		if !reply.Completed || !strings.Contains(reply.Warning, "kept the sandbox open was killed") {
			t.Errorf("the holder's shell: %+v", reply)
		}
		c.may(t, "ls /tmp/kept ~/.cache/kept && ! touch .git/config")
		check.Equal(t, "the escaped process has ended", hasEnded(escaped), true)
		check.Equal(t, "the port answers", answers(address), false)
	}
}

func TestTheHostDies(t *testing.T) {
	check.Need(t, "perl")
	confine := host.Confine{Loopback: true}
	if root := os.Getenv("DOOMED_SITE"); root != "" {
		c := siteAt(root, confine).open(t)
		fmt.Println(c.escape(t), c.serve(t), c.may(t, "mkdir $TMPDIR/d && chmod 0 $TMPDIR/d && echo $TMPDIR"))
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	s := newSite(t, "/var/tmp", confine)
	s.outside(t, "repo .")
	doomed := exec.Command("/proc/self/exe", "-test.run=^TestTheHostDies$")
	doomed.Env = append(os.Environ(), "DOOMED_SITE="+s.root)
	_, inErr := doomed.StdinPipe()
	out, outErr := doomed.StdoutPipe()
	check.Must(t, errors.Join(inErr, outErr, doomed.Start()))
	var escaped int
	var address, temp string
	_, err := fmt.Fscanln(bufio.NewReader(out), &escaped, &address, &temp)
	processes := append(slices.Collect(maps.Keys(childrenOf(doomed.Process.Pid))), escaped)
	check.Must(t, doomed.Process.Kill())
	_ = doomed.Wait()
	check.Must(t, err)

	check.Eventually(t, "its processes to end", func() bool { return !slices.ContainsFunc(processes, func(pid int) bool { return !hasEnded(pid) }) })
	check.Equal(t, "the port answers", answers(address), false)
	s.play(t, `
		outside ! grep $ROOT /proc/self/mountinfo && [ -d `+temp+` ]
		close
		outside [ ! -L `+temp+` -a ! -e .git/commondir -a -z "$(ls `+s.cache+`/confined/run)" ]`)
}

func TestCopiesAndClean(t *testing.T) {
	atEachSite(t, host.Confine{}, func(t *testing.T, s *site) {
		s.write(t, "home/.cache/pip/f", "user")
		clean := func(wantRemoved, wantInUse int) {
			t.Helper()
			removed, inUse, err := host.CleanCache(s.cache)
			check.Equal(t, "removed, in use and error", []any{removed, inUse, err}, []any{wantRemoved, wantInUse, nil})
		}
		const swap = "cat ~/.cache/pip/f && mkdir -p ~/.cache/pip/d/e && chmod 500 ~/.cache/pip/d && echo >~/.cache/pip/f "
		first, second := s.open(t), s.open(t)
		check.Equal(t, "the first host's", first.may(t, swap+"first"), "user")
		check.Equal(t, "the second host's", second.may(t, swap+"second"), "user")
		clean(0, 1)
		check.Must(t, second.Close())
		clean(1, 1)
		check.Equal(t, "the first host's after clean", first.may(t, "touch /tmp/f $TMPDIR/f && cat ~/.cache/pip/f"), "first")
		check.Must(t, first.Close())
		third := s.open(t)
		check.Equal(t, "the next host's", third.may(t, "cat ~/.cache/pip/f"), "first")
		check.Must(t, third.Close())
		clean(1, 0)
		check.Equal(t, "what is left", s.outside(t, "cd "+s.cache+"/confined && find . -mindepth 1"), "./run")
		check.Equal(t, "the copy after clean", s.open(t).may(t, "cat ~/.cache/pip/f"), "user")
	})
}

func TestTheCacheIsClearedUnderAHost(t *testing.T) {
	atEachSite(t, host.Confine{}, func(t *testing.T, s *site) {
		s.write(t, "home/.cache/pip/f", "user")
		for _, isolate := range []bool{true, false} {
			for _, cleared := range []string{s.cache + "/confined/run", s.cache + "/confined", s.home + "/.cache"} {
				s.cfg.Plugins[0].Grant = confinedTo(host.Confine{Isolate: &isolate})
				c := s.open(t)
				const use = "touch $TMPDIR/f ${XDG_CACHE_HOME:-~/.cache}/f ${npm_config_cache:-~/.npm/_cacache}/g && echo $TMPDIR"
				temp := c.may(t, use)
				s.outside(t, "chmod -R u+rwx "+cleared+" && rm -r "+cleared)
				check.Equal(t, "TMPDIR after clearing "+cleared, c.may(t, use), temp)
				other := s.open(t) // It sweeps as it loads.
				othersTemp := other.may(t, "echo SECRET >$TMPDIR/f && echo $TMPDIR")
				c.may(t, "ls $TMPDIR/f && ! cat "+s.outside(t, "realpath "+othersTemp)+"/f")
				s.outside(t, "ls "+temp+"/f && [ ! -e ~/.npm/_cacache -a ! -e ~/.cache/f ]")
				check.Must(t, errors.Join(c.Close(), other.Close()))
			}
		}
	})
}
