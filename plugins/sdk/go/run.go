package shellhost

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
)

// Outcome is where a shell stood when Run or Resume returned.
type Outcome struct {
	ShellID string
	Status  Status
	Exit
	// TimedOut means that the request's KillAfter ran out.
	TimedOut bool
	// Hint is the host's advice in its last reply, as when the sandbox refused something.
	Hint string
}

// Output is all that a command wrote, byte for byte, and how it ended.
type Output struct {
	Outcome
	Stdout, Stderr []byte
}

// UnfinishedError means that the tool call used up its maxWait while the
// shell ran on. The tool should answer with ShellID, for a later call to Resume.
type UnfinishedError struct{ ShellID string }

func (e *UnfinishedError) Error() string {
	return "the command is still running as shell " + e.ShellID
}

// GapError means that the host no longer retains part of a shell's output.
type GapError struct {
	ShellID string
	Range
}

func (e *GapError) Error() string {
	return fmt.Sprintf("%d bytes of %s were dropped at offset %d: the command wrote more than the host retains (limits outputPerStream and outputTotal)",
		e.Bytes, e.Stream, e.Offset)
}

// Run starts a command and collects its complete, exact output. A command that
// fails is no error: see the Status. It gets no input but req.StdinContent, and
// req's options for waiting and rendering are ignored.
//
// The error is a *Refusal, an *UnfinishedError or a *GapError. With any error,
// the Output contains what was collected so far. Only an *UnfinishedError leaves
// the shell running.
func Run(req StartRequest) (Output, error) {
	return collect(func(s Sink) (Outcome, error) { return s.Run(req) })
}

// Resume goes on where Run or Resume gave an *UnfinishedError. A plugin's memory
// does not last between calls, so it collects the output from its first byte.
func Resume(shellID string) (Output, error) {
	return collect(func(s Sink) (Outcome, error) { return s.Resume(shellID) })
}

func collect(fill func(Sink) (Outcome, error)) (Output, error) {
	var stdout, stderr bytes.Buffer
	outcome, err := fill(Sink{Stdout: &stdout, Stderr: &stderr})
	return Output{Outcome: outcome, Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}, err
}

// Sink takes a command's output as it arrives, for output too large to buffer.
// A nil writer discards its stream. A writer's error terminates the shell.
type Sink struct {
	Stdout, Stderr io.Writer
}

// exact asks for as many bytes as a reply can carry, none changed or skipped.
var exact = Options{MaxOutput: 1 << 20, Overflow: OverflowKeep, Format: FormatBase64}

// longWait is an hour, so that the host's maxWait is what ends a wait.
var longWait int64 = 60 * 60 * 1000

// Run is like the function Run, but writes the output to s.
func (s Sink) Run(req StartRequest) (Outcome, error) {
	next := exact
	next.Timeout = &longWait
	req.Timeout = next.Timeout
	req.MaxOutput = next.MaxOutput
	req.Overflow = next.Overflow
	req.Format = next.Format
	req.WaitFor = ""
	req.WaitForPort = 0
	req.CloseStdin = req.StdinContent == ""

	var outcome Outcome
	reply, err := Start(req)
	for err == nil {
		outcome = outcomeOf(reply)
		if err := s.write(reply); err != nil {
			return outcome, abandon(outcome, err)
		}
		switch {
		case reply.Completed && !reply.More:
			return outcome, nil
		case !reply.Completed && reply.CallExpiring:
			return outcome, &UnfinishedError{outcome.ShellID}
		}
		reply, err = Message(MessageRequest{ShellID: outcome.ShellID, Options: next})
	}
	return outcome, abandon(outcome, err)
}

// Resume is like the function Resume, but writes the output to s.
func (s Sink) Resume(shellID string) (Outcome, error) {
	// The status is taken before the output, so that "exited" means that the output is whole.
	wait := MessageRequest{ShellID: shellID, Options: Options{Timeout: &longWait, MaxOutput: 64, Format: FormatBase64}}
	reply, err := Message(wait)
	for err == nil && !reply.Completed && !reply.CallExpiring {
		reply, err = Message(wait)
	}
	if err != nil {
		return Outcome{}, err
	}
	outcome := outcomeOf(reply)
	for _, stream := range []Stream{Stdout, Stderr} {
		if err := s.replay(shellID, stream); err != nil {
			return outcome, abandon(outcome, err)
		}
	}
	if !reply.Completed {
		return outcome, &UnfinishedError{shellID}
	}
	return outcome, nil
}

// replay writes all that a stream has now.
func (s Sink) replay(shellID string, stream Stream) error {
	var offset int64
	for {
		reply, err := Message(MessageRequest{ShellID: shellID, Offset: &offset, Stream: stream, Options: exact})
		if err != nil {
			return err
		}
		if err := s.write(reply); err != nil {
			return err
		}
		if reply.NextOffset == nil || *reply.NextOffset <= offset {
			return nil
		}
		offset = *reply.NextOffset
	}
}

func (s Sink) write(reply *ShellReply) error {
	if len(reply.Omitted) > 0 {
		return &GapError{ShellID: reply.ShellID, Range: reply.Omitted[0]}
	}
	if err := writeDecoded(s.Stdout, reply.Stdout); err != nil {
		return err
	}
	return writeDecoded(s.Stderr, reply.Stderr)
}

func writeDecoded(w io.Writer, encoded string) error {
	if w == nil || encoded == "" {
		return nil
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func outcomeOf(reply *ShellReply) Outcome {
	return Outcome{ShellID: reply.ShellID, Status: reply.Status, Exit: reply.Exit, TimedOut: reply.TimedOut, Hint: reply.Hint}
}

// abandon terminates a shell whose output nobody will collect, and returns the cause.
func abandon(shell Outcome, cause error) error {
	switch shell.Status {
	case "", StatusCompleted, StatusError, StatusTerminated: // A status of a later host's may be a live one.
		return cause
	}
	if _, err := Message(MessageRequest{ShellID: shell.ShellID, Terminate: true, Options: Options{MaxOutput: 64}}); err != nil {
		return errors.Join(cause, err)
	}
	return cause
}
