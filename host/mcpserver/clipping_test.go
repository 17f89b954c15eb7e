package mcpserver

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/approval/window"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// runAs calls for one command as the MCP client of that name, and says the next of words to each form.
// It returns the messages of the forms, and how the call ended.
func (h *askingHost) runAs(t *testing.T, name, transport, revision, command string, words ...string) (messages []string, end string) {
	t.Helper()
	s := h.open(t, transport, revision)
	info := object{"name": name, "version": "1"}
	params := object{}
	if revision < firstStateless {
		s.send(request(0, methodInitialize, object{"protocolVersion": revision, "capabilities": formCapabilities, "clientInfo": info}))
		s.next()
	} else {
		meta := metaWith(formCapabilities)
		meta[mcp.MetaKeyClientInfo] = info
		params["_meta"] = meta
	}
	s.send(s.call(1, []string{command}, params))
	for {
		m := s.next()
		if !m.asks() {
			return messages, m.ends()
		}
		check.Equal(t, "what has run before the last answer", s.log(), "")
		word := words[min(len(messages), len(words)-1)]
		if revision < firstStateless {
			messages = append(messages, m.Params.Message)
			s.send(response(m, word))
			continue
		}
		messages = append(messages, m.Result.InputRequests[inputKey].Params.Message)
		repeat := repeating(m, word)
		repeat["_meta"] = params["_meta"]
		s.send(s.call(1+len(messages), []string{command}, repeat))
	}
}

// joinParts checks that a window of that width shows each part whole, and returns the text that they have between them.
func joinParts(t *testing.T, parts []string, columns int) string {
	t.Helper()
	var all []string
	for _, part := range parts {
		rows := strings.Split(part, "\n")
		for i, row := range rows {
			if i >= 4 || utf8.RuneCountInString(row) > columns-6 {
				t.Errorf("the row %q would be clipped", row)
			}
			if !strings.HasPrefix(row, "(part ") {
				all = append(all, row)
			}
		}
	}
	return strings.ReplaceAll(strings.Join(all, "\n"), "\n↳", "")
}

func TestAClientThatClipsApprovesOnlyWhatItHasShown(t *testing.T) {
	t.Parallel()
	if size := window.OfTerminal(); size != (window.Size{}) && (size.Columns < usualWindow.Columns || size.Rows < usualWindow.Rows) {
		t.Skip("the terminal is too small, and on stdio counts as the client's")
	}
	h := newAskingHost(t)
	long, endless := asked("a")+" # "+strings.Repeat("word ", 60)+"end", asked("a")+" # "+strings.Repeat("x", 2000)
	eachWay(t, bothKinds, func(t *testing.T, transport, revision string) {
		// A yes to an earlier part only shows the next.
		parts, end := h.runAs(t, "claude-code", transport, revision, long, "once")
		check.Equal(t, "the end", end, "completed")
		if text := joinParts(t, parts, 80); !strings.HasPrefix(text, "Run: "+long+"\nfor: p-run") {
			t.Errorf("the parts have %q", text)
		}
		for _, part := range parts {
			first, _, _ := strings.Cut(part, "\n")
			check.Equal(t, "the command begins "+first, strings.Contains(first, "Run: "+asked("a")), true)
		}
		for word, want := range map[string]string{"no": "denied", "decline": "denied", "cancel": "approval_needed"} {
			_, end = h.runAs(t, "claude-code", transport, revision, long, "once", word)
			check.Equal(t, "the end after "+word, end, want)
		}

		parts, end = h.runAs(t, "codex-mcp-client", transport, revision, long, "once")
		check.Equal(t, "Codex shows this in one form", len(parts) == 1 && end == "completed", true)
		for _, name := range []string{"claude-code", "codex-mcp-client"} {
			parts, end = h.runAs(t, name, transport, revision, endless, "once")
			check.Equal(t, "the forms for a very long command", len(parts), 0)
			check.Equal(t, "its end", end, "approval_needed")
		}

		parts, end = h.runAs(t, "another", transport, revision, endless, "once")
		check.Equal(t, "another client gets one whole form", len(parts) == 1 && strings.HasPrefix(parts[0], "Run: "+endless+"\n"), true)
		check.Equal(t, "its end", end, "completed")
	})
}

func TestPartsFitTheWindow(t *testing.T) {
	t.Parallel()
	text := host.Question{
		Client: "stdio", Plugin: "shell", Tool: "shellStart", Workspace: "/home/someone/projects/the-app", Cwd: "/home/someone/projects/the-app/web",
		Unconfined: true, Command: "docker compose up --build --detach", Description: "Start the database and the web server",
	}.String()
	for _, test := range []struct {
		size           window.Size
		columns, parts int
	}{
		{window.Size{}, 80, 1},
		{window.Size{Columns: 200, Rows: 50}, 80, 1},
		{window.Size{Columns: 50, Rows: 16}, 50, 3},
		{window.Size{Columns: 39, Rows: 50}, 0, 0},
		{window.Size{Columns: 200, Rows: 12}, 0, 0},
	} {
		parts := partsOf(text, claudeForms, test.size)
		check.Equal(t, "the number of parts", len(parts), test.parts)
		if parts != nil {
			check.Equal(t, "the parts, joined", joinParts(t, parts, test.columns), text)
		}
	}
}
