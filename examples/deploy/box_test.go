//go:build deploy && linux

package deploy_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A box is an sshd with one account, and a relay in front of it.
type box struct {
	dir, home string
	// silent makes the relay drop all that it gets, and close nothing, as a dead link does.
	silent atomic.Bool
}

func newBox(t *testing.T) *box {
	check.Need(t, "ssh", "sshd", "ssh-keygen", "unshare", "mount", "setsid")
	b := &box{dir: t.TempDir(), home: t.TempDir()}
	t.Cleanup(func() { // A host outlives a link that is cut. Its scratch folder is the last that it changes.
		check.Eventually(t, "the host has left its folders", func() bool {
			scratch, _ := os.ReadDir(filepath.Join(b.home, ".cache/shellhost/confined/run"))
			return len(scratch) == 0
		})
	})
	for _, name := range []string{"host", "user"} {
		output(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", filepath.Join(b.dir, name)))
	}
	check.Must(t, os.Symlink(binDir, filepath.Join(b.home, "bin")))
	check.Must(t, os.Mkdir(filepath.Join(b.home, "project"), 0o700))
	address := "127.0.0.1:" + freePort(t)
	config := write(t, b.dir, "sshd_config", fmt.Sprintf(`
ListenAddress %[2]s
HostKey %[1]s/host
AuthorizedKeysFile %[1]s/user.pub
AuthenticationMethods publickey
DisableForwarding yes
StrictModes no
PidFile none
SetEnv SHELLHOST_RUN_DIR=%[1]s/run
ClientAliveInterval 1
ClientAliveCountMax 3
`, b.dir, address))
	// sshd takes a home folder from /etc/passwd, so it gets namespaces in which that
	// file is the test's. It is not root there, whoever runs the test.
	passwd := write(t, b.dir, "passwd", "agent:x:4242:4242::"+b.home+":/bin/bash\n")
	const script = `mount --bind "$0" /etc/passwd && exec unshare --map-user 4242 --map-group 4242 "$(command -v sshd)" -D -e -f "$1"`
	start(t, exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, passwd, config)).awaitLog(t, "Server listening")

	write(t, b.dir, "known_hosts", "box "+read(t, filepath.Join(b.dir, "host.pub")))
	write(t, b.dir, "ssh_config", fmt.Sprintf(`
HostName 127.0.0.1
Port %[2]d
User agent
HostKeyAlias box
UserKnownHostsFile %[1]s/known_hosts
IdentityFile %[1]s/user
IdentityAgent none
BatchMode yes
RequestTTY no
ServerAliveInterval 1
ServerAliveCountMax 3
`, b.dir, b.relay(t, address)))
	return b
}

// relay forwards one connection to the address, and returns its own port.
func (b *box) relay(t *testing.T, address string) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IP{127, 0, 0, 1}})
	check.Must(t, err)
	server, err := net.Dial("tcp", address)
	check.Must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		running.Go(func() { b.forward(client, server) })
		running.Go(func() { b.forward(server, client) })
		<-t.Context().Done()
		client.Close()
	})
	t.Cleanup(func() {
		listener.Close()
		server.Close()
		running.Wait()
	})
	return listener.Addr().(*net.TCPAddr).Port
}

func (b *box) forward(to, from net.Conn) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if !b.silent.Load() {
			if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
				to.Close()
			}
		}
		if err != nil {
			return
		}
	}
}

// A connection is a command that serves stdio, as an MCP client runs it.
type connection struct {
	*process
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

func (b *box) connect(t *testing.T, command string) *connection {
	return connect(t, exec.Command("ssh", "-F", filepath.Join(b.dir, "ssh_config"), "box", command))
}

func connect(t *testing.T, cmd *exec.Cmd) *connection {
	stdin, err := cmd.StdinPipe()
	check.Must(t, err)
	stdout, theirs, err := os.Pipe()
	check.Must(t, err)
	defer theirs.Close()
	t.Cleanup(func() { stdout.Close() })
	check.Must(t, stdout.SetDeadline(time.Now().Add(check.Patience)))
	cmd.Stdout = theirs
	c := &connection{start(t, cmd), stdin, bufio.NewReader(stdout)}
	t.Cleanup(func() { // The host must have left its folders before the test removes them.
		stdin.Close()
		c.exitCode(t)
	})
	return c
}

func (c *connection) send(t *testing.T, line string) {
	t.Helper()
	_, err := fmt.Fprintln(c.stdin, line)
	check.Must(t, err)
}

func (c *connection) receive(t *testing.T) string {
	t.Helper()
	line, err := c.stdout.ReadString('\n')
	check.Must(t, err)
	return line
}

// initialize returns the first line that comes back.
func (c *connection) initialize(t *testing.T, capabilities fields) string {
	t.Helper()
	c.send(t, request(t, "initialize", fields{"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": fields{"name": "test", "version": "1"}}))
	line := c.receive(t)
	c.send(t, `{"jsonrpc": "2.0", "method": "notifications/initialized"}`)
	return line
}

func (c *connection) startShell(t *testing.T, arguments fields) {
	t.Helper()
	c.send(t, request(t, "tools/call", fields{"name": "shellStart", "arguments": arguments}))
}
