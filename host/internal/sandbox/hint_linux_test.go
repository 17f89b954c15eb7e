package sandbox_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// ask makes a call that must not be refused.
func (c confinedClient) ask(t testing.TB, tool string, request any) (reply abi.ShellReply) {
	t.Helper()
	result, err := c.Call(t.Context(), tool, request)
	check.Must(t, err)
	if err := json.Unmarshal(result.StructuredContent, &reply); err != nil || result.IsError {
		t.Fatalf("%+v: %v: %s", request, err, result.Text())
	}
	return reply
}

var patient = abi.Options{Timeout: new(check.Patience.Milliseconds())}

// hints checks that the hint of each line has all of its words, which | separates. No words mean no hint.
func (c confinedClient) hints(t *testing.T, cases map[string]string) {
	t.Helper()
	for line, words := range cases {
		reply := c.ask(t, "shellStart", abi.StartRequest{Command: line, Options: patient})
		ok := (words == "") == (reply.Hint == "")
		for word := range strings.SplitSeq(words, "|") {
			ok = ok && strings.Contains(reply.Hint, word)
		}
		if !ok {
			t.Errorf("%s\nprinted %q\nhinted  %q\nwant    %q", line, reply.Stdout+reply.Stderr, reply.Hint, words)
		}
	}
}

// foldersOutsideTemp is newFolders where isolated shells can see the folders beside the workspace.
func foldersOutsideTemp(t *testing.T) folders {
	root, err := os.MkdirTemp("/var/tmp", "hint-")
	check.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	e := folders{root, root + "/home", root + "/work", t.TempDir()}
	t.Cleanup(func() { _, _, _ = host.CleanCache(e.cache) })
	e.write(t, "home/.ssh/id", "")
	e.write(t, "work/README", "")
	return e
}

func listenOnMachine(t *testing.T, network, address string) net.Listener {
	l, err := net.Listen(network, address)
	check.Must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

func TestHintsOfEveryConfinedShell(t *testing.T) {
	t.Parallel()
	check.Need(t, "bash", "python3", "node", "git")
	for name, confine := range map[string]host.Confine{"confined": {}, "isolated": {Isolate: new(true)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := foldersOutsideTemp(t)
			e.write(t, "other/script", "")
			e.write(t, "work/script", "")
			e.write(t, "work/log", "touch: cannot touch '"+e.root+"/x': Read-only file system\n")
			listenOnMachine(t, "unix", e.root+"/service.sock")
			out, writable := e.root+"/other/out", "|$TMPDIR|confine.write"
			e.write(t, "home/notes/a", "")
			c := newClient(t, confiningHost(t, e.config(confinedTo(confine))), "ann")
			if name == "isolated" || confinesSignals() {
				c.hints(t, map[string]string{fmt.Sprint("kill -0 ", os.Getpid()): "terminate"})
			}
			c.hints(t, map[string]string{
				"echo >" + out:                           out + writable,
				"sh -c 'echo >" + out + "'":              out + writable,
				"touch ../other/out":                     out + writable,
				"cat ~/notes/a":                          e.home + "/notes/a|confine.show",
				"cat ~/notes/missing":                    "",
				"touch '../other/two words'":             "other/two words",
				"git init -q " + out:                     out + writable,
				`python3 -c "open('../other/out','w')"`:  out + writable,
				`node -e "fs.mkdirSync('../other/out')"`: out + writable,
				`printf 'error: failed to create \x60%s\x60\n\nCaused by:\n  ' ` + out + ` >&2; touch ` + out + ` 2>&1 | sed 's/.*: //' >&2; exit 101`: out,
				`node -e "fs.promises.writeFile('../other/out', '')"`: out + writable,
				"cat ~/.ssh/id": ".ssh/id|confine.show",
				`python3 -c "import socket; socket.create_server(('127.0.0.1', 0))"`:                               "confine.network",
				`node -e "net.createServer().listen(0, '127.0.0.1')"`:                                              "confine.network",
				": >/dev/tcp/127.0.0.1/9":                                                                          "confine.network",
				`python3 -c "import socket; socket.socket(socket.AF_UNIX).connect('` + e.root + `/service.sock')"`: "service.sock",

				"true": "", "false": "", "ls no-such-file": "", "./script": "", "cat log": "",
				"echo 'Permission denied' >&2; exit 1":            "",
				"echo 'error: Permission denied for ann'; exit 1": "",
				`python3 -c "open('no-such-file')"`:               "",
				"echo 'Connection refused' >&2; exit 1":           "",
				"touch /no/such/folder/file":                      "",
			})
		})
	}
}

