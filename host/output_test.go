package host_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// costly takes minutes for a megabyte, and has nothing that could be looked for first.
const costly = `.{0,1000}.{0,1000}.{0,1000}\PL\PL`

// printed returns a shell that has exited, with none of its output read.
func (a *agent) printed(command string, more ...args) reply {
	a.t.Helper()
	s := a.start(command, with(more, "timeout", 0))
	a.message(s, args{"offset": -1, "timeout": patient})
	return s
}

func TestSearchSaysWhereItStopped(t *testing.T) {
	const line = `head -c 30000000 /dev/zero | tr '\0' x`
	for limit, c := range map[string]struct {
		maxWait time.Duration
		request args
	}{"maxWait": {200 * time.Millisecond, args{}}, "timeout": {time.Hour, args{"timeout": 0}}} {
		a := newAgent(t, host.Config{Limits: host.Limits{MaxWait: c.maxWait}})
		s := a.start("echo 12; "+line+"; echo e >&2", args{"timeout": 0})
		check.Eventually(t, "the exit", func() bool { return a.message(s, args{"offset": -1}).Completed })
		r := a.message(s, c.request, args{"search": costly})
		hasFields(t, limit, r.ShellReply, args{"matchCount": 1, "more": true, "nextOffset": 3, "omitted": []abi.Range{
			{Stream: abi.Stdout, Offset: 3, Bytes: 30_000_000}, {Stream: abi.Stderr, Bytes: 2},
		}})
		check.Equal(t, "callExpiring", r.CallExpiring, limit == "maxWait")
		contains(t, r.Warning, "only a part", "stream stdout and offset 3", "stream stderr and offset 0")
	}
}

func TestWaitForSaysWhatItDidNotSearch(t *testing.T) {
	a := newAgent(t, host.Config{Limits: host.Limits{OutputPerStream: 8 << 20}})
	s := a.printed(`yes xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx | head -c 8000000 | tr -d '\n'; echo READY; seq 100000 | tr '0-9\n' a`)
	r := a.message(s, args{"waitFor": costly, "timeout": 0})
	hasFields(t, "the wait that expired", r.ShellReply, args{"completed": true, "matched": nil, "more": true})
	contains(t, r.Warning, "ran out of time")
	hasFields(t, "the next wait", a.message(s, args{"waitFor": "READY", "timeout": patient}).ShellReply, args{"matched": true})

	s = a.printed("yes | head -c 2000000; echo READY; yes | head -c 8000000")
	r = a.message(s, args{"waitFor": "READY", "timeout": patient})
	check.Equal(t, "matched", r.Matched, false)
	contains(t, r.Warning, fmt.Sprint("never saw ", 10_000_006-8<<20, " bytes"))
	r = a.message(s, args{"search": "READY"})
	check.Equal(t, "omitted from a search", r.Omitted, []abi.Range{{Stream: abi.Stdout, Offset: 1 << 20, Bytes: 10_000_006 - 8<<20}})
	contains(t, r.Warning, "still retained")
}

func TestScreenSaysThatItIsBehind(t *testing.T) {
	a := newAgent(t, host.Config{})
	s := a.printed(`printf '\033c%.0s' {1..200000}; echo END`, args{"tty": true, "rows": 300, "cols": 330})
	r := a.message(s, args{"format": "screen", "timeout": 0})
	check.Equal(t, "more", r.More, true)
	contains(t, r.Warning, "earlier screen")
}

func TestACancelledCallGivesBackOnlyWhatItRead(t *testing.T) {
	a := newAgent(t, host.Config{Plugins: []host.Plugin{relay("relay")}})
	one := func(function string, request args) reply {
		return a.call("relay-run", args{"steps": []args{{function: request}}}).Replies[0]
	}
	s := one("start", args{"command": "seq -f %063.0f 3; cat >/dev/null", "timeout": 0})
	check.Eventually(t, "all output", func() bool {
		return *one("message", args{"shellId": s.ShellID, "offset": -1}).NextOffset == 3*64
	})
	next := args{"shellId": s.ShellID, "overflow": "keep", "maxOutput": 64, "timeout": 0}
	ctx, cancel := context.WithCancel(t.Context())
	var doomed sync.WaitGroup
	doomed.Go(func() {
		_, err := a.Call(ctx, "relay-run", args{"steps": []args{{"message": next}, {"start": args{"command": "touch read; sleep 300", "timeout": 10 * patient}}}})
		check.Equal(t, "the cancelled call's error", err, context.Canceled)
	})
	check.Eventually(t, "the first read", func() bool { return a.made("read") })
	got := []reply{one("message", next)}
	cancel()
	doomed.Wait()
	var lines []string
	for _, r := range append(got, one("message", next), one("message", next), one("message", next)) {
		lines = append(lines, fmt.Sprint(strings.Trim(r.Stdout, "0\n"), " ", r.More, " ", strings.Contains(r.Warning, "out of order")))
	}
	check.Equal(t, "each line, more and the warning", lines, []string{"2 true false", "1 true true", "3 false false", " false false"})
}

// A sharedLog can be read while it is written.
type sharedLog struct {
	mu   sync.Mutex // guards text
	text strings.Builder
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *sharedLog) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), text)
}

func TestTheEchoIsEachMessagesOwn(t *testing.T) {
	for _, shownAtStart := range []bool{false, true} {
		var log sharedLog
		a := newAgent(t, host.Config{Logger: slog.New(slog.NewJSONHandler(&log, nil))})
		loud, quiet := args{"showStdIn": true, "showStdout": true}, args{}
		if shownAtStart {
			loud = args{}
			quiet = args{"showStdIn": false, "showStdout": false}
		}
		s := a.start("while read x; do echo ${x}ly; done", args{"timeout": 0, "showStdIn": shownAtStart, "showStdout": shownAtStart})
		var waiting sync.WaitGroup
		waiting.Go(func() { a.message(s, loud, args{"stdin": "first", "waitFor": "never", "timeout": 10 * patient}) })
		check.Eventually(t, "the first echo", func() bool { return log.has(`"first"`) && log.has("firstly") })
		a.message(s, quiet, args{"stdin": "secret", "waitFor": "ly\n.*ly\n", "timeout": patient})
		a.message(s, loud, args{"stdin": "last", "closeStdin": true, "timeout": patient})
		waiting.Wait()
		for text, want := range map[string]bool{"secret": false, `"last"`: true, "lastly": true} {
			check.Equal(t, "logging of "+text, log.has(text), want)
		}
	}
}
