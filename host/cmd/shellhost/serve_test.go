package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestEveryWayToStopEndsShellsAndExitsCleanly(t *testing.T) {
	t.Parallel()
	signal := func(sig syscall.Signal) func(*served) error {
		return func(s *served) error { return s.cmd.Process.Signal(sig) }
	}
	for name, stop := range map[string]func(*served) error{
		"SIGINT":        signal(syscall.SIGINT),
		"SIGTERM":       signal(syscall.SIGTERM),
		"SIGHUP":        signal(syscall.SIGHUP),
		"end of stdin":  func(s *served) error { return s.stdin.Close() },
		"closed stdout": func(s *served) error { return s.stdout.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s := r.serveStdio()
			s.send("tools/call", fields{"name": "shellStart", "arguments": fields{"argv": []string{"sleep", "600"}, "timeout": 600_000}})
			check.Eventually(r, "the shell runs", func() bool { shells := r.shells(); return len(shells) == 1 && shells[0].PID != 0 })
			pid := r.shells()[0].PID
			check.Must(r, stop(s))
			if name != "closed stdout" {
				if reply := s.receive(); reply.Status != abi.StatusTerminated {
					t.Errorf("the call in flight got %+v", reply)
				}
			}
			check.Must(r, s.cmd.Wait())
			if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
				t.Errorf("the shell outlived the host: %v", err)
			}
			if sockets := r.sockets(); len(sockets) > 0 {
				t.Errorf("left behind: %v", sockets)
			}
		})
	}
}

func TestStderrCannotHangOrKillTheHost(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"unread", "closed"} {
		t.Run(state, func(t *testing.T) {
			s := newRig(t).serveStdio()
			if state == "closed" {
				s.stderr.Close()
			}
			for range 3 {
				if reply := s.call("shellStart", fields{"command": "seq 20000", "showStdout": true}); reply.Status != abi.StatusCompleted {
					t.Fatalf("got %+v", reply)
				}
			}
			s.stdin.Close()
			check.Must(s, s.cmd.Wait())
		})
	}
}

func TestHTTPSWithTwoClients(t *testing.T) {
	r := newRig(t, "ANN=ann-0123456789abcdef\n", "BOB=bob-0123456789abcdef")
	// Only for its certificate, which names 127.0.0.1, and a client that trusts it.
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	r.writeKeyPair(lender.TLS.Certificates[0])
	r.write("config.yaml", "clients: {ann: {tokenEnv: ANN, workspace: anns}, bob: {tokenEnv: BOB, plugins: []}}")
	check.Must(r, os.Mkdir(filepath.Join(r.dir, "anns"), 0o700))
	s, url := r.serveHTTP("--config", "config.yaml", "--tls-cert", "cert.pem", "--tls-key", "key.pem")

	post := func(name string) string {
		const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"shellStart","arguments":{"command":"echo \"${PWD##*/}[$ANN$BOB]\""}}}`
		req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
		check.Must(r, err)
		req.Header = http.Header{
			"Authorization": {"Bearer " + name + "-0123456789abcdef"},
			"Content-Type":  {"application/json"},
			"Accept":        {"application/json, text/event-stream"},
		}
		resp, err := lender.Client().Do(req)
		check.Must(r, err)
		defer resp.Body.Close()
		text, err := io.ReadAll(resp.Body)
		check.Must(r, err)
		return string(text)
	}
	if got := post("ann"); !strings.Contains(got, `"stdout":"anns[]\n"`) {
		t.Errorf("ann got %s", got)
	}
	if got := post("bob"); !strings.Contains(got, "unknown tool") {
		t.Errorf("bob, who has no plugins, got %s", got)
	}
	if shells := r.shells(); len(shells) != 1 || shells[0].Client != "ann" {
		t.Errorf("ps shows %+v", shells)
	}
	check.Must(r, s.cmd.Process.Signal(syscall.SIGTERM))
	check.Must(r, s.cmd.Wait())
}

func (r *rig) write(name, content string) {
	check.Must(r, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
}

func (r *rig) writeKeyPair(pair tls.Certificate) {
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	check.Must(r, err)
	r.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	r.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func TestInitializeDoesNotWaitForAPluginToLoad(t *testing.T) {
	r := newRig(t)
	// It exports a list_tools that loops for ever, and the same function as call_tool.
	r.write("endless.wasm", "\x00asm\x01\x00\x00\x00\x01\x05\x01\x60\x00\x01\x7f\x03\x02\x01\x00"+
		"\x07\x1a\x02\x0alist_tools\x00\x00\x09call_tool\x00\x00\x0a\x0a\x01\x08\x00\x03\x40\x0c\x00\x0b\x00\x0b")
	r.write("config.yaml", "plugins: {slow: {path: endless.wasm, computeTime: 1h}}")
	s := r.start(r.program("shellhost", "serve", "--sandbox=false", "--config", "config.yaml")).shakeHands()
	check.Must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	check.Must(t, s.cmd.Wait())
}
