package host

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

const defaultTimeout = 10 * time.Second

// waitRules returns when a start or message with these options returns.
func waitRules(o *abi.Options, timeout time.Duration) (until tracker.Until, refusal *abi.Refusal) {
	if o.Timeout != nil {
		timeout = milliseconds(*o.Timeout)
	}
	conditional := o.WaitFor != "" || o.WaitForPort != 0
	v := view(o, o.Overflow)
	until = tracker.Until{Timeout: timeout, Port: o.WaitForPort, Background: conditional, Input: !conditional, Format: v.Format}
	if !v.Cut {
		if until.Bytes = v.Max; v.Format == tracker.Base64 {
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
	outcome, err := reader.Wait(ctx, until)
	if err != nil {
		return nil, refusalOf(err)
	}
	reply := &abi.ShellReply{
		ShellID: outcome.ID, Status: abi.Status(outcome.Status), Completed: !outcome.EndTime.IsZero(), Exit: translate.Exit(outcome.Snapshot),
		WaitingForInput: outcome.WaitingForInput, Matched: outcome.Matched, TimedOut: outcome.TimedOut,
	}
	if trouble := cmp.Or(outcome.Err, outcome.OutputErr); trouble != nil {
		reply.Warning = trouble.Error()
	}
	return reply, nil
}

// read puts the plugin's unread output in the reply, and notes how undo can make it unread again.
func (c *call) read(reader *tracker.Reader, o *abi.Options, reply *abi.ShellReply) *abi.Refusal {
	out, err := reader.Read(view(o, o.Overflow))
	if err != nil {
		return refusalOf(err)
	}
	fill(reply, out)
	if _, ok := c.firstReads[reader]; !ok {
		if c.firstReads == nil {
			c.firstReads = map[*tracker.Reader]tracker.Output{}
		}
		out.Stdout, out.Stderr = nil, nil
		c.firstReads[reader] = out
	}
	return nil
}

func fill(reply *abi.ShellReply, out tracker.Output) {
	reply.Stdout, reply.Stderr, reply.More, reply.Binary = string(out.Stdout), string(out.Stderr), out.More, out.Binary
	for _, r := range out.Omitted {
		reply.Omitted = append(reply.Omitted, abi.Range{Stream: abi.Stream(r.Stream.String()), Offset: r.Offset, Bytes: r.Bytes})
	}
}

func streamOf(name abi.Stream) tracker.Stream {
	if name == abi.Stderr {
		return tracker.Stderr
	}
	return tracker.Stdout
}

// milliseconds saturates at a century, so that sums of durations cannot overflow.
func milliseconds(n int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(n, century.Milliseconds())) * time.Millisecond
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}
