package session

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A reading is what the text of a line tells of how its state can be saved without its noticing.
// The zero value, for a line that cannot be parsed, leaves the line as it is.
type reading struct {
	// complete means that a command can be put after it.
	complete bool
	// mayTrap means that it may replace the EXIT trap.
	mayTrap bool
	// listsTraps means that it would show an EXIT trap, and needsTrap that it may end early in a way that exits lacks.
	listsTraps, needsTrap bool
	// exits has the offsets at which each exit command outside a function begins and ends.
	exits [][2]int
	// last is its last command, if that is a program which changes nothing in the shell.
	last *lastCommand
}

type lastCommand struct {
	name     string
	offset   int
	operator string // &&, || or ; before it, or "" if it is the only one
}

var (
	// indirect has the builtins through which a line can do what its text does not show, or that could make saving fail.
	indirect = setOf(`trap . source eval command builtin alias enable mapfile readarray fc ulimit`)
	builtins = setOf(`: [ bg bind break caller cd chdir compgen complete compopt continue declare dirs disown echo exec exit
		export false fg getopts hash help history jobs kill let local logout popd printf pushd pwd read readonly return set
		shift shopt suspend test times true type typeset umask unalias unset wait`)
)

// gap goes between a line and a command after it. Its first newline may follow a backslash.
const gap = "\n\n"

// read looks at a line. isFunction reports whether a name may be a function when it begins.
func read(line string, isFunction func(string) bool) (r reading) {
	if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
		return r
	}
	// To a shell CR is a letter like any other, and to the parser a space.
	text := strings.ReplaceAll(line, "\r", "%") + gap + ":"
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(text)}, "")
	if err != nil || len(file.Stmts) == 0 || int(file.Stmts[len(file.Stmts)-1].Pos().Offset()) != len(text)-1 {
		return r
	}
	file.Stmts = file.Stmts[:len(file.Stmts)-1]
	r.complete = true
	r.mayTrap = strings.Contains(line, "BASH_XTRACEFD")
	defined := map[string]bool{}
	var functionEnd uint
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			functionEnd = max(functionEnd, endOf(node))
			if node.Name != nil {
				defined[node.Name.Value] = true
			}
		case *syntax.Stmt:
			if call, ok := node.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				name := commandName(call.Args[0])
				r.mayTrap = r.mayTrap || name == "" || indirect[name] || isFunction(name)
				r.note(call, name, len(node.Redirs) == 0 && node.Pos().Offset() >= functionEnd)
			}
		}
		return true
	})
	if !r.mayTrap && len(file.Stmts) > 0 {
		r.last = findLast(file.Stmts, defined)
	}
	return r
}

// endOf returns the offset at which a function ends. The parser takes all of f() { a; } && b for its body.
func endOf(function *syntax.FuncDecl) uint {
	for body := function.Body; ; {
		list, ok := body.Cmd.(*syntax.BinaryCmd)
		if !ok {
			return body.End().Offset()
		}
		body = list.X
	}
}

// note records what a command says of traps and of early ends.
func (r *reading) note(call *syntax.CallExpr, name string, canWrap bool) {
	args := make([]string, len(call.Args)-1)
	for i, arg := range call.Args[1:] {
		args[i] = literal(arg)
	}
	if (name == "builtin" || name == "command") && len(args) > 0 {
		name = args[0]
		args = args[1:]
	}
	switch {
	case name == "trap":
		r.listsTraps = r.listsTraps || len(args) == 0 || args[0] == "-p" || args[0] == "-P"
	case name == "set":
		r.needsTrap = r.needsTrap || slices.ContainsFunc(args, func(arg string) bool {
			return arg == "errexit" || strings.HasPrefix(arg, "-") && strings.Contains(arg, "e")
		})
	case name == "exit" && canWrap:
		r.exits = append(r.exits, [2]int{int(call.Pos().Offset()), int(call.End().Offset())})
	case name == "exit":
		r.needsTrap = true
	}
}

func findLast(stmts []*syntax.Stmt, defined map[string]bool) *lastCommand {
	stmt, operator := stmts[len(stmts)-1], ""
	if len(stmts) > 1 {
		operator = ";"
	}
	isPlain := func(s *syntax.Stmt) bool { return !s.Background && !s.Negated && !s.Coprocess && len(s.Redirs) == 0 }
	if list, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isPlain(stmt) && (list.Op == syntax.AndStmt || list.Op == syntax.OrStmt) {
		stmt = list.Y
		operator = list.Op.String()
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || !isPlain(stmt) || len(call.Args) == 0 || !isInert(call) {
		return nil
	}
	name := commandName(call.Args[0])
	if builtins[name] || defined[name] {
		return nil
	}
	return &lastCommand{name, int(stmt.Pos().Offset()), operator}
}

// isInert reports whether expanding a command's words sets nothing, and asks nothing about the command before it.
func isInert(call *syntax.CallExpr) bool {
	inert := true
	syntax.Walk(call, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ArithmExp:
			inert = false
		case *syntax.ParamExp:
			assigns := node.Exp != nil && (node.Exp.Op == syntax.AssignUnset || node.Exp.Op == syntax.AssignUnsetOrNull)
			inert = inert && node.Param != nil && !assigns && node.Slice == nil && !node.Excl && isAll(node.Index) &&
				!slices.Contains([]string{"?", "_", "PIPESTATUS"}, node.Param.Value)
		}
		return inert
	})
	return inert
}

// isAll reports whether an index is absent or stands for all elements. Any other is arithmetic.
func isAll(index syntax.ArithmExpr) bool {
	word, ok := index.(*syntax.Word)
	return index == nil || ok && (word.Lit() == "@" || word.Lit() == "*")
}

// commandName is literal for the first word of a command. Of a path such as $VENV/bin/python it is enough to know that it is one.
func commandName(word *syntax.Word) string {
	name := literal(word)
	parts := word.Parts
	if quoted, ok := parts[len(parts)-1].(*syntax.DblQuoted); ok && len(quoted.Parts) > 0 {
		parts = quoted.Parts
	}
	if end, ok := parts[len(parts)-1].(*syntax.Lit); ok && name == "" && strings.Contains(end.Value, "/") {
		return end.Value
	}
	return name
}

// literal returns what a word stands for, or "" if only the shell can know.
func literal(word *syntax.Word) string {
	var text strings.Builder
	var add func(parts []syntax.WordPart) bool
	add = func(parts []syntax.WordPart) bool {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				if part.Value != "[" && strings.ContainsAny(part.Value, "*?[{") {
					return false
				}
				text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
			case *syntax.SglQuoted:
				text.WriteString(part.Value)
				if part.Dollar {
					return false
				}
			case *syntax.DblQuoted:
				if !add(part.Parts) {
					return false
				}
			default:
				return false
			}
		}
		return true
	}
	if !add(word.Parts) {
		return ""
	}
	return text.String()
}

// A shallowReader stops feeding a parser that has recursed too far, before its stack takes hundreds of megabytes.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	const maxFrames = 8000
	var frame [1]uintptr
	if runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errors.New("the line is nested too deep")
	}
	return r.Reader.Read(p[:min(len(p), 1024)])
}
