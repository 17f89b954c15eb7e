package host_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// copyStored copies a file of the release 7a7c1b5, and returns the copy's path and text.
func copyStored(t *testing.T, name string) (path, text string) {
	t.Helper()
	data, err := os.ReadFile("testdata/7a7c1b5/" + name)
	check.Must(t, err)
	path = filepath.Join(t.TempDir(), name)
	check.Must(t, os.WriteFile(path, data, 0o600))
	return path, string(data)
}

// storedAgent has the client, grant and workspace under which 7a7c1b5 wrote its audit
// file and kept its answers. Its upstream proxy answers each request with the request's host.
func storedAgent(t *testing.T, cfg host.Config) *agent {
	t.Helper()
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	if _, err := exec.LookPath("curl"); err != nil {
		check.Lack(t, err)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) }))
	t.Cleanup(proxy.Close)
	shell := host.Builtin()
	shell.Grant.Deny = []string{"rm"}
	shell.Grant.Ask = []string{"echo", "printenv"}
	shell.Grant.Confine = &host.Confine{Write: []string{}, Loopback: true, Ask: true}
	cfg.Plugins = []host.Plugin{shell}
	cfg.Environ = []string{"HTTP_PROXY=" + proxy.URL}
	return newAgent(t, cfg).another("stdio", host.ClientOptions{Workspace: "/usr/share"})
}

func printenv(value string) args {
	return args{"argv": []string{"printenv", "A"}, "env": args{"A": value}, "stdinContent": "y\n", "cwd": "/usr"}
}

func TestStoredAnswersAllowWhatTheyCover(t *testing.T) {
	path, stored := copyStored(t, "approvals.json")
	a := storedAgent(t, host.Config{
		Approvals: host.Approvals(path),
		Ask:       func(context.Context, host.Question) (host.Answer, error) { return host.AnswerNo, nil },
	})
	check.Equal(t, "a line", a.start("echo kept").Stdout, "kept\n")
	check.Equal(t, "an argv", a.call("shellStart", printenv("<é>")).Stdout, "<é>\n")
	check.Equal(t, "a destination", a.start("curl -s http://kept.test/").Stdout, "kept.test")

	refused(t, a.start("echo other"), abi.CodeDenied, "said no")
	refused(t, a.call("shellStart", printenv("other")), abi.CodeDenied, "said no")
	contains(t, a.start("curl -s http://refused.test/").Stdout, "refused refused.test:80")
	text, err := os.ReadFile(path)
	check.Must(t, err)
	check.Equal(t, "the file", string(text), stored)
}

// The same calls made the stored file, which has every kind of event.
func TestAuditContinuesAStoredFileWithQuestions(t *testing.T) {
	path, stored := copyStored(t, "audit.jsonl")
	a := storedAgent(t, host.Config{
		AuditFile: path,
		Ask: func(_ context.Context, q host.Question) (host.Answer, error) {
			switch {
			case q.Unconfined:
				return host.AnswerOnce, nil
			case q.Destination == "refused.test:80":
				return host.AnswerNo, nil
			}
			return host.AnswerAlways, nil
		},
	})
	a.start("echo kept")
	a.call("shellStart", printenv("<é>"))
	a.start("curl -s http://kept.test/")
	a.start("curl -s http://refused.test/")
	a.start("exit 3", args{"unconfined": true})
	a.start("rm nothing")
	a.message(a.start("cat", args{"timeout": 0}), args{"signal": "hup", "timeout": patient})

	text, err := os.ReadFile(path)
	check.Must(t, err)
	added, kept := strings.CutPrefix(string(text), stored)
	check.Equal(t, "the earlier lines are kept", kept, true)
	withoutIDs := func(text string) []args {
		lines := auditLines(t, text)
		for _, line := range lines {
			if line["approvalId"] != nil {
				line["approvalId"] = "id"
			}
		}
		return lines
	}
	// An MCP client gave the stored answers.
	check.Equal(t, "the new lines", withoutIDs(added), withoutIDs(strings.ReplaceAll(stored, `"by":"client"`, `"by":"hook"`)))
}
