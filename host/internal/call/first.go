package call

import (
	"context"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/pace"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// messageFirst serves a message with shellIds: it waits until one of the shells has exited, and replies about that.
func (c *call) messageFirst(ctx context.Context, req *abi.MessageRequest) (*abi.ShellReply, *abi.Refusal) {
	var shells []*tracker.Shell
	for _, id := range *req.ShellIDs {
		shell, refusal := c.findShell(id)
		if refusal != nil {
			return nil, refusal
		}
		defer tracker.Unstable.Retain(shell)()
		if req.Format == abi.FormatScreen {
			if err := tracker.Unstable.CheckScreen(shell, 0, 0); err != nil {
				return nil, translate.Refusal(err)
			}
		}
		shells = append(shells, shell)
		c.Attend(shell)
	}
	until, refusal := waitRules(&req.Options, defaultTimeout)
	if refusal != nil {
		return nil, refusal
	}
	limited := tracker.Until{Timeout: max(0, min(until.Timeout, c.remaining()))}
	pace.Leave(ctx)
	err := c.WaitAsking(ctx, limited, func(ctx context.Context, until tracker.Until) error {
		return awaitAnyExit(ctx, tracker.Unstable.Clock(c.tracker), shells, until.Timeout)
	})
	if err != nil {
		return nil, translate.Refusal(err)
	}

	shell := firstToExit(shells)
	c.Retain(shell)
	reader := tracker.Unstable.Reader(shell, c.Source.Plugin)
	reply, refusal := c.wait(ctx, reader, tracker.Until{Format: until.Format})
	if refusal == nil {
		refusal = c.read(reader, &req.Options, reply)
	}
	if refusal != nil {
		return nil, refusal
	}
	c.review(shell, reply, until)
	c.finish(shell, reply)
	return reply, nil
}

// awaitAnyExit returns when one of the shells has exited, or the time is up. Its only error is the context's.
func awaitAnyExit(ctx context.Context, clock tracker.Clock, shells []*tracker.Shell, timeout time.Duration) error {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	wake := make(chan struct{}, len(shells))
	for _, shell := range shells {
		go func() {
			select {
			case <-shell.Done():
				wake <- struct{}{}
			case <-waiting.Done():
			}
		}()
	}
	// Wait in short turns: only a wait on a shell resumes its supervisor, if the shell has stopped that.
	const turn = 500 * time.Millisecond
	for deadline := clock.Now().Add(timeout); ctx.Err() == nil; {
		left := deadline.Sub(clock.Now())
		if left <= 0 || firstToExit(shells).Snapshot().Status != tracker.StatusRunning {
			return nil
		}
		clock.Sleep(ctx, min(left, turn), wake)
	}
	return ctx.Err()
}

// firstToExit returns the first of the list if none has exited.
func firstToExit(shells []*tracker.Shell) *tracker.Shell {
	first := shells[0]
	earliest := time.Time{}
	for _, shell := range shells {
		if end := shell.Snapshot().EndTime; !end.IsZero() && (earliest.IsZero() || end.Before(earliest)) {
			first = shell
			earliest = end
		}
	}
	return first
}
