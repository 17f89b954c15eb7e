package event

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"unicode"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/tracker"
)

// maxLogged bounds each text in a line of the log, in bytes.
const maxLogged = 500

// Log returns an observer that logs a line for each request, and one for its result.
// A command may have a secret in it, so whatever can quote one has a line of its own at the level debug.
func Log(logger *slog.Logger) func(Event) {
	return func(e Event) {
		ctx := context.Background()
		log := func(level slog.Level, describe func(any) (string, []slog.Attr)) {
			if !logger.Enabled(ctx, level) {
				return
			}
			if message, attrs := describe(e.What); message != "" {
				logger.LogAttrs(ctx, level, message, append([]slog.Attr{text("client", e.Client), text("tool", e.Tool)}, attrs...)...)
			}
		}
		log(slog.LevelInfo, describe)
		log(slog.LevelDebug, quote)
	}
}

// quote returns the part of an event that can have a command's text, or no message if there is none.
func quote(what any) (message string, attrs []slog.Attr) {
	switch e := what.(type) {
	case *abi.StartRequest:
		return "command", []slog.Attr{text("command", tracker.Command{Line: e.Command, Argv: e.Argv}.String())}
	case Refusal:
		return "refusal", []slog.Attr{text("error", e.Refusal.Message)}
	case approval.Notice:
		if e.Answer == "" {
			return "command", []slog.Attr{text("id", e.Question.ID), text("command", e.Question.Command)}
		}
	}
	return "", nil
}

// describe returns no message for an event that is not logged.
func describe(what any) (message string, attrs []slog.Attr) {
	switch e := what.(type) {
	case *abi.StartRequest:
		return "start", []slog.Attr{text("description", e.Description)}
	case *abi.MessageRequest:
		return "message", []slog.Attr{text("shellId", e.ShellID), text("sends", sends(e)), text("description", e.Description)}
	case *abi.ListRequest:
		return "list", []slog.Attr{text("status", string(e.Status)), slog.Bool("verbose", e.Verbose)}
	case *abi.ShellReply:
		exitCode := ""
		if e.ExitCode != nil {
			exitCode = strconv.Itoa(*e.ExitCode)
		}
		return "result", []slog.Attr{
			text("shellId", e.ShellID), text("status", string(e.Status)), text("exitCode", exitCode), text("signal", e.Signal),
			slog.Int("bytes", len(e.Stdout)+len(e.Stderr)),
		}
	case *abi.ListReply:
		return "found", []slog.Attr{slog.Int("count", e.Count), slog.Int("total", e.Total)}
	case Refusal:
		cause := ""
		if e.Refusal.Code == abi.CodePluginFailed { // It is about the plugin, and for the operator to mend.
			cause = e.Refusal.Message
		}
		return "refused", []slog.Attr{text("code", string(e.Refusal.Code)), text("error", cause)}
	case Blocked:
		return "blocked", []slog.Attr{text("shellId", e.ShellID), text("target", e.Target)}
	case approval.Notice:
		q := e.Question
		if e.Answer != "" {
			return "answer", []slog.Attr{text("id", q.ID), text("answer", string(e.Answer)), text("by", e.By)}
		}
		return "question", []slog.Attr{text("id", q.ID), text("target", q.Destination), text("needs", approval.Describe(q.Needs))}
	case Call:
		if e.Outcome == Cancelled {
			return "call cancelled", nil
		} else if e.Alone { // Nothing else would show that the call took place.
			return "tool result", []slog.Attr{slog.Bool("isError", e.Outcome == Failed)}
		}
	}
	return "", nil
}

// sends sums up what a message does, without its input.
func sends(req *abi.MessageRequest) string {
	var parts []string
	add := func(does bool, what string) {
		if does {
			parts = append(parts, what)
		}
	}
	add(req.Stdin != "", "stdin")
	add(req.CloseStdin, "closeStdin")
	add(req.Signal != "", req.Signal)
	add(req.Terminate, "terminate")
	return strings.Join(parts, ",")
}

// text returns an attribute that handlers leave out if the value is empty. It
// escapes control characters itself, since not every slog.Handler does.
func text(key, value string) slog.Attr {
	if value == "" {
		return slog.Group("")
	}
	value = phrase.Clip(value, maxLogged)
	if strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }) {
		quoted := strconv.Quote(value)
		value = quoted[1 : len(quoted)-1]
	}
	return slog.String(key, value)
}
