package policy

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxNesting = 200
	// maxFrames is well above what the parser needs for maxNesting levels.
	maxFrames = 40 * maxNesting
)

var errTooDeep = fmt.Errorf("command is past the limit on nesting, %d deep; flatten it, or put it in a script", maxNesting)

// crStandIn, a noncharacter, takes the place of CR during parsing. To bash CR is
// a letter like any other; the parser takes it for a space, and drops it before LF even in quotes.
const crStandIn = "\ufdd0"

// parse reads a line as bash would, unless it is nested too deep.
func parse(line string) (*syntax.File, error) {
	if strings.Contains(line, crStandIn) {
		return nil, errors.New("it cannot be parsed (U+FDD0 is no character)")
	}
	line = strings.ReplaceAll(line, "\r", crStandIn)
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(line)}, "")
	if errors.Is(err, errTooDeep) || err == nil && nesting(file) > maxNesting {
		return nil, errTooDeep
	}
	if err != nil {
		return nil, fmt.Errorf("it cannot be parsed (%w)", err)
	}
	return file, nil
}

// CheckNesting refuses words that are nested too deep to be parsed cheaply.
func CheckNesting(words string) error {
	if _, err := parse(": " + words); errors.Is(err, errTooDeep) {
		return err
	}
	return nil
}

// A shallowReader stops feeding a parser that has recursed too far, before its
// stack takes hundreds of megabytes. Counting brackets in the text would not
// do: keywords and unary operators nest too, and a quoted bracket closes nothing.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p[:min(len(p), 1024)])
}

// nesting returns how deep the constructs of a line lie inside each other.
func nesting(file *syntax.File) int {
	deepest := 0
	walk(file, func(_ syntax.Node, depth int) { deepest = max(deepest, depth) })
	return deepest
}

// walk visits each node, in order, with its nesting. Unlike syntax.Walk it
// keeps its own stack, since a && b && ... is a tree as deep as it is long.
func walk(root syntax.Node, visit func(node syntax.Node, depth int)) {
	type entry struct {
		node  syntax.Node
		depth int
	}
	var children []syntax.Node
	for stack := []entry{{root, 0}}; len(stack) > 0; {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		visit(top.node, top.depth)
		children = children[:0]
		syntax.Walk(top.node, func(node syntax.Node) bool {
			if node != nil && node != top.node {
				children = append(children, node)
			}
			return node == top.node
		})
		for i := len(children) - 1; i >= 0; i-- {
			stack = append(stack, entry{children[i], top.depth + levels(top.node, children[i])})
		}
	}
}

// levels returns how much deeper than its parent a node lies.
func levels(parent, node syntax.Node) int {
	switch node.(type) {
	case *syntax.IfClause:
		if _, isElse := parent.(*syntax.IfClause); isElse {
			return 0
		}
		return 1
	case *syntax.ArithmCmd: // (( may as well be two subshells
		return 2
	case *syntax.Subshell, *syntax.Block, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause,
		*syntax.TimeClause, *syntax.CoprocClause, *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ParamExp,
		*syntax.ArithmExp, *syntax.ParenArithm, *syntax.UnaryArithm, *syntax.ParenTest, *syntax.UnaryTest:
		return 1
	}
	return 0
}
