package host_test

import (
	"context"
	"slices"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestEventsComeInOrder(t *testing.T) {
	t.Parallel()
	first := newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin()), Ask: (&user{answer: host.AnswerOnce}).ask})
	events := first.host.Subscribe(t.Context())
	a := first.another("later", host.ClientOptions{})
	a.start("touch never")
	a.start("true", args{"cwd": "missing"})
	a.message(a.start("touch made; printf 'name? '; read -r"), args{"stdin": "x"})
	check.Must(t, a.host.Close())

	var kinds []host.EventKind
	for e := range events {
		check.Equal(t, "client and plugin", e.Client+" "+e.Plugin, "later shell")
		kinds = append(kinds, e.Kind)
		if e.Kind == host.EventOutput {
			check.Equal(t, "output", string(e.Output), "name? ")
		}
	}
	check.Equal(t, "the kinds", kinds, []host.EventKind{
		host.EventRefusal, host.EventCall,
		host.EventStartFailed, host.EventRefusal, host.EventCall,
		host.EventQuestion, host.EventAnswer, host.EventStart, host.EventOutput, host.EventWaiting, host.EventCall,
		host.EventExit, host.EventCall,
	})
	_, open := <-a.host.Subscribe(t.Context())
	check.Equal(t, "a closed host has events", open, false)
}

func TestASlowSubscriberDelaysNothing(t *testing.T) {
	t.Parallel()
	a := newAgent(t, host.Config{})
	gone, leave := context.WithCancel(t.Context())
	a.host.Subscribe(gone)
	events := a.host.Subscribe(t.Context())
	hasFields(t, "a flood", a.start("head -c 40000000 /dev/zero", args{"timeout": patient}), args{"exitCode": 0})
	leave()
	check.Must(t, a.host.Close())
	var kinds []host.EventKind
	for e := range events {
		kinds = append(kinds, e.Kind)
	}
	check.Equal(t, "it is told what it missed", slices.Contains(kinds, host.EventMissed), true)
	check.Equal(t, "the last events", kinds[len(kinds)-2:], []host.EventKind{host.EventExit, host.EventCall})
}
