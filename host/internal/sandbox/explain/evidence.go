package explain

import (
	"cmp"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
)

// evidenceBytes is how much of the end of each stream is read for the cause of a failure.
const evidenceBytes = 16 << 10

// evidence is what a shell has said, for telling whether the sandbox is why it failed. The kernel
// keeps no record of a refusal, so each complaint is checked against the rules and the files.
type evidence struct {
	*Sandbox
	shell  *tracker.Shell
	dir    string
	text   string
	failed bool
	// cannotRun means that the shell's exit code says that a file could not be run.
	cannotRun        bool
	networkExplained bool
}

// Failure returns the hint for a reply about a shell that began in dir, if the sandbox has refused it a file,
// a socket or a signal. networkExplained means that the reply has a hint from Refusals already.
func (s *Sandbox) Failure(shell *tracker.Shell, dir string, reply *abi.ShellReply, networkExplained bool) string {
	e := s.newEvidence(shell, dir, reply)
	e.networkExplained = networkExplained
	if hint := e.hint(); hint != "" || !reply.Completed {
		return hint
	}
	return e.lookHint()
}

// LastWords returns the end of each of a shell's streams.
func LastWords(shell *tracker.Shell) (text string) {
	for _, stream := range []tracker.Stream{tracker.Stdout, tracker.Stderr} {
		out, _ := tracker.Unstable.ReadAt(shell, stream, -evidenceBytes, tracker.View{Max: evidenceBytes})
		text += string(out.Stdout) + string(out.Stderr) + "\n"
	}
	return text
}

func (s *Sandbox) newEvidence(shell *tracker.Shell, dir string, reply *abi.ShellReply) *evidence {
	const notExecutable = 126
	e := &evidence{Sandbox: s, shell: shell, dir: cmp.Or(dir, s.Workspace), failed: reply.Status == abi.StatusError}
	e.cannotRun = reply.ExitCode != nil && *reply.ExitCode == notExecutable
	if e.failed {
		e.text = LastWords(shell)
		return e
	}
	// git goes on when it cannot write a protected file, and a pipeline loses an exit code. Only the words of
	// a mount's refusal or of a missing file count here, and in stdout only git's, since that may be any file's text.
	for _, part := range []struct{ text, prefix string }{{reply.Stdout, "error: "}, {reply.Stderr, ""}} {
		text := part.text[max(0, len(part.text)-evidenceBytes):]
		if strings.Contains(text, "ead-only file system") || strings.Contains(text, "esource busy") || strings.Contains(text, "o such file") {
			for line := range strings.Lines(text) {
				if c := causeOf(line); strings.HasPrefix(line, part.prefix) && (c == readOnly || c == immovable || c == notFound) {
					e.text += line
				}
			}
		}
	}
	return e
}

// hint explains the last complaint that the sandbox caused, or returns "".
func (e *evidence) hint() string {
	if e.text == "" {
		return ""
	}
	const most = 32
	looked := 0
	for c := range complaints(e.text) {
		for _, explain := range []func(complaint) string{e.socketHint, e.processHint, e.pathHint} {
			if hint := explain(c); hint != "" {
				return hint
			}
		}
		looked++
		if looked == most {
			break
		}
	}
	return ""
}

func (e *evidence) command() string { return e.shell.Snapshot().Command }
