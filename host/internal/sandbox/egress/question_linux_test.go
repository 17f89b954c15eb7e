package egress

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A question is a call to Ask that waits for the test.
type question struct {
	ctx    context.Context
	target string
	answer chan Verdict
}

type questions chan question

func (all questions) ask(ctx context.Context, target string) Verdict {
	q := question{ctx, target, make(chan Verdict, 1)}
	all <- q
	select {
	case verdict := <-q.answer:
		return verdict
	case <-ctx.Done():
		return Verdict{}
	}
}

func (all questions) next(t *testing.T, target string) question {
	t.Helper()
	check.Eventually(t, "a question about "+target, func() bool { return len(all) > 0 })
	q := <-all
	check.Equal(t, "the question", q.target, target)
	return q
}

func (q question) awaitEnd(t *testing.T) {
	t.Helper()
	check.Eventually(t, "the question about "+q.target+" ends", func() bool { return q.ctx.Err() != nil })
}

func newAskingSandbox(t *testing.T, allow string, opts options) (*sandbox, questions) {
	t.Helper()
	asked := make(questions, 100)
	opts.ask = asked.ask
	t.Cleanup(func() { check.Equal(t, "questions that the test did not expect", len(asked), 0) })
	return newSandbox(t, allow, opts), asked
}

func (s *sandbox) beginTunnel(target string) *wire {
	return s.proxy().send("CONNECT " + target + " HTTP/1.1\r\n\r\n")
}

func (s *sandbox) lastRefusal() Refusal {
	s.Settle(check.Patience)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusals[len(s.refusals)-1]
}

func TestAConnectionWaitsForItsAnswer(t *testing.T) {
	for _, port := range []string{":22", ":443", ":5432"} {
		serve(t, listen(t, remote+port), says("served"))
	}
	s, asked := newAskingSandbox(t, "listed.test", options{})
	for _, target := range []string{"new.test:22", "new.test:443", "listed.test:5432", remote + ":5432"} {
		for _, begin := range []func(string) *wire{s.begin, s.beginTunnel} {
			w := begin(target)
			q := asked.next(t, target)
			s.wantRefusals()
			s.wantLookUps()
			check.Equal(t, "another connection meanwhile", s.open("listed.test:443").rest(), "served")
			q.answer <- Verdict{Allowed: true}
			check.Equal(t, target+" is served", strings.HasSuffix(w.rest(), "served"), true)
			s.mu.Lock()
			s.lookUps = nil
			s.mu.Unlock()

			// An answer is not kept.
			w = begin(target)
			asked.next(t, target).answer <- Verdict{Advice: "The user said no."}
			if text := w.rest(); !strings.Contains(text, "connection refused") && !strings.HasPrefix(text, "HTTP/1.1 403") {
				t.Errorf("%s was not refused: %s", target, text)
			}
			check.Equal(t, "advice", s.lastRefusal().Advice, "The user said no.")
			s.wantRefusals("blocked " + target)
		}
	}
}

func TestOneCurlMakesOneQuestion(t *testing.T) {
	check.Need(t, "curl")
	serve(t, listen(t, remote+":8080"), func(w *wire) { w.head(); w.send(ok("served")) })
	var asked atomic.Int32
	s := newSandbox(t, "", options{ask: func(_ context.Context, target string) Verdict {
		if asked.Add(1) == 1 {
			time.Sleep(1200 * time.Millisecond) // The kernel sends its SYN again after a second.
		}
		return Verdict{Allowed: target == "new.test:8080"}
	}})
	for _, flags := range []string{"--noproxy '*'", "", "--proxytunnel"} {
		before := asked.Load()
		out, _ := s.run("curl -fsS new.test:8080 " + flags)
		check.Equal(t, "curl "+flags, out, "served")
		_, passed := s.run("curl -fsS bad.test:8080 " + flags)
		check.Equal(t, "curl passes with "+flags, passed, false)
		check.Equal(t, "questions with "+flags, asked.Load()-before, 2)
	}
}

