package call

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/pace"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

const defaultTimeout = 10 * time.Second

// waitRules returns when a start or message with these options returns.
func waitRules(o *abi.Options, timeout time.Duration) (until tracker.Until, refusal *abi.Refusal) {
	if o.Timeout != nil {
		timeout = translate.Milliseconds(*o.Timeout)
	}
	conditional := o.WaitFor != "" || o.WaitForPort != 0
	v := view(o, o.Overflow)
	until = tracker.Until{Timeout: timeout, Port: o.WaitForPort, Background: conditional, Input: !conditional, Format: v.Format}
	if !v.Cut {
		until.Bytes = v.Max
		if v.Format == tracker.Base64 {
			until.Bytes = v.Max / 4 * 3
		}
	}
	if o.WaitFor != "" {
		until.Pattern, refusal = compile("waitFor", o.WaitFor)
	}
	return until, refusal
}

func view(o *abi.Options, overflow abi.Overflow) tracker.View {
	v := tracker.View{Max: cmp.Or(o.MaxOutput, abi.DefaultMaxOutput), Cut: overflow != abi.OverflowKeep}
	switch o.Format {
	case abi.FormatRaw:
		v.Format = tracker.Raw
	case abi.FormatBase64:
		v.Format = tracker.Base64
	case abi.FormatScreen:
		v.Format = tracker.Screen
	}
	return v
}

func compile(field, pattern string) (*regexp.Regexp, *abi.Refusal) {
	re, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		return nil, abi.Refuse(abi.CodeInvalid, `%s is not an RE2 pattern: %s; put \ before a character that is meant literally`, field, phrase.Clip(strings.Replace(err.Error(), "(?m)", "", 1), 200))
	}
	return re, nil
}

// wait waits within the call's maxWait, and returns a reply that lacks only its output.
func (c *call) wait(ctx context.Context, reader *tracker.Reader, until tracker.Until) (*abi.ShellReply, *abi.Refusal) {
	until.Timeout = max(0, min(until.Timeout, c.remaining()))
	if until.Timeout > 0 {
		pace.Leave(ctx)
	}
	err := c.WaitAsking(ctx, until, func(ctx context.Context, until tracker.Until) (err error) {
		c.waited, err = reader.Wait(ctx, until)
		return err
	})
	if err != nil {
		return nil, translate.Refusal(err)
	}
	outcome := &c.waited
	reply := translate.Reply(outcome.Snapshot)
	reply.WaitingForInput = outcome.WaitingForInput
	reply.Matched = outcome.Matched
	if trouble := cmp.Or(outcome.Err, outcome.OutputErr); trouble != nil {
		translate.Warn(reply, trouble.Error())
	}
	if outcome.Missed > 0 {
		translate.Warn(reply, fmt.Sprintf("waitFor never saw %d bytes of output, which were no longer retained when it got to them", outcome.Missed))
	}
	if outcome.Behind {
		translate.Warn(reply, "waitFor ran out of time before it had searched all output, and the rest stays unread: wait again, and if that gets no further, raise timeout or simplify the pattern")
	}
	return reply, nil
}

// workTime returns how long a search or a drawing may take, once the request's wait is over.
func (c *call) workTime(o *abi.Options) time.Duration {
	// The wait may have used up timeout or maxWait, and an answer is still wanted.
	const pastTimeout, pastMaxWait = time.Second, 100 * time.Millisecond
	left := c.remaining()
	if o.Timeout != nil {
		waited := c.waitLeft - left
		left = min(left, max(translate.Milliseconds(*o.Timeout)-waited, pastTimeout))
	}
	return max(left, pastMaxWait)
}

// read follows wait. It puts the plugin's unread output in the reply, and notes how undo can make it unread again.
func (c *call) read(reader *tracker.Reader, o *abi.Options, reply *abi.ShellReply) *abi.Refusal {
	ctx := c.running
	v := view(o, o.Overflow)
	v.Show = valueOr(o.ShowStdout, false)
	if v.Format == tracker.Screen {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.workTime(o))
		defer cancel()
	}
	out, err := reader.ReadAfter(ctx, c.waited, v)
	if err != nil {
		return translate.Refusal(err)
	}
	fill(reply, out)
	if reply.Status == abi.StatusError && len(out.Omitted) > 0 {
		if shell, ok := c.tracker.Get(reply.ShellID); ok {
			reply.Notable = translateMatches(tracker.Unstable.Notable(ctx, shell, out.Omitted))
		}
	}
	if out.Late {
		translate.Warn(reply, "this output comes out of order: a call that was cancelled had read it, and another has since read what follows it")
	}
	if out.Skipped {
		translate.Warn(reply, "some output was skipped to draw the screen in time, so parts of it may be wrong until the program redraws them")
	}
	if out.More && v.Format == tracker.Screen {
		translate.Warn(reply, "time ran out before all output was drawn, so this is an earlier screen: ask for it again to go on")
	}
	out.Stdout = nil
	out.Stderr = nil
	c.reads = append(c.reads, read{reader, out})
	return nil
}

func fill(reply *abi.ShellReply, out tracker.Output) {
	reply.Stdout = string(out.Stdout)
	reply.Stderr = string(out.Stderr)
	reply.More = out.More
	reply.Binary = out.Binary
	omit(reply, out.Omitted)
}

func omit(reply *abi.ShellReply, ranges []tracker.Range) {
	for _, r := range ranges {
		reply.Omitted = append(reply.Omitted, abi.Range{Stream: abi.Stream(r.Stream.String()), Offset: r.Offset, Bytes: r.Bytes})
	}
}

func streamOf(name abi.Stream) tracker.Stream {
	if name == abi.Stderr {
		return tracker.Stderr
	}
	return tracker.Stdout
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}
