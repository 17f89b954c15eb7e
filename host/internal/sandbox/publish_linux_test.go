package sandbox_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/plugins/shell"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// greeter answers each connection to a port with one word, and closes or opens the port at each line that it reads.
const greeter = `node -e "s = net.createServer(c => c.end('inside')); flip = () => s.listening ? s.close() : s.listen(%d, '127.0.0.1'); flip(); process.stdin.on('data', flip)"`

func greeting(port int) string {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return "closed"
	}
	defer conn.Close()
	text, _ := io.ReadAll(conn)
	return string(text)
}

func TestPublishing(t *testing.T) {
	t.Parallel()
	check.Need(t, "bash", "node")
	free := func() int {
		l := listenOnMachine(t, "tcp", "127.0.0.1:0")
		defer l.Close()
		return portOf(l)
	}
	serve := func(c confinedClient, port int) abi.ShellReply {
		options := patient
		options.WaitForPort = port
		reply := c.ask(t, "shellStart", abi.StartRequest{Command: fmt.Sprintf(greeter, port), Options: options})
		check.Equal(t, "matched", reply.Matched, true)
		check.Equal(t, "the greeting inside", c.may(t, fmt.Sprint("cat </dev/tcp/127.0.0.1/", port)), "inside")
		return reply
	}
	client := func(publish []int, others ...host.Plugin) confinedClient {
		cfg := foldersOutsideTemp(t).config(confinedTo(host.Confine{Loopback: true, Publish: publish}))
		cfg.Plugins = append(cfg.Plugins, others...)
		return newClient(t, confiningHost(t, cfg), "ann")
	}

	c, port := client(nil), free()
	server := serve(c, port)
	check.Equal(t, "the greeting outside, and the hint", greeting(port)+server.Hint, "inside")
	for _, want := range []string{"closed", "inside"} {
		c.ask(t, "shellMessage", abi.MessageRequest{ShellID: server.ShellID, Stdin: "flip", Options: abi.Options{Timeout: new(int64(0))}})
		check.Eventually(t, "the port follows the server, to "+want, func() bool { return greeting(port) == want })
	}

	taken := portOf(listenOnMachine(t, "tcp", "127.0.0.1:0"))
	check.Equal(t, "a hint that the port is taken", strings.Contains(serve(c, taken).Hint, "is taken on the machine"), true)

	listed, unlisted := free(), free()
	c = client([]int{listed})
	serve(c, listed)
	serve(c, unlisted)
	check.Equal(t, "a listed and an unlisted port", []string{greeting(listed), greeting(unlisted)}, []string{"inside", "closed"})
	check.Must(t, c.Close())
	check.Equal(t, "the port of a closed client", greeting(listed), "closed")

	port = free()
	other := host.Plugin{Name: "other", Wasm: shell.Wasm(), Grant: confinedTo(host.Confine{Reach: []string{fmt.Sprint("localhost:", port)}})}
	check.Equal(t, "a hint that a grant names the port", strings.Contains(serve(client(nil, other), port).Hint, "a grant names"), true)
	check.Equal(t, "a port that another grant names", greeting(port), "closed")
}
