package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/process"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/approval/window"
)

var errNeedsTerminal = usageError(errors.New("approve shows the question and has you confirm it, so it needs a terminal; run it in one of your own (with ssh -t, or kubectl exec -it)"))

func approveCommand() *cobra.Command {
	var always bool
	cmd := &cobra.Command{
		Use:   "approve ID [--always]",
		Short: "Show an open question, and allow it",
		Long: `Show an open question and, if you confirm it with y, allow it. The same request then
passes once, within 10 minutes; a destination or a need stays allowed while its client lasts.
It needs a terminal, and works in none of shellhost's own shells.`,
		Args:                  cobra.ExactArgs(1),
		DisableFlagsInUseLine: true,
		ValidArgsFunction:     completeApproval(stateOpen),
		RunE: func(cmd *cobra.Command, args []string) error {
			terminal, err := process.OpenTerminal()
			if err != nil {
				return errNeedsTerminal
			}
			defer terminal.Close()
			if !render.ScreenOf(os.Stdin).Terminal { // Then a script has started it, and not the person at the terminal.
				return errNeedsTerminal
			}
			entries, err := findApprovals(cmd, args[0])
			if err != nil {
				return err
			}
			answer := host.AnswerOnce
			if always {
				answer = host.AnswerAlways
			}
			return approve(cmd, terminal, entries[0], answer)
		},
	}
	cmd.Flags().BoolVar(&always, "always", false, "keep the answer for this client, plugin and workspace, until shellhost deny")
	return cmd
}

func approve(cmd *cobra.Command, terminal *process.Terminal, e approvalEntry, answer host.Answer) error {
	outcome := "Approved. The agent may now repeat its call: once, and within 10 minutes."
	switch {
	case e.State == stateKept:
		return fmt.Errorf("%s is no question: it is always allowed already", e.ID)
	case !slices.Contains(e.Answers(), answer):
		return errors.New("a command outside the sandbox can be allowed only once; leave out --always")
	case answer == host.AnswerAlways:
		outcome = `Approved, and kept until "shellhost deny" forgets it. The agent may now try again.`
	case !approval.Question(e.Question).IsAboutCommand():
		outcome = "Approved. The agent may now run its command again."
	}
	question := fitQuestion(e.text, window.OfTerminal()) + "\n\n  no: leave the question open\n  yes, " + e.Label(answer)
	typed, err := terminal.Choose(cmd.Context(), question, "Allow it? [y/N] ", func(typed string) (string, bool) { return typed, true })
	switch {
	case errors.Is(err, process.ErrBackground):
		return errNeedsTerminal
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case typed != "y" && typed != "yes":
		return fmt.Errorf(`not approved; the question stays open, and "shellhost deny %s" refuses it`, e.ID)
	}
	if err := e.answer(cmd.Context(), answer); err != nil {
		return fmt.Errorf("not approved: %w", err)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), outcome)
	return err
}

// fitQuestion wraps a question's text for a terminal. If its beginning will have scrolled away, it says so at the end.
func fitQuestion(text string, size window.Size) string {
	if size.Columns == 0 {
		return text
	}
	const promptRows = 6 // for the choices and the prompt
	rows := window.Wrap(text, size.Columns)
	if len(rows)+promptRows > size.Rows {
		rows = append(rows, "", fmt.Sprintf("Scroll up to read all %d lines of this question. The first is:", len(rows)), rows[0])
	}
	return strings.Join(rows, "\n")
}

func (e approvalEntry) answer(ctx context.Context, answer host.Answer) error {
	err := e.asker.Answer(ctx, e.ID, answer)
	if errors.Is(err, host.ErrNoQuestion) {
		return fmt.Errorf("question %s has closed meanwhile: it lapsed, it was answered, or its host exited", e.ID)
	}
	return err
}

func denyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "deny ID",
		Short:             "Refuse an open question, or forget a kept answer",
		Long:              "Refuse an open question, or forget a kept answer, so that hosts ask again. Forgetting needs no running host.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeApproval(stateOpen, stateKept),
		RunE: func(cmd *cobra.Command, args []string) error {
			entries, err := findApprovals(cmd, args[0])
			if err != nil {
				return err
			}
			for _, e := range entries {
				outcome := "Refused"
				if e.State == stateKept {
					outcome = "Forgot"
					err = e.File.Forget(e.ID)
				} else {
					err = e.answer(cmd.Context(), host.AnswerNo)
				}
				if err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), render.Line(fmt.Sprintf("%s %s: %s", outcome, e.ID, e.subject())))
				if e.State == stateKept && len(e.Needs.Show)+len(e.Needs.Write) > 0 {
					fmt.Fprintln(cmd.OutOrStdout(), `A sandbox that has this path now keeps it until its client closes, or until "shellhost reload".`)
				}
			}
			return nil
		},
	}
}
