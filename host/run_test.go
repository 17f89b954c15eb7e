package host_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// newRunner returns an agent with no plugin, and one grant, named work.
func newRunner(t *testing.T, cfg host.Config, grant host.Grant) *agent {
	t.Helper()
	cfg.Plugins = []host.Plugin{}
	cfg.Grants = map[string]host.Grant{"work": grant}
	cfg.Environ = append(cfg.Environ, "HOME="+t.TempDir())
	return newAgent(t, cfg)
}

var anything = host.Grant{Allow: []string{"*"}}

func runDenied(t *testing.T, err error, naming string) {
	t.Helper()
	refusal, ok := errors.AsType[*abi.Refusal](err)
	if !ok {
		t.Fatalf("got %v, want a refusal", err)
	}
	check.Equal(t, "code", refusal.Code, abi.CodeDenied)
	contains(t, refusal.Error(), naming)
}

func TestRunUsesTheCallersStreams(t *testing.T) {
	t.Parallel()
	a := newRunner(t, host.Config{Limits: host.Limits{OutputPerStream: 1 << 20}}, anything)
	check.Must(t, os.Mkdir(filepath.Join(a.dir, "sub"), 0o755))
	// More than is retained, more than may be queued, and not text.
	input := bytes.Repeat([]byte("\x00\xff\r\n\x1b[2K"), 2<<20)
	var stdout, stderr bytes.Buffer
	outcome, err := a.Run(t.Context(), "work", host.Command{
		Line: `cat; echo "$NAME in ${PWD##*/}" >&2; exit 3`, Dir: "sub", Env: map[string]string{"NAME": "set"},
		Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr,
	})
	check.Must(t, err)
	check.Equal(t, "stdout is the input", bytes.Equal(stdout.Bytes(), input), true)
	check.Equal(t, "stderr", stderr.String(), "set in sub\n")
	check.Equal(t, "the exit", outcome.Exit, &tracker.Exit{Code: 3})
}

func TestRunWithoutStdinDoesNotWaitForInput(t *testing.T) {
	t.Parallel()
	a := newRunner(t, host.Config{}, anything)
	var stdout strings.Builder
	_, err := a.Run(t.Context(), "work", host.Command{Argv: []string{"wc", "-c"}, Stdout: &stdout})
	check.Must(t, err)
	check.Equal(t, "bytes read", strings.TrimSpace(stdout.String()), "0")
}

func TestRunKeepsToItsGrant(t *testing.T) {
	t.Parallel()
	audit := filepath.Join(t.TempDir(), "audit.jsonl")
	u := &user{answer: host.AnswerNo}
	a := newRunner(t, host.Config{AuditFile: audit, Ask: u.ask, Environ: []string{"MY_TOKEN=private"}},
		host.Grant{Allow: []string{"*"}, Deny: []string{"touch denied"}, Ask: []string{"touch asked"}})

	_, err := a.Run(t.Context(), "work", host.Command{Line: "touch denied"})
	runDenied(t, err, "touch denied")
	_, err = a.Run(t.Context(), "work", host.Command{Argv: []string{"touch", "asked"}})
	runDenied(t, err, "the user said no")
	check.Equal(t, "a refused command ran", a.made("denied") || a.made("asked"), false)

	u.answer = host.AnswerOnce
	var stdout strings.Builder
	_, err = a.Run(t.Context(), "work", host.Command{Line: `touch asked; echo "[$MY_TOKEN]"`, Stdout: &stdout})
	check.Must(t, err)
	check.Equal(t, "the approved command ran", a.made("asked"), true)
	check.Equal(t, "the secret that it inherited", stdout.String(), "[]\n")

	text, err := os.ReadFile(audit)
	check.Must(t, err)
	var events []any
	for _, line := range auditLines(t, string(text)) {
		check.Equal(t, "the grant's name", line["plugin"], any("work"))
		events = append(events, line["event"])
	}
	check.Equal(t, "the audit", events, []any{"refusal", "approval", "approval", "refusal", "approval", "approval", "start", "exit"})
}

func TestRunTakesAPluginsGrantAndANarrowedOne(t *testing.T) {
	t.Parallel()
	a := newAgent(t, host.Config{Grants: map[string]host.Grant{"work": anything}})
	_, err := a.Run(t.Context(), host.BuiltinName, host.Command{Line: "touch made"})
	check.Must(t, err)
	check.Equal(t, "its file is made", a.made("made"), true)

	narrow := a.another("narrow", host.ClientOptions{Grants: map[string]host.Grant{"work": {Allow: []string{"ls"}, Unconfined: true}}})
	_, err = narrow.Run(t.Context(), "work", host.Command{Line: "rm made"})
	runDenied(t, err, "rm made")
}

func TestRunNamesTheCallersMistakes(t *testing.T) {
	t.Parallel()
	a := newRunner(t, host.Config{}, anything)
	for want, run := range map[string]struct {
		grant string
		cmd   host.Command
	}{
		`"play"`:                 {"play", host.Command{Line: "true"}},
		"one of Line and Argv":   {"work", host.Command{Line: "true", Argv: []string{"true"}}},
		"needs exactly one":      {"work", host.Command{}},
		"no-such-program-at-all": {"work", host.Command{Argv: []string{"no-such-program-at-all"}}},
	} {
		_, err := a.Run(t.Context(), run.grant, run.cmd)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
	check.Must(t, a.Close())
	_, err := a.Run(t.Context(), "work", host.Command{Line: "true"})
	check.Equal(t, "after Close", err, host.ErrClosed)
}

// writerFunc is an io.Writer.
type writerFunc func(p []byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestRunLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{
		"at its exit":    "sleep 1000 & echo $!",
		"when cancelled": "sleep 1000 & echo $!; wait",
	} {
		t.Run(name, func(t *testing.T) {
			a := newRunner(t, host.Config{}, anything)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var want error
			var pid int
			_, err := a.Run(ctx, "work", host.Command{Line: line, Stdout: writerFunc(func(p []byte) {
				pid, _ = strconv.Atoi(strings.TrimSpace(string(p)))
				if strings.HasSuffix(line, "wait") {
					want = context.Canceled
					cancel()
				}
			})})
			check.Equal(t, "the error", err, want)
			check.Equal(t, "a pid was printed", pid > 0, true)
			check.Equal(t, "looking for the child", syscall.Kill(pid, 0), error(syscall.ESRCH))
		})
	}
}

func TestRunReportsAStreamThatFails(t *testing.T) {
	t.Parallel()
	a := newRunner(t, host.Config{}, anything)
	r, w := io.Pipe()
	full := errors.New("the disk is full")
	check.Must(t, r.CloseWithError(full))
	_, err := a.Run(t.Context(), "work", host.Command{Line: "yes", Stdout: w})
	check.Equal(t, "the writer's error is returned", errors.Is(err, full), true)
}

func TestObserveHasACallsEventsBeforeItReturns(t *testing.T) {
	t.Parallel()
	a := newAgent(t, host.Config{})
	other := a.another("other", host.ClientOptions{})
	var mu sync.Mutex // guards kinds
	var kinds []host.EventKind
	stop := a.Observe(func(e host.Event) {
		mu.Lock()
		defer mu.Unlock()
		kinds = append(kinds, e.Kind)
	})
	a.start("echo heard")
	other.start("echo another client's")
	stop()
	a.start("echo too late")
	check.Equal(t, "the events", kinds, []host.EventKind{host.EventStart, host.EventExit, host.EventCall})
}
