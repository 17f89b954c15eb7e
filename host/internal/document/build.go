package document

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// A builder turns the parser's nodes into Values, and keeps the first mistake that it meets.
type builder struct {
	file    string
	anchors map[string]*Value
	err     error
	// depth is that of the value being built. The values so far, and their
	// text, are counted as if every alias were written out.
	depth, values, text int
}

// An extent is how much a Value comes to with its aliases written out.
type extent struct{ depth, values, text int }

// grow counts what stands at a place in the document.
func (b *builder) grow(at *Value, by extent) {
	b.values, b.text = b.values+by.values, b.text+by.text
	if b.values > maxTokens || b.text > maxExpanded {
		b.fail(at, tooManyAlias)
	} else if b.depth+by.depth > maxDepth {
		b.fail(at, tooDeep)
	}
}

func (b *builder) fail(at *Value, message string) {
	if b.err == nil {
		b.err = &Error{b.file, at.Line, message}
	}
}

// scalar returns the string at a node's first token.
func scalar(node ast.Node) *Value {
	if explicit, ok := node.(*ast.MappingKeyNode); ok && explicit.Value != nil { // A long key is written after "? ".
		node = explicit.Value
	}
	t := node.GetToken()
	return &Value{
		Kind: String, Text: t.Value, Line: t.Position.Line, column: t.Position.Column,
		Quoted: t.Indicator != token.NotIndicator, Folded: strings.Contains(strings.TrimSpace(t.Origin), "\n"),
	}
}

func (b *builder) value(node ast.Node) *Value {
	if node == nil || b.err != nil {
		return &Value{Line: 1}
	}
	v := scalar(node)
	values := b.values
	text := b.text
	switch node := node.(type) {
	case *ast.TagNode:
		if !strings.HasPrefix(node.Start.Value, "!!") {
			b.fail(v, "YAML reads a leading ! as a tag; put the text in quotes")
		}
		return b.value(node.Value)
	case *ast.AnchorNode:
		v = b.value(node.Value)
		b.anchors[node.Name.GetToken().Value] = v
		return v
	case *ast.AliasNode:
		if target := b.anchors[node.Value.GetToken().Value]; target != nil {
			b.grow(v, target.extent)
			return target
		}
		b.fail(v, mendStar)
	case *ast.NullNode:
		v.Kind, v.Text, v.Tilde = Null, "", v.Text == "~"
	case *ast.BoolNode:
		v.Kind = Bool
		v.plain = strconv.FormatBool(node.Value)
	case *ast.IntegerNode, *ast.FloatNode:
		v.Kind, v.plain = Number, v.Text
		if !json.Valid([]byte(v.Text)) {
			v.plain = fmt.Sprint(node.(ast.ScalarNode).GetValue())
		}
	case *ast.LiteralNode:
		v.Text = node.Value.Value
	case *ast.SequenceNode:
		v.Kind = List
		v.Text = ""
		v.block = !node.IsFlowStyle
		for _, item := range node.Values {
			v.Items = append(v.Items, b.child(v, item))
		}
		for _, entry := range node.Entries {
			if v.block {
				v.dashes = append(v.dashes, entry.Start.Position.Line)
			}
		}
	case *ast.MappingNode:
		v.Kind = Map
		v.Text = ""
		v.block = !node.IsFlowStyle
		b.fillMap(v, node)
	}
	b.grow(v, extent{values: 1, text: len(v.Text)})
	v.extent.values, v.extent.text = b.values-values, b.text-text
	return v
}

// child builds an item of parent.
func (b *builder) child(parent *Value, node ast.Node) *Value {
	b.depth++
	v := b.value(node)
	b.depth--
	parent.extent.depth = max(parent.extent.depth, 1+v.extent.depth)
	return v
}

func (b *builder) fillMap(v *Value, node *ast.MappingNode) {
	var merged []*Value
	for _, entry := range node.Values {
		key := scalar(entry.Key)
		value := b.child(v, entry.Value)
		b.grow(key, extent{values: 1, text: len(key.Text)})
		// The parser reads some mistakes as odd keys.
		switch {
		case entry.Key.Type() == ast.AliasType:
			b.fail(key, mendStar)
		case !key.Quoted && strings.Contains(key.Text, "\u00a0"):
			b.fail(key, mendSpace)
		case !key.Quoted && strings.HasPrefix(key.Text, "// "):
			b.fail(key, mendSlashes)
		case !entry.Key.IsMergeKey():
			v.Keys = append(v.Keys, key)
			v.Items = append(v.Items, value)
		case value.Kind == List:
			merged = append(merged, value.Items...)
		default:
			merged = append(merged, value)
		}
	}
	if len(merged) == 0 || b.err != nil {
		return
	}
	has := map[string]bool{}
	for _, key := range v.Keys {
		has[key.Text] = true
	}
	for _, source := range merged {
		if source.Kind != Map {
			b.fail(source, "<< can merge only keys with their values")
		}
		for i, key := range source.Keys {
			if !has[key.Text] {
				has[key.Text] = true
				v.Keys = append(v.Keys, key)
				v.Items = append(v.Items, source.Items[i])
			}
		}
	}
	if len(v.Keys) > maxKeys {
		b.fail(v, tooWide)
	}
}