func TestAQuestionOutlastsTheKernelsPatience(t *testing.T) {
	serve(t, listen(t, remote+":22"), says("served"))
	s, asked := newAskingSandbox(t, "", options{limits: func(l *limits) { l.connecting = time.Millisecond }})
	for _, allowed := range []bool{true, false} {
		w := s.open("new.test:22")
		first, second := asked.next(t, "new.test:22"), asked.next(t, "new.test:22")
		first.answer <- Verdict{Allowed: allowed}
		second.answer <- Verdict{Allowed: allowed}
		check.Equal(t, "served", w.rest() == "served", allowed)
	}
	s.wantRefusals("blocked new.test:22")
}

func TestAQuestionEndsWithItsProgram(t *testing.T) {
	serve(t, listen(t, remote+":22"), echo)
	s, asked := newAskingSandbox(t, "", options{})
	for _, begin := range []func(string) *wire{s.begin, s.beginTunnel} {
		w := begin("new.test:22")
		q := asked.next(t, "new.test:22")
		_ = w.Close()
		q.awaitEnd(t)
		s.wantRefusals("blocked new.test:22")

		w = begin("new.test:22")
		asked.next(t, "new.test:22")
		_ = w.Close()
		check.Equal(t, "Settle has seen it give up", s.lastRefusal().GaveUp, true)
		s.wantRefusals("blocked new.test:22")
	}

	// One that has only finished sending still waits.
	w := s.beginTunnel("new.test:22").send("hello")
	closeWrite(w.Conn)
	q := asked.next(t, "new.test:22")
	s.wantRefusals()
	q.answer <- Verdict{Allowed: true}
	w.head()
	check.Equal(t, "echo", w.rest(), "hello")

	s.begin("new.test:22")
	q = asked.next(t, "new.test:22")
	check.Must(t, s.Close())
	q.awaitEnd(t)
}

func TestPendingConnectionsAreBounded(t *testing.T) {
	s, asked := newAskingSandbox(t, "", options{limits: func(l *limits) { l.pending = 2 }})
	for _, begin := range []func(string) *wire{s.begin, s.beginTunnel} {
		begin("new.test:22")
		asked.next(t, "new.test:22")
	}
	check.Equal(t, "a third fails", s.fails("new.test:22"), true)
	check.Equal(t, "its advice says why", strings.Contains(s.lastRefusal().Advice, "2 connections were already waiting"), true)
}

func TestAnEarlierAnswerTakesNoWaitingPlace(t *testing.T) {
	serve(t, listen(t, remote+":22"), says("served"))
	s, asked := newAskingSandbox(t, "", options{
		limits: func(l *limits) { l.pending = 1 },
		answered: func(target string) (Verdict, bool) {
			return Verdict{Allowed: target == "yes.test:22", Advice: "The user said no."}, target != "new.test:22"
		},
	})
	s.begin("new.test:22")
	asked.next(t, "new.test:22")
	check.Equal(t, "a yes", s.open("yes.test:22").rest(), "served")
	check.Equal(t, "a yes, by proxy", s.tunnel("yes.test:22").rest(), "served")
	check.Equal(t, "a no fails", s.fails("no.test:22"), true)
	check.Equal(t, "its advice", s.lastRefusal().Advice, "The user said no.")
	s.setPolicy("", false)
	check.Equal(t, "a yes fails once nothing may be asked", s.fails("yes.test:22"), true)
}

func TestWhatNoAnswerCanAllow(t *testing.T) {
	for host, want := range map[string]bool{
		"example.com": true, "10.0.0.5": true, "2001:db8::1": true,
		"169.254.169.254": false, "::ffff:169.254.0.1": false, "64:ff9b::a9fe:1": false, "fe80::1": false,
		"localhost": false, "app.localhost": false, "127.0.0.2": false, "::1": false, "0.0.0.0": false, "224.0.0.1": false,
	} {
		to, err := parseHost(host)
		check.Must(t, err)
		check.Equal(t, "asking about "+host, mayAskAbout(to), want)
	}

	serve(t, listen(t, "127.0.0.1:6001"), says("the machine's"))
	s, asked := newAskingSandbox(t, "", options{zone: map[string][]string{"home.test": {"127.0.0.1"}}})
	for _, target := range []string{"127.0.0.1:6001", "[::1]:6001", "127.77.200.1:6001"} {
		check.Equal(t, target+" fails", s.fails(target), true)
	}
	s.wantRefusals()
	check.Equal(t, "by proxy", s.beginTunnel("localhost:6001").line(), "HTTP/1.1 403 Forbidden\r\n")
	s.taken()
	w := s.begin("home.test:6001")
	asked.next(t, "home.test:6001").answer <- Verdict{Allowed: true}
	check.Equal(t, "a name that leads to the machine is reset", w.isReset(), true)
	s.wantRefusals("blocked home.test:6001 it resolves to 127.0.0.1, a loopback address")
}

