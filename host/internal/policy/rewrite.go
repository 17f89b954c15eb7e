package policy

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// rewrite replaces what was asked for by what was checked, so that a
// difference between our parser and the shell's cannot start anything else.
func (p *Policy) rewrite(cmd *tracker.Command, script []command) *abi.Refusal {
	lone := len(script) == 1 && !script[0].needsShell()
	for i, c := range script {
		name := c.words[0].text
		if program, ok := p.program(name); ok {
			c.words[0].text = program
			continue
		}
		// Whoever looks for it again must not use a PATH that the request has set.
		cmd.Env = environ.Set(cmd.Env, "PATH", p.path.String())
		switch {
		case lone:
		case !p.hooked:
			*cmd = failing(*cmd, name)
			return nil
		case strings.HasPrefix(name, "-"): // It would be read as an option of exec.
			return abi.Refuse(abi.CodeSpawnFailed, "cannot run %s: not found in PATH", excerpt(name))
		default:
			script[i].unresolved = true
		}
	}
	if lone {
		cmd.Line = ""
		cmd.Argv = script[0].argv()
		return nil
	}
	cmd.Line = printScript(script)
	if len(cmd.Line) > abi.MaxWord {
		return abi.Refuse(abi.CodeLimit, "command is past the limit of %d KiB once its words are quoted and its programs have full paths; split it, or use argv", abi.MaxWord>>10)
	}
	return nil
}

// failing returns a command that a tracker lists as failed for want of a program.
// It has nowhere to look, or a program installed meanwhile would run without the rest of its line.
func failing(cmd tracker.Command, program string) tracker.Command {
	cmd.Line = ""
	cmd.Argv = []string{program}
	cmd.Env = environ.Set(cmd.Env, "PATH", searchPath{}.String())
	return cmd
}

// Unhooked returns what a closed grant would have made of cmd without
// Scope.Hooked. It is for a hook that runs its commands on this machine.
func Unhooked(cmd tracker.Command) tracker.Command {
	file, err := parse(cmd.Line)
	if err != nil {
		return cmd
	}
	for node := range syntax.Preorder(file) {
		// The grammar has no subshells, so printScript wrote this one.
		if subshell, ok := node.(*syntax.Subshell); ok {
			name, _ := spell(subshell.Stmts[0].Cmd.(*syntax.CallExpr).Args[1].Parts)
			return failing(cmd, string(name.text))
		}
	}
	return cmd
}

// program returns the absolute path of a closed grant's program. A relative
// path starts at the workspace, so that cwd cannot change what a rule means.
func (p *Policy) program(name string) (string, bool) {
	if strings.Contains(name, "/") {
		return paths.Abs(p.workspace, name), true
	}
	return p.path.find(p.files, name)
}
