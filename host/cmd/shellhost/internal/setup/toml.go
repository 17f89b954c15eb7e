package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlSyntax is TOML, in which a table may be a section, an inline table or a run of dotted keys.
type tomlSyntax struct{}

func (tomlSyntax) decode(text string) (map[string]any, error) {
	tree := map[string]any{}
	err := toml.Unmarshal([]byte(text), &tree)
	if err == nil {
		return tree, nil
	}
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := placed.Position()
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, message)
	}
	return nil, errors.New(message)
}

// A statement is a section's header, which has no key, or a key with its value.
type statement struct {
	node
	table  []string // The section or inline table in which it stands.
	inline node     // That inline table, or the zero node.
}

func (s statement) path() []string { return slices.Concat(s.table, s.key) }

// statements lists them in the order of the text, each inline table before its own.
func statements(text string) (all []statement) {
	var list func(statement)
	list = func(s statement) {
		all = append(all, s)
		for _, item := range s.items {
			if item.key != nil {
				list(statement{item, s.path(), s.node})
			}
		}
	}
	var parser unstable.Parser
	var section []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			list(statement{node: tomlNode(expression, text, int(expression.Raw.Offset)), table: section})
		} else {
			var end int
			section, end = tomlKey(expression)
			list(statement{node: node{start: end, end: end}, table: section})
		}
	}
	return all
}

// tomlKey returns the parts of a header's or a value's key, and the offset after them.
func tomlKey(n *unstable.Node) (parts []string, end int) {
	for key := n.Key(); key.Next(); {
		part := key.Node()
		parts = append(parts, string(part.Data))
		end = int(part.Raw.Offset + part.Raw.Length)
	}
	return parts, end
}

// tomlNode locates a value, or a key with its value, that begins at start. The parser does not say where brackets close.
func tomlNode(parsed *unstable.Node, text string, start int) node {
	n := node{start: start, value: start}
	if parsed.Kind == unstable.KeyValue {
		var afterKey int
		n.key, afterKey = tomlKey(parsed)
		equals := nextToken(text, afterKey)
		n.value = nextToken(text, equals+1)
		parsed = parsed.Value()
	}
	if parsed.Kind != unstable.Array && parsed.Kind != unstable.InlineTable {
		n.end = n.value + int(parsed.Raw.Length)
		return n
	}
	at := nextToken(text, n.value+1)
	for children := parsed.Children(); children.Next(); {
		item := tomlNode(children.Node(), text, at)
		at = nextToken(text, item.end)
		if text[at] == ',' {
			item.comma = at
			at = nextToken(text, at+1)
		}
		n.items = append(n.items, item)
	}
	n.end = at + 1
	return n
}

// nextToken skips blanks, line ends and comments.
func nextToken(text string, at int) int {
	rest := strings.TrimLeft(text[at:], blanks+"\r\n")
	for strings.HasPrefix(rest, "#") {
		_, rest, _ = strings.Cut(rest, "\n")
		rest = strings.TrimLeft(rest, blanks+"\r\n")
	}
	return len(text) - len(rest)
}

func (tomlSyntax) find(text string, path []string) (parent, found node, ok bool) {
	for _, s := range statements(text) {
		if s.key != nil && slices.Equal(s.path(), path) {
			return s.inline, s.node, true
		}
	}
	return node{}, node{}, false
}

// insert adds the key to its table in the form that the table has, or to a new section. No part of path may need quotes.
func (tomlSyntax) insert(text string, path []string, value string) string {
	table := path[:len(path)-1]
	assignment := func(within []string) string { return strings.Join(path[len(within):], ".") + " = " + value }
	for _, s := range slices.Backward(statements(text)) {
		switch {
		case s.key != nil && hasPrefix(table, s.path()):
			return s.add(text, assignment(s.path()))
		case s.inline.end == 0 && hasPrefix(table, s.table) && hasPrefix(s.path(), table):
			text = endLine(text)
			at := s.end + strings.IndexByte(text[s.end:], '\n') + 1
			indent, _ := indentAt(text, s.start)
			return splice(text, at, at, indent+assignment(s.table)+newline(text))
		}
	}
	text, eol := endLine(text), newline(text)
	if text != "" && !strings.HasSuffix(text, eol+eol) {
		text += eol
	}
	return text + "[" + strings.Join(table, ".") + "]" + eol + assignment(table) + eol
}

func hasPrefix(path, prefix []string) bool {
	return len(prefix) <= len(path) && slices.Equal(path[:len(prefix)], prefix)
}
