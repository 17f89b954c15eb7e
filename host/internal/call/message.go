package call

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// A message is a request that has been checked whole, so that a refused one does nothing.
type message struct {
	*abi.MessageRequest
	shell  *tracker.Shell
	signal syscall.Signal
	until  tracker.Until
	query  tracker.Query
}

// message serves shell_message.
func (c *call) message(ctx context.Context, request []byte, subject *event.Subject) (*abi.ShellReply, *abi.Refusal) {
	req, refusal := abi.ParseMessage(request)
	if refusal != nil {
		return nil, refusal
	}
	subject.ShellID = phrase.Clip(req.ShellID, translate.MaxShown)
	c.Publish(req)
	if req.ShellIDs != nil {
		return c.messageFirst(ctx, req)
	}
	m := &message{MessageRequest: req}
	if refusal := m.plan(); refusal != nil {
		return nil, refusal
	}
	start, refusal := c.permit(m)
	if refusal != nil {
		return nil, refusal
	}
	subject.ShellID = m.shell.ID()
	c.Retain(m.shell)
	c.Attend(m.shell)
	reader := tracker.Unstable.Reader(m.shell, c.Source.Plugin)
	// A message that sets no echo uses the start's setting, not that of another message in flight.
	m.ShowStdIn = cmp.Or(m.ShowStdIn, &start.ShowStdin)
	m.ShowStdout = cmp.Or(m.ShowStdout, &start.ShowStdout)
	defer tracker.Unstable.Show(reader, *m.ShowStdIn, *m.ShowStdout)()
	if err := c.deliver(m); err != nil {
		return nil, translate.Refusal(err)
	}

	reply, refusal := c.wait(ctx, reader, m.until)
	if refusal != nil {
		return nil, refusal
	}
	if m.Terminate {
		now := m.shell.Snapshot()
		if failure, ok := errors.AsType[*tracker.TerminateError](now.Err); ok && now.Live() && c.remaining() > 0 {
			return nil, translate.Refusal(failure)
		}
	}
	switch {
	case m.Search != "":
		refusal = c.search(ctx, m, reply)
	case m.Offset != nil:
		out, next := tracker.Unstable.ReadAt(m.shell, streamOf(m.Stream), *m.Offset, view(&m.Options, abi.OverflowKeep))
		fill(reply, out)
		reply.NextOffset = &next
	default:
		refusal = c.read(reader, &m.Options, reply)
	}
	if refusal != nil {
		return nil, refusal
	}
	c.review(m.shell, reply, m.until)
	c.finish(m.shell, reply)
	return reply, nil
}

// plan works out the signal, the search and when to return.
func (m *message) plan() (refusal *abi.Refusal) {
	if m.Signal != "" {
		m.signal = translate.ParseSignal(m.Signal)
		if m.signal == 0 {
			return abi.Refuse(abi.CodeInvalid, "signal must be a name or number such as SIGINT, term or 9, not %q", phrase.Clip(m.Signal, 60))
		}
	}
	if m.Search != "" {
		m.query = tracker.Query{Offset: valueOr(m.Offset, 0), Context: m.Context, Max: m.MaxOutput}
		if m.Stream != "" || m.Offset != nil {
			m.query.Streams = []tracker.Stream{streamOf(m.Stream)}
		}
		if m.query.Pattern, refusal = compile("search", m.Search); refusal != nil {
			return refusal
		}
	}

	rereads := m.Offset != nil || m.Search != ""
	awaits := m.Stdin != "" || m.CloseStdin || m.WaitFor != "" || m.WaitForPort != 0
	timeout := defaultTimeout
	switch {
	case awaits:
	case m.signal != 0:
		timeout = time.Second
	case rereads || m.Rows != 0 || m.Cols != 0 || m.Format == abi.FormatScreen:
		timeout = 0
	}
	if m.until, refusal = waitRules(&m.Options, timeout); refusal != nil {
		return refusal
	}
	m.until.Output = !awaits && m.signal == 0 && m.Timeout == nil
	if rereads {
		m.until.Bytes = 0
	}
	if m.Terminate { // The wait ends when every process has gone, or the tracker gives up on them.
		m.until = tracker.Until{Background: true, Timeout: defaultTimeout}
	}
	return nil
}

// permit finds the shell, and checks that the plugin may do this to it.
func (c *call) permit(m *message) (shell tracker.Snapshot, refusal *abi.Refusal) {
	if m.shell, refusal = c.findShell(m.ShellID); refusal != nil {
		return shell, refusal
	}
	shell = m.shell.Snapshot()
	resizes := m.Rows != 0 || m.Cols != 0
	if shell.Group != c.Source.Plugin && (m.Stdin != "" || m.CloseStdin || resizes) {
		return shell, abi.Refuse(abi.CodeDenied, "%s may read and signal this shell, but not use stdin, closeStdin, rows or cols: it belongs to %s", c.Source.Plugin, cmp.Or(shell.Group, "the host"))
	}
	if m.Stdin != "" {
		if refusal := c.PermitInput(m.shell); refusal != nil {
			return shell, refusal
		}
	}
	if m.Format == abi.FormatScreen {
		if err := tracker.Unstable.CheckScreen(m.shell, m.Rows, m.Cols); err != nil {
			return shell, translate.Refusal(err)
		}
	}
	return shell, nil
}

// deliver does to the shell what the message says, in the order in which a person would.
func (c *call) deliver(m *message) error {
	if m.Rows != 0 || m.Cols != 0 {
		if err := m.shell.Resize(m.Rows, m.Cols); err != nil {
			return err
		}
	}
	if m.Stdin != "" || m.CloseStdin {
		if err := c.RecordInput(m.shell); err != nil {
			return err
		}
	}
	if m.Stdin != "" {
		input := m.input()
		if m.until.Pattern != nil && tracker.Unstable.HasTerminal(m.shell) {
			tracker.Unstable.IgnoreEcho(m.shell, &m.until, input)
		}
		if err := tracker.Unstable.Send(m.shell, []byte(input), *m.ShowStdIn); err != nil {
			return err
		}
		c.Hint = inputHint(m.shell, m.Stdin)
	}
	if m.CloseStdin {
		m.shell.CloseStdin()
	}
	if m.signal != 0 {
		c.Publish(event.Signal{ShellID: m.shell.ID(), Signal: m.signal})
		m.shell.Signal(m.signal)
	}
	if m.Terminate {
		c.Publish(event.Signal{ShellID: m.shell.ID(), Signal: syscall.SIGTERM})
		if m.Grace == nil {
			m.shell.Stop()
			return nil
		}
		const toDie = 100 * time.Millisecond // left after SIGKILL, so that this reply can tell of the exit
		grace := max(0, min(translate.Milliseconds(*m.Grace), c.remaining()-toDie))
		m.until.Timeout += grace
		m.shell.StopWithin(grace)
	}
	return nil
}

// enterKeys turns line ends into what a keyboard sends, which is all that a program in raw mode takes for Enter.
var enterKeys = strings.NewReplacer("\r\n", "\r", "\n", "\r")

// input returns the bytes to send.
func (m *message) input() string {
	input, end := m.Stdin, "\n"
	if !valueOr(m.Newline, true) {
		return input
	}
	if tracker.Unstable.HasTerminal(m.shell) {
		input = enterKeys.Replace(input)
		end = "\r"
	}
	if !strings.HasSuffix(input, end) {
		input += end
	}
	return input
}
