package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func steps(list ...args) args { return args{"steps": list} }

func TestNewRefusesBadPlugins(t *testing.T) {
	text := filepath.Join(t.TempDir(), "text.wasm")
	check.Must(t, os.WriteFile(text, []byte("no module"), 0o600))
	pinned, clash := relay("p"), relay("a")
	pinned.SHA256 = strings.Repeat("ab", 32)
	clash.Config = map[string]string{"tool": "b-run"}
	for naming, plugins := range map[string][]host.Plugin{
		"text.wasm":                   {host.Builtin(), {Name: "p", Path: text}},
		"missing.wasm":                {{Name: "p", Path: "missing.wasm"}},
		"not the pinned":              {pinned},
		"exactly one of":              {{Name: "p"}},
		"a name must be":              {relay("a b")},
		"two plugins are named shell": {host.Builtin(), host.Builtin()},
		"a tool called a-b-run":       {clash, relay("a-b")},
	} {
		_, err := host.New(t.Context(), host.Config{Plugins: plugins, CacheDir: shared})
		contains(t, fmt.Sprint(err), naming)
	}
	_, err := host.New(t.Context(), host.Config{Workspace: text})
	contains(t, fmt.Sprint(err), "not a folder")
}

func TestClientsAreApart(t *testing.T) {
	ann := newAgent(t, host.Config{Plugins: []host.Plugin{host.Builtin(), relay("p")}})
	bob := ann.another("bob", host.ClientOptions{Plugins: []string{"shell"}, Workspace: t.TempDir()})
	hers, his := ann.start("cat"), bob.start("pwd; cat")
	check.Equal(t, "his workspace", his.Stdout, bob.dir+"\n")
	refused(t, bob.message(hers), abi.CodeNotFound, hers.ShellID)
	check.Equal(t, "his shells", bob.list(nil).Total, 1)

	tools, _ := bob.Tools(t.Context())
	check.Equal(t, "his tools", len(tools), 3)
	_, err := bob.Call(t.Context(), "p-run", nil)
	check.Equal(t, "another plugin's tool is unknown", errors.Is(err, host.ErrUnknownTool), true)
	_, err = ann.host.Client("bob", host.ClientOptions{})
	contains(t, fmt.Sprint(err), "already")
	_, err = ann.host.Client("eve", host.ClientOptions{Plugins: []string{"q"}})
	contains(t, fmt.Sprint(err), `"q"; there are: shell, p`)

	check.Equal(t, "closing him", bob.Close(), nil)
	check.Equal(t, "his shell", bob.Tracker().List()[0].Status, tracker.StatusTerminated)
	check.Equal(t, "her shell", ann.message(hers, args{"stdin": "alive"}).Stdout, "alive\n")
	_, err = bob.Call(t.Context(), "listShells", nil)
	check.Equal(t, "calling him", err, host.ErrClosed)
	check.Equal(t, "clients", len(ann.host.Clients()), 1)
}

func TestPluginsSeeTheirOwnShells(t *testing.T) {
	a := newAgent(t, host.Config{Plugins: []host.Plugin{host.Builtin(), relay("p")}})
	mine := a.start("cat")
	r := a.call("p-run", steps(args{"start": args{"command": "echo both; cat"}}, args{"message": args{"id": mine.ShellID, "terminate": true}}, args{})).Replies
	theirs := r[0]
	refused(t, r[1], abi.CodeNotFound, mine.ShellID)
	check.Equal(t, "their total", r[2].Total, 1)
	check.Equal(t, "its plugin", r[2].Processes[0].Plugin, "p")

	for _, write := range []args{{"stdin": "x"}, {"closeStdin": true}, {"rows": 5}} {
		refused(t, a.message(theirs, write), abi.CodeDenied, "belongs to p")
	}
	check.Equal(t, "each has its place", []string{theirs.Stdout, a.message(theirs).Stdout}, []string{"both\n", "both\n"})
	check.Equal(t, "status", a.message(theirs, args{"terminate": true}).Status, abi.StatusTerminated)
}

func TestMaxWaitCountsForTheWholeCall(t *testing.T) {
	p := relay("p")
	p.MaxWait = 50 * time.Millisecond
	a := newAgent(t, host.Config{Plugins: []host.Plugin{p}})
	endless := args{"start": args{"command": "sleep 300", "timeout": 1e18}}
	for _, r := range a.call("p-run", steps(endless, endless)).Replies {
		hasFields(t, "reply", r, args{"status": "running", "callExpiring": true})
	}
}

// leaping is a Clock that gains ten seconds whenever it is read.
type leaping struct {
	tracker.Clock
	now time.Time
}

func (c *leaping) Now() time.Time {
	c.now = c.now.Add(10 * time.Second)
	return c.now
}

