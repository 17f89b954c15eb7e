package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A command is a program with its arguments, as found in a line.
type command struct {
	joint     string // what joins it to the one before: |, &&, || or ;
	words     []word // never empty
	redirects []string
	// unresolved says that the program has no path, and is left for the shell to find.
	unresolved bool
}

func literalCommand(argv []string) command {
	words := make([]word, len(argv))
	for i, text := range argv {
		words[i].text = text
	}
	return command{words: words}
}

func (c command) argv() []string {
	argv := make([]string, len(c.words))
	for i, w := range c.words {
		argv[i] = w.text
	}
	return argv
}

// String is for people: it quotes only where the words would be mistaken.
func (c command) String() string {
	argv := c.argv()
	for i, text := range argv {
		if text == "" || strings.ContainsAny(text, " \t\n") {
			argv[i] = quote(text)
		}
	}
	return strings.Join(argv, " ")
}

func (c command) needsShell() bool {
	return len(c.redirects) > 0 || slices.ContainsFunc(c.words, word.isGlob)
}

// printScript writes commands as a line. The grammar has no grouping, so the
// shell's precedence restores the shape of the line that they came from.
func printScript(script []command) string {
	var tokens []string
	for i, c := range script {
		if i > 0 {
			tokens = append(tokens, c.joint)
		}
		if c.unresolved { // By its name alone, it could be a builtin such as eval.
			tokens = append(tokens, "(", "exec")
		}
		for _, w := range c.words {
			tokens = append(tokens, w.source())
		}
		tokens = append(tokens, c.redirects...)
		if c.unresolved {
			tokens = append(tokens, ")")
		}
	}
	return strings.Join(tokens, " ")
}

// simpleCommands returns the commands of a line that keeps to a closed grant's
// grammar. It accepts the forms that it knows rather than hunt for bad ones,
// because the parser does not see into every place where bash runs commands.
func simpleCommands(file *syntax.File) ([]command, error) {
	type pending struct {
		joint string
		stmt  *syntax.Stmt
	}
	var stack []pending
	for _, stmt := range slices.Backward(file.Stmts) {
		stack = append(stack, pending{";", stmt})
	}
	var script []command
	for len(stack) > 0 {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		stmt := next.stmt
		if stmt.Negated || stmt.Background {
			return nil, errors.New("it has ! or &")
		}
		switch cmd := stmt.Cmd.(type) {
		case *syntax.BinaryCmd:
			if cmd.Op == syntax.PipeAll || len(stmt.Redirs) > 0 {
				return nil, errors.New("it has |& (write 2>&1 |)")
			}
			stack = append(stack, pending{cmd.Op.String(), cmd.Y}, pending{next.joint, cmd.X})
		case *syntax.CallExpr:
			c, err := simpleCommand(cmd, stmt.Redirs)
			if err != nil {
				return nil, err
			}
			c.joint = next.joint
			script = append(script, c)
		case nil:
			return nil, errors.New("it has a redirection without a command")
		default:
			return nil, errors.New("it has a subshell, a keyword or a declaration")
		}
	}
	if len(script) == 0 {
		return nil, errors.New("it has no command")
	}
	return script, nil
}

func simpleCommand(call *syntax.CallExpr, redirects []*syntax.Redirect) (command, error) {
	if len(call.Assigns) > 0 {
		return command{}, errors.New("it sets a variable (use env)")
	}
	c := command{words: make([]word, len(call.Args))}
	for i, arg := range call.Args {
		s, err := spell(arg.Parts)
		switch {
		case err != nil:
			return command{}, err
		case s.hasBraces():
			return command{}, errors.New("it has a brace expansion")
		case len(s.bare) > 0 && s.bare[0] == '~':
			return command{}, errors.New("it expands ~")
		case s.isGlob():
			c.words[i].pattern = s.pattern()
		}
		c.words[i].text = string(s.text)
	}
	for _, r := range redirects {
		text, err := harmlessRedirect(r)
		if err != nil {
			return command{}, err
		}
		c.redirects = append(c.redirects, text)
	}
	return c, nil
}

// harmlessRedirect returns, in POSIX form, a redirection between descriptors or to /dev/null.
func harmlessRedirect(r *syntax.Redirect) (string, error) {
	s, err := spell(r.Word.Parts)
	if err != nil {
		return "", err
	}
	from := ""
	target := string(s.text)
	if r.N != nil {
		from = r.N.Value
	}
	null := target == "/dev/null"
	switch op := r.Op; {
	case from != "" && !isDescriptor(from):
	case (op == syntax.DplIn || op == syntax.DplOut) && isDescriptor(target):
		return from + op.String() + target, nil
	case null && (op == syntax.RdrIn || op == syntax.RdrOut || op == syntax.AppOut || op == syntax.RdrClob || op == syntax.RdrInOut):
		return from + op.String() + target, nil
	case null && from == "" && (op == syntax.RdrAll || op == syntax.AppAll || op == syntax.DplOut):
		return ">/dev/null 2>&1", nil
	}
	return "", fmt.Errorf("it has the redirection %q, and only those between descriptors or to /dev/null are allowed", excerpt(from+r.Op.String()+target))
}

func isDescriptor(text string) bool { return len(text) == 1 && '0' <= text[0] && text[0] <= '9' }
