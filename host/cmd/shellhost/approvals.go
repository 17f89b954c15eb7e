package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// The states of an approvalEntry.
const (
	stateOpen = "open"
	stateKept = "kept"
)

// An approvalEntry is an open question of a running host's, or an answer that is kept in a file.
type approvalEntry struct {
	State string `json:"state"`
	host.Question
	HostPID int            `json:"hostPid,omitempty"`
	File    host.Approvals `json:"file,omitempty"`

	text  string
	asker control.Host
}

// subject says in a few words what it is about.
func (e approvalEntry) subject() string {
	if approval.Question(e.Question).IsAboutCommand() {
		return e.Command
	}
	return cmp.Or(e.Destination, approval.Describe(e.Needs))
}

func approvalsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List the open questions of your running hosts, and the answers that are kept",
		Long: `List the open questions of your running hosts, and the answers that are kept.
"shellhost approve ID" allows a question. "shellhost deny ID" refuses one, or forgets an answer.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			entries, trouble := listApprovals(cmd)
			if asJSON {
				return errors.Join(render.JSON(cmd.OutOrStdout(), append([]approvalEntry{}, entries...)), trouble)
			}
			if len(entries) == 0 && trouble == nil {
				warn(cmd, "no question is open, and no answer is kept")
			}
			return errors.Join(printApprovals(cmd.OutOrStdout(), entries), trouble)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print them as a JSON array")
	return cmd
}

// listApprovals returns all that it can find, open questions first. The error says what it could not read.
func listApprovals(cmd *cobra.Command) (entries []approvalEntry, trouble error) {
	hosts, trouble := control.Hosts(cmd.Context(), control.Dir())
	// A host that a desktop started may have another XDG_STATE_HOME than this terminal.
	files := []host.Approvals{host.Approvals(approval.DefaultStore())}
	for _, h := range hosts {
		if h.Err != nil {
			warn(cmd, fmt.Sprintf("the host with pid %d: %v", h.PID, h.Err))
		}
		for _, q := range h.Questions {
			entries = append(entries, approvalEntry{State: stateOpen, Question: q.Question, HostPID: h.PID, text: render.Text(q.Text), asker: h})
		}
		same := func(file host.Approvals) bool {
			return paths.Resolve(string(file)) == paths.Resolve(string(h.Approvals))
		}
		if h.Approvals != "" && !slices.ContainsFunc(files, same) {
			files = append(files, h.Approvals)
		}
	}
	for _, file := range files {
		kept, err := file.List()
		trouble = errors.Join(trouble, err)
		for _, q := range kept {
			entries = append(entries, approvalEntry{State: stateKept, Question: q, File: file, text: q.String()})
		}
	}
	return entries, trouble
}

func printApprovals(w io.Writer, entries []approvalEntry) error {
	var blocks []string
	for _, e := range entries {
		heading := fmt.Sprintf("%s  open, in the host with pid %d", e.ID, e.HostPID)
		if e.State == stateKept {
			heading = fmt.Sprintf("%s  always allowed, by %s", e.ID, e.File)
		}
		blocks = append(blocks, render.Line(heading)+strings.ReplaceAll("\n"+e.text, "\n", "\n  ")+"\n")
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// findApprovals returns the entries with the one id that begins with prefix. An answer that is kept in two files has two.
func findApprovals(cmd *cobra.Command, prefix string) ([]approvalEntry, error) {
	if prefix == "" { // Most likely an unset variable.
		return nil, usageError(errors.New(`the id is empty; "shellhost approvals" lists them`))
	}
	entries, trouble := listApprovals(cmd)
	entries = slices.DeleteFunc(entries, func(e approvalEntry) bool { return !strings.HasPrefix(e.ID, strings.ToLower(prefix)) })
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	switch len(ids) {
	case 0:
		return nil, errors.Join(fmt.Errorf(`no open question or kept answer has the id %q; "shellhost approvals" lists them. A question closes when it is answered, `+
			"after 10 minutes, or when its host exits: have the agent try again. Hosts were looked for in %s", prefix, control.Dir()), trouble)
	case 1:
		if trouble != nil {
			warn(cmd, trouble.Error())
		}
		return entries, nil
	}
	return nil, fmt.Errorf("%q is ambiguous; give one of these ids: %s", prefix, strings.Join(ids, ", "))
}

// completeApproval completes the ids of the entries in some states.
func completeApproval(states ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		cmd.SetErr(io.Discard) // A prompt has no place for errors.
		entries, _ := listApprovals(cmd)
		for _, e := range entries {
			if len(args) == 0 && strings.HasPrefix(e.ID, prefix) && slices.Contains(states, e.State) {
				ids = append(ids, cobra.CompletionWithDesc(e.ID, fmt.Sprintf("%s: %.40s", e.State, render.Line(e.subject()))))
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}
