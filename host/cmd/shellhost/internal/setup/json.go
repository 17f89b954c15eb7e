package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonSyntax is JSON with comments and trailing commas.
type jsonSyntax struct{}

// parse adds a line end, without which hujson refuses a comment on the last line.
func (jsonSyntax) parse(text string) (hujson.Value, error) { return hujson.Parse([]byte(text + "\n")) }

// hasNoValue reports whether text contains only blanks and comments.
func (jsonSyntax) hasNoValue(text string) bool { return hujson.Extra(text + "\n").IsValid() }

func (s jsonSyntax) decode(text string) (map[string]any, error) {
	tree := map[string]any{}
	if s.hasNoValue(text) {
		return tree, nil
	}
	root, err := s.parse(text)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	} else if root.Value.Kind() != '{' {
		return nil, errors.New("it does not contain a JSON object")
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	return tree, decoder.Decode(&tree)
}

func (s jsonSyntax) find(text string, path []string) (parent, found node, ok bool) {
	trail := s.follow(text, path)
	if len(trail) <= len(path) {
		return node{}, node{}, false
	}
	return trail[len(path)-1], trail[len(path)], true
}

// follow returns the root, and the node of each part of path as far as those exist.
func (s jsonSyntax) follow(text string, path []string) []node {
	root, err := s.parse(text)
	if err != nil {
		return nil
	}
	trail := []node{jsonNode(root, text, len(path)+1)}
	for i, key := range path {
		// Of two members with one name, the clients take the last.
		for _, member := range slices.Backward(trail[i].items) {
			if slices.Equal(member.key, []string{key}) {
				trail = append(trail, member)
				break
			}
		}
		if len(trail) == i+1 {
			break
		}
	}
	return trail
}

// jsonNode locates a value, and what it contains down to a depth.
func jsonNode(v hujson.Value, text string, depth int) node {
	n := node{start: v.StartOffset, value: v.StartOffset, end: v.EndOffset}
	if after := n.end + len(v.AfterExtra); after < len(text) && text[after] == ',' {
		n.comma = after
	}
	if depth == 0 {
		return n
	}
	switch value := v.Value.(type) {
	case *hujson.Array:
		for _, element := range value.Elements {
			n.items = append(n.items, jsonNode(element, text, depth-1))
		}
	case *hujson.Object:
		for _, member := range value.Members {
			item := jsonNode(member.Value, text, depth-1)
			item.key = []string{member.Name.Value.(hujson.Literal).String()}
			item.start = member.Name.StartOffset
			n.items = append(n.items, item)
		}
	}
	return n
}

// insert makes the objects that lead to path, one in each round.
func (s jsonSyntax) insert(text string, path []string, value string) string {
	if s.hasNoValue(text) {
		text = endLine(text) + "{}" + newline(text)
	}
	for depth, key := range path {
		trail := s.follow(text, path[:depth+1])
		member := literal(key) + ": {}"
		switch {
		case len(trail) <= depth: // An earlier round broke the text, which the document's last check reports.
			return text
		case depth == len(path)-1:
			member = literal(key) + ": " + value
		case len(trail) > depth+1:
			if n := trail[depth+1]; text[n.value:n.end] == "null" {
				text = splice(text, n.value, n.end, "{}")
			}
			continue
		}
		text = addMember(text, trail[0], trail[depth], member)
	}
	return text
}

// addMember is node.add, but spreads an empty object over lines if it begins a line.
func addMember(text string, root, object node, member string) string {
	indent, ownLine := indentAt(text, object.start)
	if len(object.items) > 0 || !ownLine {
		return object.add(text, member)
	}
	step := "  "
	if len(root.items) > 0 {
		if own, ownLine := indentAt(text, root.items[0].start); ownLine {
			step = own
		}
	}
	eol := newline(text)
	return splice(text, object.lastInside(text), object.end-1, eol+indent+step+member+eol+indent)
}
