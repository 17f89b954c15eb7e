package mcpserver

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

var (
	bothKinds = []string{lastHandshake, firstStateless}
	oneAsked  = []string{asked("a")}
)

func TestOnlyAClientThatTakesFormsIsAsked(t *testing.T) {
	t.Parallel()
	h := newAskingHost(t)
	eachWay(t, bothKinds, func(t *testing.T, transport, revision string) {
		for _, test := range []struct {
			elicitation any
			asked       bool
		}{
			{nil, false},
			{object{"url": object{}}, false},
			{object{}, true},
			{object{"form": object{}, "url": object{}}, true},
		} {
			s, capabilities := h.open(t, transport, revision), object{"elicitation": test.elicitation}
			more := object{"_meta": metaWith(capabilities)}
			if revision < firstStateless {
				s.send(helloWith(revision, capabilities))
				s.next()
				more = nil
			}
			s.send(s.call(1, oneAsked, more))
			if m := s.next(); m.asks() != test.asked || !test.asked && m.ends() != "approval_needed" {
				t.Errorf("with elicitation %v: got %+v", test.elicitation, m)
			}
			s.stop()
		}
	})
}

func TestAnotherClientCannotAnswer(t *testing.T) {
	t.Parallel()
	h := newAskingHost(t)
	for _, revision := range bothKinds {
		ann, bob := h.open(t, "http", revision), h.open(t, "http", revision)
		ann.site = serveClients(t, map[string]*host.Client{"agent": ann.client, "bob": bob.client}, HTTPOptions{})
		if revision < firstStateless {
			ann.send(helloWith(revision, formCapabilities))
			ann.next()
		}
		ann.send(ann.call(1, oneAsked, nil))
		q := ann.question()
		answer, status := func(word string) string { return response(q, word) }, http.StatusAccepted
		if revision >= firstStateless {
			answer = func(word string) string { return ann.call(2, oneAsked, repeating(q, word)) }
			status = http.StatusBadRequest
		}
		a, err := ann.site.do(t.Context(), "/mcp", "bob", answer("once"),
			sessionHeader, ann.id, revisionHeader, revision, "Mcp-Method", methodCallTool, "Mcp-Name", "p-run")
		check.Must(t, err)
		check.Equal(t, "the status of the other's answer", a.status, status)
		ann.send(answer("no"))
		check.Equal(t, "the end of the call", ann.next().ends(), "denied")
		check.Equal(t, "the logs", ann.log()+bob.log(), "")
	}
}

func TestAnswerDoesNotOvertakeACancellation(t *testing.T) {
	t.Parallel()
	h := newAskingHost(t)
	eachWay(t, []string{lastHandshake}, func(t *testing.T, transport, revision string) {
		s := h.connect(t, transport, revision)
		for id := range 20 {
			s.send(s.call(id, oneAsked, nil))
			q := s.next()
			for !q.asks() { // These are what is left of the last round.
				q = s.next()
			}
			s.send(cancellation(id))
			s.send(response(q, "once"))
			check.Equal(t, "the call's outcome", receive(t, "the call's end", s.ended), event.Cancelled)
		}
		check.Equal(t, "the number of shells", len(s.client.Tracker().List()), 0)
	})
}

func TestDroppedConnectionLeavesItsQuestionToTheOperator(t *testing.T) {
	t.Parallel()
	s := newAskingHost(t).connect(t, "http", lastHandshake)
	drop := s.send(s.call(1, []string{asked("a"), free("after")}, nil))
	q := s.question()
	drop()
	check.Equal(t, "the call's outcome", receive(t, "the call's end", s.ended), event.OK)
	s.send(response(q, "once"))
	check.Equal(t, "the log", s.log(), "after")
}

func TestEndOfStdinEndsQuestionsAndSubscriptions(t *testing.T) {
	t.Parallel()
	s := newAskingHost(t).connect(t, "stdio", lastHandshake)
	s.send(request("news", methodListen, object{"_meta": statelessMeta, "notifications": object{"toolsListChanged": true}}))
	s.next()
	s.send(s.call(1, oneAsked, nil))
	answered := s.question()
	s.send(s.call(2, []string{asked("b")}, nil))
	s.question()
	s.send(response(answered, "once"))
	s.pipes.in.Close()
	results := map[string]string{}
	for len(results) < 3 {
		if m := s.next(); m.ID != nil {
			results[string(m.ID)] = m.ends()
		}
	}
	check.Equal(t, "the results", results, map[string]string{`"news"`: "", "1": "completed", "2": "approval_needed"})
	check.Must(t, s.wait())
}