func TestAPluginThatIgnoresCallExpiringIsStopped(t *testing.T) {
	a := newAgent(t, host.Config{Plugins: []host.Plugin{relay("p")}, Clock: new(leaping)})
	refused(t, a.call("p-run", args{"steps": []args{{}}, "forever": true}), abi.CodePluginFailed, "maxWait")
}

func TestAFailedCallEndsItsShellsAndReadsNothing(t *testing.T) {
	a := newAgent(t, host.Config{Plugins: []host.Plugin{relay("p")}})
	earlier := a.call("p-run", steps(args{"start": args{"command": "echo kept; sleep 300", "timeout": 0}})).Replies[0]
	look := args{"message": args{"id": earlier.ShellID}}
	failing := steps(look, args{"start": args{"command": "sleep 300", "timeout": 0}})
	failing["panic"] = true
	refused(t, a.call("p-run", failing), abi.CodePluginFailed, "as told")

	r := a.call("p-run", steps(look, args{})).Replies
	check.Equal(t, "output", r[0].Stdout, "kept\n")
	check.Equal(t, "statuses", []abi.Status{r[1].Processes[0].Status, r[1].Processes[1].Status}, []abi.Status{abi.StatusRunning, abi.StatusTerminated})
}

// during runs a call that waits on a new shell, and does something to it meanwhile.
func (a *agent) during(ctx context.Context, meanwhile func()) (*host.Result, error) {
	go func() {
		check.Eventually(a.t, "the shell", func() bool { return a.made("up") })
		meanwhile()
	}()
	return a.Call(ctx, "shellStart", args{"command": "echo begun; touch up; sleep 300", "timeout": patient})
}

func TestACancelledStartEndsItsShell(t *testing.T) {
	a := newAgent(t, host.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	_, err := a.during(ctx, cancel)
	check.Equal(t, "error", err, context.Canceled)
	check.Eventually(t, "it to end", func() bool { return a.list(args{"status": "terminated"}).Count == 1 })
}

func TestCloseAnswersCallsInFlight(t *testing.T) {
	a := newAgent(t, host.Config{})
	result, err := a.during(t.Context(), func() { _ = a.host.Close() })
	check.Must(t, err)
	contains(t, result.Text(), `"status":"terminated"`, `"stdout":"begun\n"`)
}

func TestLog(t *testing.T) {
	var log bytes.Buffer
	a := newAgent(t, host.Config{Logger: slog.New(slog.NewJSONHandler(&log, nil))})
	s := a.start("tr a-z A-Z | cat # \u009b2J\n:", args{"description": "shouts", "showStdIn": true})
	a.message(s, args{"stdin": "shown"})
	a.message(s, args{"stdin": "hidden", "showStdIn": false, "showStdout": true, "closeStdin": true})
	a.list(args{"status": "completed"})
	a.start("")

	var messages []string
	for line := range strings.Lines(log.String()) {
		var record struct{ Msg string }
		check.Equal(t, "decoding", json.Unmarshal([]byte(line), &record), nil)
		messages = append(messages, record.Msg)
	}
	check.Equal(t, "lines", messages, []string{"start", "result", "message", "stdin", "result", "message", "stdout", "result", "list", "found", "refused"})
	contains(t, log.String(), "shouts", "shown", "HIDDEN", `"status":"completed","verbose":false`, `"count":1`)
	check.Equal(t, "leaks", strings.Contains(log.String(), "hidden") || strings.Contains(log.String(), "\u009b"), false)
}

// stalled is a log that blocks until it is closed.
type stalled chan struct{}

func (s stalled) Write(p []byte) (int, error) {
	<-s
	return len(p), nil
}

func TestLoadInBackground(t *testing.T) {
	// The load cannot end before it has logged that this cache is unusable.
	log := make(stalled)
	cfg := host.Config{Plugins: []host.Plugin{host.Builtin()}, LoadInBackground: true, CacheDir: os.DevNull, Environ: []string{}, Logger: slog.New(slog.NewTextHandler(log, nil))}
	h, err := host.New(t.Context(), cfg)
	check.Must(t, err)
	defer h.Close()
	client, err := h.Client("early", host.ClientOptions{})
	check.Must(t, err)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = client.Tools(impatient)
	check.Equal(t, "listing tools too early", err, context.Canceled)
	close(log)
	_, err = client.Call(t.Context(), "listShells", nil)
	check.Must(t, err)

	cfg.Plugins = append(cfg.Plugins, host.Plugin{Name: "bad", Wasm: []byte("text")})
	h, err = host.New(t.Context(), cfg)
	check.Must(t, err)
	defer h.Close()
	client, err = h.Client("early", host.ClientOptions{})
	check.Must(t, err)
	_, err = client.Call(t.Context(), "shellStart", args{"command": "true"})
	contains(t, fmt.Sprint(err), "plugin bad", "not a WebAssembly binary")
	check.Equal(t, "Ready's error", h.Ready(t.Context()), err)
}
