package pace

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestLeavingTwiceMakesRoomForOne(t *testing.T) {
	g := NewGate(2, time.Hour)
	var call context.Context
	for range 2 {
		var err error
		call, err = g.Enter(t.Context())
		check.Must(t, err)
	}
	Leave(call)
	Leave(call)
	_, err := g.Enter(t.Context())
	check.Must(t, err)
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := g.Enter(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a third call at work got %v", err)
	}
}

func TestSlowCallsStopCounting(t *testing.T) {
	g := NewGate(1, time.Millisecond)
	slow, err := g.Enter(t.Context())
	check.Must(t, err)
	_, err = g.Enter(t.Context())
	check.Must(t, err)
	Leave(slow)
	check.Equal(t, "the calls that count", len(g.working), 1)
}