func TestAnswerPassesRequestsThatWaitButNotItsCancellation(t *testing.T) {
	t.Parallel()
	h := newAskingHost(t)
	for before, want := range map[string]event.Outcome{strings.Repeat(" ", 200_000): event.OK, cancellation(1): event.Cancelled} {
		hostIn, in := io.Pipe()
		out, hostOut := io.Pipe()
		s := h.open(t, "stdio", lastHandshake) // Only its client and its channels are used.
		go s.hear(bufio.NewReader(out), "")
		conn := newLineConn(hostIn, hostOut, Options{}.logger())
		background(t, func(ctx context.Context) error { return serveLines(ctx, s.client, conn, Options{}) })
		t.Cleanup(func() { in.Close(); out.Close() })
		fmt.Fprintln(in, helloWith(lastHandshake, formCapabilities))
		s.next()
		fmt.Fprintln(in, s.call(1, oneAsked, nil))
		q := s.question()
		conn.unanswered.add(2 * maxUnanswered)
		fmt.Fprintf(in, "\n%s\n%s\n%s\n", request(2, "ping", nil), before, response(q, "once"))
		check.Equal(t, "the call's outcome", receive(t, "the call's end", s.ended), want)
		if want == event.OK {
			check.Equal(t, "the end of the call", s.next().ends(), "completed")
		}
		conn.unanswered.add(-2 * maxUnanswered)
		check.Equal(t, "the next answer", string(s.next().ID), "2")
	}
}

func TestRepeatGetsProgressAndCanCancel(t *testing.T) {
	t.Parallel()
	h := newAskingHost(t)
	eachWay(t, []string{firstStateless}, func(t *testing.T, transport, revision string) {
		t.Parallel()
		s, commands := h.connect(t, transport, revision), []string{"touch a; sleep 600"}
		s.send(s.call(1, commands, nil))
		repeat, meta := repeating(s.question(), "once"), metaWith(formCapabilities)
		s.send(cancellation(1)) // This request is over.
		repeat["_meta"] = meta
		meta["progressToken"] = "second"
		drop := s.send(s.call(2, commands, repeat))
		check.Equal(t, "the token of the progress", s.next().Params.ProgressToken, "second")
		awaitShells(t, s.client, tracker.StatusRunning, 1)
		if drop != nil {
			drop()
		} else {
			s.send(cancellation(2))
		}
		check.Equal(t, "the call's outcome", receive(t, "the call's end", s.ended), event.Cancelled)
		awaitShells(t, s.client, tracker.StatusTerminated, 1)
	})
}

func TestParkedCallsAreBounded(t *testing.T) {
	t.Parallel()
	h := newAskingHost(t)
	s := h.connect(t, "stdio", firstStateless)
	for range 2 { // A lapse frees every place.
		for id := range maxParked {
			s.send(s.call(id, oneAsked, nil))
			s.question()
		}
		s.send(s.call("one more", oneAsked, nil))
		check.Equal(t, "the end of one call too many", s.next().ends(), "approval_needed")
		receive(t, "its end", s.ended)
		h.clock.lapse()
		for range maxParked {
			check.Equal(t, "a parked call's outcome", receive(t, "its end", s.ended), event.Cancelled)
		}
	}

	var parked parkedCalls
	large, open := &resumableCall{args: make([]byte, maxParkedBytes/2+1)}, &shownForm{open: context.Background()}
	state, first := parked.park(large, open)
	_, second := parked.park(large, open)
	parked.take(state)
	_, third := parked.park(large, open)
	check.Equal(t, "which large calls are parked", []bool{first, second, third}, []bool{true, false, true})
}

func TestQuestionLeftToTheOperatorIsCounted(t *testing.T) {
	t.Parallel()
	plugin := host.Builtin()
	plugin.Grant.Ask = []string{"touch"}
	h := newHost(t, host.Limits{})
	_, err := h.Reload(t.Context(), []host.Plugin{plugin})
	check.Must(t, err)
	s := serveSite(t, h, HTTPOptions{}, "ann")
	check.Equal(t, "the code", s.call(t, "ann", "shellStart", object{"command": "touch a"}).Code, abi.CodeApprovalNeeded)
	a, err := s.do(t.Context(), "/metrics", "ann", "")
	check.Must(t, err)
	check.Equal(t, "it is counted", strings.Contains(a.body, `shellhost_refusals_total{client="ann",code="approval_needed"} 1`), true)
}

func TestOperatorsAnswerWithdrawsTheQuestion(t *testing.T) {
	t.Parallel()
	h := newAskingHost(t)
	eachWay(t, []string{lastHandshake}, func(t *testing.T, transport, revision string) {
		s := h.connect(t, transport, revision)
		s.send(s.call(1, oneAsked, nil))
		q := s.question()
		check.Must(t, h.Answer(h.Questions()[0].ID, host.AnswerOnce))
		check.Equal(t, "what is withdrawn", s.next().Params.RequestID, q.ID)
		check.Equal(t, "the end of the call", s.next().ends(), "completed")
	})
}