func TestHintsOfIsolatedShells(t *testing.T) {
	t.Parallel()
	check.Need(t, "bash", "git", "curl")
	e := foldersOutsideTemp(t)
	for _, name := range []string{"work/.env", "work/Makefile", "work/.vscode/tasks.json", "home/.gitconfig"} {
		e.write(t, name, "[user]\nname = a\nemail = a@example.com\n")
	}
	setup := e.config(host.Builtin().Grant)
	newClient(t, confiningHost(t, setup), "user").may(t, "git init -q -b main && git add .vscode && git commit -qm a && git branch old && echo >>.vscode/tasks.json && git commit -qam b")
	onMachine, outside := portOf(listenOnMachine(t, "tcp", "127.0.0.1:0")), t.TempDir()
	cfg := e.config(confinedTo(host.Confine{Hide: []string{".env"}, Protect: []string{"Makefile"}, Reach: []string{"good.test"}}))
	cfg.AuditFile = e.root + "/audit.jsonl"
	newClient(t, confiningHost(t, cfg), "ann").hints(t, map[string]string{
		"cat .env":                                   ".env|confine.hide",
		"git add -f .env":                            ".env|confine.hide",
		"echo >Makefile":                             "Makefile|confine.protect",
		"sed -i s/a/b/ Makefile":                     "Makefile|confine.protect",
		"touch .vscode/new":                          ".vscode|confine.write",
		"git config a.b c":                           ".git/config|git -c",
		"git branch -f --track new main":             ".git/config|No setting was saved",
		"git checkout old -- .vscode":                ".vscode|half updated",
		"touch ../x | cat":                           e.root + "/x",
		"ls " + outside:                              outside + "|confine.show",
		"curl -fsS bad.test":                         "bad.test:80|good.test|--allow-net bad.test,",
		"curl -s https://bad.test; true":             "bad.test:443",
		"curl -sS --noproxy '*' bad.test":            "bad.test:80",
		": >/dev/tcp/good.test/8080":                 "--allow-net good.test:8080",
		": >/dev/tcp/192.0.2.1/5432":                 "--allow-net 192.0.2.1:5432",
		fmt.Sprint("curl -sS localhost:", onMachine): fmt.Sprint("--allow-net localhost:", onMachine),

		"curl -sS localhost:1": "", "ls /tmp/no-such-file": "", "git checkout no-such-branch": "",
	})
	audit, err := os.ReadFile(cfg.AuditFile)
	check.Must(t, err)
	found := false
	for text := range strings.Lines(string(audit)) {
		var line struct{ Event, Target, ShellID, Client, Plugin string }
		check.Must(t, json.Unmarshal([]byte(text), &line))
		found = found || line.Event == "blocked" && line.Target == "bad.test:443" && line.ShellID != "" && line.Client == "ann" && line.Plugin == "shell"
	}
	check.Equal(t, "the audit file has the blocked connection", found, true)
}

// Node's fetch neither resolves nor rejects if its connection is reset before it has written.
func TestAProgramHearsOfARefusal(t *testing.T) {
	t.Parallel()
	check.Need(t, "node")
	c := newClient(t, confiningHost(t, foldersOutsideTemp(t).config(confinedTo(host.Confine{Loopback: true}))), "ann")
	check.Equal(t, "its output", c.may(t, `node -e "fetch('http://bad.test').catch(() => console.log('rejected'))"`), "rejected")
}

func TestARefusalIsToldOnceAndToItsOwnShell(t *testing.T) {
	t.Parallel()
	check.Need(t, "bash", "curl")
	e := foldersOutsideTemp(t)
	c := newClient(t, confiningHost(t, e.config(confinedTo(host.Confine{Loopback: true}))), "ann")
	refused := c.ask(t, "shellStart", abi.StartRequest{Command: "curl -s bad.test; touch tried; read; false", Options: abi.Options{Timeout: new(int64(0))}})
	c.hints(t, map[string]string{"until [ -e tried ]; do sleep 0.01; done; false": ""})
	for _, want := range []bool{true, false} {
		reply := c.ask(t, "shellMessage", abi.MessageRequest{ShellID: refused.ShellID, Options: abi.Options{Timeout: new(int64(0))}})
		check.Equal(t, "the hint names the destination", strings.Contains(reply.Hint, "bad.test:80"), want)
	}
	failed := c.ask(t, "shellMessage", abi.MessageRequest{ShellID: refused.ShellID, Stdin: "x", Options: abi.Options{WaitFor: "never", Timeout: patient.Timeout}})
	check.Equal(t, "the hint of its failure names the destination", strings.Contains(failed.Hint, "bad.test:80"), true)
}

func TestAStartOutOfViewSaysHowToAsk(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{Ask: true})
	s.outside(t, "mkdir ../other && cp /bin/true ../other")
	c := s.open(t)
	for want, req := range map[string]abi.StartRequest{"/other": {Command: "true", Cwd: "../other"}, "/other/true": {Argv: []string{s.root + "/other/true"}}} {
		result, err := c.Call(t.Context(), "shellStart", req)
		check.Must(t, err)
		hasAll(t, result.Text(), "spawn_failed", `needs: {\"show\": [\"`+s.root+want+`\"]}`)
	}
}
