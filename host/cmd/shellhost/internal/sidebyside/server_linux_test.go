package sidebyside

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

type object = map[string]any

// scratch contains the binary, and the home folder of every server.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "sidebyside-"); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

var binary = sync.OnceValue(func() string {
	path := filepath.Join(scratch, "shellhost")
	if out, err := exec.Command("go", "build", "-o", path, "../..").CombinedOutput(); err != nil {
		panic(string(out))
	}
	return path
})

func environment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "LANG=C.UTF-8", "SHELL=/bin/bash"}
}

// A server is a process that speaks JSON-RPC in lines on stdio.
type server struct {
	b     *testing.B
	cmd   *exec.Cmd
	in    io.WriteCloser
	pipe  *os.File
	out   *bufio.Reader
	last  int
	meta  object // goes with each request, in a revision that has no handshake
	close func()
}

type message struct {
	ID            int
	Method        string
	Result, Error json.RawMessage
}

func launch(b *testing.B, env []string, argv ...string) *server {
	return launchIn(b, scratch, env, argv...)
}

func launchIn(b *testing.B, dir string, env []string, argv ...string) *server {
	s := &server{b: b, cmd: exec.Command(argv[0], argv[1:]...)}
	log, err := os.Create(filepath.Join(scratch, "log"))
	check.Must(b, err)
	defer log.Close()
	var theirs *os.File
	s.pipe, theirs, err = os.Pipe()
	check.Must(b, err)
	defer theirs.Close()
	s.cmd.Env = append(environment(), env...)
	s.cmd.Dir = dir
	s.cmd.Stdout = theirs
	s.cmd.Stderr = log
	s.in, err = s.cmd.StdinPipe()
	check.Must(b, err)
	check.Must(b, s.cmd.Start())
	check.Must(b, s.pipe.SetReadDeadline(time.Now().Add(10*time.Minute)))
	s.out = bufio.NewReaderSize(s.pipe, 1<<20)
	s.close = sync.OnceFunc(func() {
		_ = s.in.Close()
		defer time.AfterFunc(10*time.Second, func() { _ = s.cmd.Process.Kill() }).Stop()
		_ = s.cmd.Wait()
		_ = s.pipe.Close()
	})
	b.Cleanup(s.close)
	return s
}

func (s *server) write(m object) {
	m["jsonrpc"] = "2.0"
	check.Must(s.b, json.NewEncoder(s.in).Encode(m))
}

func (s *server) send(method string, params object) int {
	s.last++
	if s.meta != nil {
		params["_meta"] = s.meta
	}
	s.write(object{"id": s.last, "method": method, "params": params})
	return s.last
}

// await reads until it has had every message that it wants.
func (s *server) await(wanted func(message) bool) (m message) {
	for ; !wanted(m); s.check(m) {
		line, err := s.out.ReadBytes('\n')
		check.Must(s.b, err)
		m = message{}
		check.Must(s.b, json.Unmarshal(line, &m))
	}
	return m
}

func (s *server) check(m message) {
	if m.Error != nil {
		s.b.Fatalf("%s", m.Error)
	}
}

func (s *server) call(method string, params object) json.RawMessage {
	id := s.send(method, params)
	return s.await(func(m message) bool { return m.ID == id && m.Method == "" }).Result
}

func (s *server) initialize() *server {
	s.call("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}})
	s.write(object{"method": "notifications/initialized"})
	return s
}

// stateless has the server spoken to in revision 2026-07-28, as Claude Code and Codex do.
func (s *server) stateless() *server {
	s.meta = object{"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": object{}}
	return s
}

// tool calls an MCP tool, whose result must contain want.
func (s *server) tool(name string, arguments object, want string) []byte {
	return s.expect(s.call("tools/call", object{"name": name, "arguments": arguments}), want)
}

func (s *server) expect(result []byte, want string) []byte {
	if !bytes.Contains(result, []byte(want)) {
		s.b.Fatalf("%q is missing from %.500s", want, result)
	}
	return result
}

// pinger returns a function that pings an idle shellhost, in a revision that has pings.
func pinger(b *testing.B) func() {
	s := launch(b, nil, binary(), "serve", "--sandbox=false").initialize()
	return func() { s.call("ping", object{}) }
}

// figure reads a number, such as VmRSS, from a file in /proc.
func figure(pid int, file, name string) float64 {
	text, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), file))
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	value, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
	n, _ := strconv.ParseFloat(strings.TrimSuffix(value, " kB"), 64)
	return n
}

func (s *server) mebibytes(name string) float64 {
	return figure(s.cmd.Process.Pid, "status", name) / 1024
}

// family returns a process's children, and all its descendants.
func family(root int) (children, descendants []int) {
	byParent := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := int(figure(pid, "status", "PPid"))
			byParent[parent] = append(byParent[parent], pid)
		}
	}
	children = byParent[root]
	descendants = append(descendants, children...)
	for i := 0; i < len(descendants); i++ {
		descendants = append(descendants, byParent[descendants[i]]...)
	}
	return children, descendants
}
