package audit

import (
	"cmp"
	"log/slog"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// RecordStart writes the line that must precede a start.
func (f *File) RecordStart(by event.Source, shell event.Subject) error {
	return f.write(by, line{Event: "start", ShellID: shell.ShellID, Command: shell.Command, Cwd: shell.Cwd})
}

// RecordInput writes the line that must precede input, which can run commands as a start does.
func (f *File) RecordInput(by event.Source, shellID string) error {
	return f.write(by, line{Event: "input", ShellID: shellID})
}

// Observer returns the observer that writes all other lines. What they record
// goes ahead even if they cannot be written, so it only logs that.
func (f *File) Observer(logger *slog.Logger) func(event.Event) {
	return func(e event.Event) {
		var l line
		switch what := e.What.(type) {
		case event.Input:
			l = line{Event: "input", ShellID: what.ShellID}
		case event.Signal:
			l = line{Event: "signal", ShellID: what.ShellID, Signal: translate.SignalName(what.Signal)}
		case event.Refusal:
			l = line{Event: "refusal", ShellID: what.ShellID, Command: what.Command, Cwd: what.Cwd, Code: what.Refusal.Code, ApprovalID: what.Refusal.ApprovalID}
		case event.Blocked:
			l = line{Event: "blocked", ShellID: what.ShellID, Target: what.Target}
		case approval.Notice:
			q := what.Question
			l = line{
				Event: "approval", Command: q.Command, Cwd: q.Cwd, Target: q.Destination,
				ApprovalID: q.ID, Unconfined: q.Unconfined, Needs: q.Needs, AlsoRun: q.AlsoRun, Answer: cmp.Or(string(what.Answer), "pending"), By: what.By,
			}
		case event.Shell:
			if e.Plugin == "" || what.Kind != tracker.EventExit && what.Kind != tracker.EventStartFailed {
				return
			}
			s := what.Shell
			exit := translate.Exit(what.Shell)
			l = line{Event: "exit", ShellID: s.ID, Command: s.Command, Cwd: what.Cwd, Status: abi.Status(s.Status), ExitCode: exit.ExitCode, Signal: exit.Signal}
		default:
			return
		}
		if err := f.write(e.Source, l); err != nil {
			logger.Error(err.Error(), "client", e.Client, "event", l.Event)
		}
	}
}
