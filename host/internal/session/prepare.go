package session

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/tracker"
)

// A dialect is a kind of shell. Of any but bash, only the folder and the exported variables are kept.
type dialect int

const (
	posix dialect = iota
	bash
	zsh
)

func dialectOf(shell string) (dialect, error) {
	switch name := filepath.Base(shell); {
	case strings.HasPrefix(name, "bash"):
		return bash, nil
	case strings.HasPrefix(name, "zsh"):
		return zsh, nil
	case slices.Contains([]string{"sh", "dash", "ash"}, name):
		return posix, nil
	default:
		return 0, abi.Refuse(abi.CodeInvalid, "session needs bash, zsh or sh, and this host's shell is %s; leave session out, and give cwd and env each time", name)
	}
}

// builtin returns what to put before a builtin's name, so that no function or alias takes its place.
func (d dialect) builtin() string {
	if d != posix {
		return `\builtin `
	}
	return `\command `
}

// maxLine is the longest argument that Linux passes to a program.
const maxLine = 128<<10 - 2

// prepare writes the run's file, and has cmd read it and append to it.
//
// As a rule an EXIT trap saves the state, and the line stays as it is. The trap does not suit three kinds of line.
// One that ends in a program would no longer be replaced by it, so the shell would take its signals and misreport its
// death: that one saves just before the program. One that may replace or remove the trap also saves before each exit
// and after its last command. One that lists the traps does so too, and gets none.
func (r *Run) prepare(cmd *tracker.Command) error {
	s := saver{r.dialect, r.dialect.builtin(), quote(r.file.inside)}
	hasStartup := r.dialect == bash && environ.Get(cmd.Env, "BASH_ENV") != ""
	line := cmd.Line
	last := s.trap(hasStartup)
	switch reading := read(line, r.mayBeFunction); {
	case reading.last != nil && reading.last.operator == "" && hasStartup: // That file may define the name.
		last = s.expand("if %declare -F -- ") + quote(reading.last.name) + "; then " + last + "; else " + s.now() + "; fi"
	case reading.last != nil && reading.last.operator == "":
		last = s.now()
	case reading.last != nil && !hasStartup:
		line = line[:reading.last.offset] + s.beforeProgram(reading.last.operator) + line[reading.last.offset:]
	case reading.mayTrap || reading.complete && hasStartup:
		if reading.listsTraps && !reading.needsTrap {
			last = ""
		}
		line = s.beforeExits(line, reading.exits) + gap + s.aside("")
	}
	if len(line)+len(s.file)+len(". ; ") > maxLine {
		line = cmd.Line
		last = s.trap(hasStartup)
	}

	script := r.restore(cmd, line != cmd.Line, last)
	cmd.Label = cmd.String()
	if r.dialect == bash {
		cmd.Line = line
		cmd.Env = r.withStartup(cmd.Env)
	} else {
		cmd.Line = ". " + s.file + "; " + line
	}
	return r.file.write(script)
}

// mayBeFunction reports whether a name may be a function when the line begins. Zsh always reads .zshenv, which can define any.
func (r *Run) mayBeFunction(name string) bool {
	return r.dialect == zsh || slices.ContainsFunc(r.before.functions, func(f function) bool { return f.name == name }) ||
		slices.ContainsFunc(r.env, func(entry string) bool {
			variable, _, _ := strings.Cut(entry, "=")
			function, ok := functionIn(variable)
			return ok && function == name
		})
}
