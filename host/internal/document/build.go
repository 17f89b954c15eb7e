package document

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A builder turns the parser's nodes into Values, and keeps the first mistake that it meets.
type builder struct {
	file    string
	anchors map[*yaml.Node]*Value
	folded  map[int]fold
	err     error
	// depth is that of the value being built. The values so far, and their
	// text, are counted as if every alias were written out.
	depth, values, text int
}

// An extent is how much a Value comes to with its aliases written out.
type extent struct{ depth, values, text int }

// grow counts what stands at a line of the document.
func (b *builder) grow(line int, by extent) {
	b.values += by.values
	b.text += by.text
	if b.values > maxTokens || b.text > maxExpanded {
		b.fail(line, tooManyAlias)
	} else if b.depth+by.depth > maxDepth {
		b.fail(line, tooDeep)
	}
}

func (b *builder) fail(line int, message string) {
	if b.err == nil {
		b.err = &Error{b.file, line, message}
	}
}

func (b *builder) value(node *yaml.Node) *Value {
	if node == nil || b.err != nil {
		return &Value{Line: 1}
	}
	v := &Value{Line: node.Line, start: position{node.Line, node.Column}}
	values := b.values
	text := b.text
	switch node.Kind {
	case yaml.AliasNode:
		target := b.anchors[node.Alias]
		if target == nil { // It lies within what it names.
			b.fail(node.Line, mendStar)
			return v
		}
		b.grow(node.Line, target.extent)
		return target
	case yaml.SequenceNode:
		v.Kind = List
		for _, item := range node.Content {
			v.Items = append(v.Items, b.child(v, item))
		}
	case yaml.MappingNode:
		v.Kind = Map
		b.fillMap(v, node)
	default:
		b.fillScalar(v, node)
	}
	v.block = len(node.Content) > 0 && node.Style&yaml.FlowStyle == 0
	if v.block { // The node itself begins at its anchor.
		v.Line = node.Content[0].Line
	}
	b.grow(v.Line, extent{values: 1, text: len(v.Text)})
	v.extent.values = b.values - values
	v.extent.text = b.text - text
	if node.Anchor != "" {
		b.anchors[node] = v
	}
	return v
}

// child builds an item of parent.
func (b *builder) child(parent *Value, node *yaml.Node) *Value {
	b.depth++
	v := b.value(node)
	b.depth--
	parent.extent.depth = max(parent.extent.depth, 1+v.extent.depth)
	return v
}

func (b *builder) fillScalar(v *Value, node *yaml.Node) {
	v.Kind = String
	v.Text = node.Value
	if node.Style&yaml.DoubleQuotedStyle == 0 {
		v.Text = restore(v.Text)
	}
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		v.Text = strings.TrimRight(v.Text, " ") // Nobody sees the blanks that end a |- block.
	}
	v.Quoted = node.Style&^yaml.TaggedStyle != 0
	if v.Quoted {
		return
	}
	if f, ok := b.folded[node.Line]; ok {
		v.Folded = len(v.Text) > len(f.firstLine) && strings.HasPrefix(v.Text, f.firstLine)
		if v.Folded && f.dashFollows {
			v.Line++ // The mistake is that dash, which is out of line.
		}
	}
	switch node.Tag {
	case "!!null":
		v.Kind = Null
		v.Tilde = v.Text == "~"
		v.Text = ""
	case "!!bool":
		v.Kind = Bool
		v.plain = strings.ToLower(v.Text)
	case "!!int", "!!float":
		if plain, ok := asNumber(node); ok {
			v.Kind = Number
			v.plain = plain
		}
	}
}

// asNumber returns a scalar as JSON writes it. Without a point, what is no integer
// is text: 089 and 123e45 are more likely a code or a commit than a float.
func asNumber(node *yaml.Node) (string, bool) {
	var n any
	if node.Decode(&n) != nil || strings.ContainsAny(node.Value, "XO") || strings.HasPrefix(node.Value, "0B") {
		return "", false
	}
	if _, isFloat := n.(float64); isFloat && !strings.Contains(node.Value, ".") && node.Value != "-0" {
		return "", false
	}
	if json.Valid([]byte(node.Value)) {
		return node.Value, true
	}
	plain, err := json.Marshal(n) // It refuses .inf and .nan.
	return string(plain), err == nil
}

// key builds a key, which is text whatever it looks like.
func (b *builder) key(node *yaml.Node) *Value {
	built := b.value(node)
	key := &Value{Kind: String, Text: built.Text, Quoted: built.Quoted, Line: node.Line, start: built.start}
	if built.Kind == Null {
		key.Text = node.Value
	}
	switch {
	case node.Kind == yaml.AliasNode:
		b.fail(key.Line, mendStar)
	case node.Kind != yaml.ScalarNode:
		b.fail(key.Line, "YAML reads brackets and braces as a list or a map, which cannot be a key; put the text in quotes")
	case !key.Quoted && strings.Contains(key.Text, "\u00a0"):
		b.fail(key.Line, mendSpace)
	case !key.Quoted && strings.HasPrefix(key.Text, "// "):
		b.fail(key.Line, mendSlashes)
	}
	return key
}

func (b *builder) fillMap(v *Value, node *yaml.Node) {
	var merged []*Value
	lines := map[string]int{} // of the keys so far
	for i := 0; i < len(node.Content); i += 2 {
		key := b.key(node.Content[i])
		if first, ok := lines[key.Text]; ok {
			b.fail(key.Line, fmt.Sprintf("the key %q is already defined on line %d; keep one, or merge the two", key.Text, first))
		}
		if b.err != nil {
			return
		}
		lines[key.Text] = key.Line
		switch value := b.child(v, node.Content[i+1]); {
		case node.Content[i].Tag != "!!merge":
			b.add(v, key, value)
		case value.Kind == List:
			merged = append(merged, value.Items...)
		default:
			merged = append(merged, value)
		}
	}
	if b.err != nil {
		return
	}
	for _, source := range merged {
		if source.Kind != Map {
			b.fail(source.Line, "<< can merge only keys with their values")
		}
		for i, key := range source.Keys {
			if _, ok := lines[key.Text]; !ok {
				lines[key.Text] = key.Line
				b.add(v, key, source.Items[i])
			}
		}
	}
}

func (b *builder) add(v, key, value *Value) {
	v.Keys = append(v.Keys, key)
	v.Items = append(v.Items, value)
	if len(v.Keys) > maxKeys {
		b.fail(key.Line, tooWide)
	}
}