func (s *sandbox) setPolicy(allow string, ask bool) {
	s.t.Helper()
	check.Must(s.t, s.SetPolicy(Policy{Allow: rules(s.t, allow), Ask: ask}))
}

func TestANewPolicyAppliesToOpenConnections(t *testing.T) {
	serve(t, listen(t, ":6001"), echo)
	s := newSandbox(t, "", options{zone: map[string][]string{"home.test": {"127.0.0.1"}}})
	s.addressOf("gone.test")
	s.setPolicy("kept.test:6001 home.test:6001 gone.test:6001 localhost:6001 "+remote+":6001 ["+remote6+"]:6001", false)
	kept, gone := []*wire{s.open("kept.test:6001"), s.tunnel("kept.test:6001")}, []*wire{}
	removed := []string{"gone.test:6001", "home.test:6001", "127.0.0.1:6001", remote + ":6001", "[" + remote6 + "]:6001"}
	for _, target := range removed {
		gone = append(gone, s.open(target), s.tunnel(target))
	}
	for _, w := range slices.Concat(kept, gone) {
		check.Equal(t, "before", w.send("hi\n").line(), "hi\n")
	}

	s.setPolicy("kept.test:6001 home.test:6001", false)
	check.Equal(t, "destinations that are reported", len(s.taken()), len(removed))
	for i, w := range gone {
		check.Equal(t, removed[i/2]+" is reset", w.isReset(), true)
		check.Equal(t, removed[i/2]+" fails", s.fails(removed[i/2]), true)
	}
	for _, w := range kept {
		check.Equal(t, "after", w.send("hi\n").line(), "hi\n")
	}

	// The port is the sandbox's own again, and cannot be taken back from its server.
	defer s.listenInside("127.0.0.1:6001").Close()
	check.Equal(t, "listing it", s.SetPolicy(Policy{Allow: rules(t, "localhost:6001 late.test:6001")}), error(syscall.EADDRINUSE))
	check.Equal(t, "the rest of that list", s.open("late.test:6001").send("hi\n").line(), "hi\n")
}

func TestANewPolicySettlesQuestions(t *testing.T) {
	serve(t, listen(t, remote+":22"), echo)
	s, asked := newAskingSandbox(t, "", options{})
	answered := s.begin("answered.test:22")
	asked.next(t, "answered.test:22").answer <- Verdict{Allowed: true}
	listed := s.begin("listed.test:22")
	asked.next(t, "listed.test:22")
	waiting := s.begin("waiting.test:22")
	q := asked.next(t, "waiting.test:22")

	s.setPolicy("listed.test:22", true)
	check.Equal(t, "one that is now listed", listed.send("hi\n").line(), "hi\n")
	check.Equal(t, "one that was answered", answered.send("hi\n").line(), "hi\n")
	check.Must(t, q.ctx.Err())

	s.setPolicy("listed.test:22", false)
	check.Equal(t, "the answered one is reset", answered.isReset(), true)
	check.Equal(t, "the waiting one is refused", strings.Contains(waiting.rest(), "connection refused"), true)
	check.Equal(t, "the listed one", listed.send("hi\n").line(), "hi\n")
}

func TestListingAPublishedPortEndsItsPublication(t *testing.T) {
	s := newSandbox(t, "", options{})
	check.Must(t, s.Publish(3000, func() bool { return true }))
	s.setPolicy("localhost:3000", false)
	serve(t, listen(t, "127.0.0.1:3000"), says("the machine's"))
	check.Equal(t, "the port", s.open("127.0.0.1:3000").rest(), "the machine's")
}
