package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Error is a mistake at a line of a file.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

// Parse reads one YAML or JSON document as editors save it, and resolves its
// aliases and merge keys. An empty document is null. Errors begin with the file's name.
func Parse(file string, data []byte) (*Value, error) {
	data, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if before, _, hasNUL := bytes.Cut(data, []byte{0}); err != nil || hasNUL {
		return nil, &Error{file, 1 + strings.Count(lineEnds.Replace(string(before)), "\n"), "this is not UTF-8 text; save the file as UTF-8"}
	}
	text := lineEnds.Replace(strings.TrimLeft(string(data), "\ufeff")) // Some tools add a second mark.
	if json.Valid([]byte(text)) {
		text = strings.ReplaceAll(text, "\t", " ") // JSON may be indented with tabs, and has none inside its strings.
	}
	// The parser refuses a blank line that has a tab, although it holds nothing to misread.
	text = regexp.MustCompile(`(?m)^ *\t[ \t]*$`).ReplaceAllString(text, "")
	parsed, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return nil, syntaxError(file, text, err)
	}
	b := builder{file: file, anchors: map[string]*Value{}}
	var root *Value
	for _, doc := range parsed.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body == nil || directive {
			continue
		}
		if root != nil {
			return nil, &Error{file, doc.Body.GetToken().Position.Line, "a second document begins here; remove the --- above it"}
		}
		root = b.value(doc.Body)
	}
	if root == nil {
		root = &Value{Line: 1}
	}
	return root, b.err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

const (
	mendStar    = `YAML reads a leading * as an alias; put it in quotes, as in "*"`
	mendSpace   = "this line has a no-break space, as copied from a web page; type a plain space instead"
	mendSlashes = "comments begin with #, not //"
)

// mends explain the mistakes that the parser words badly, each known by a pattern of its line.
var mends = []struct{ line, mend string }{
	{`^ *\t\s*[^\s#]`, "YAML does not allow tabs; indent with spaces"},
	{`^( *|[^"'#]*[:-])\x{a0}`, mendSpace},
	{`^[^"'#]*([\[,]|[:-]\s)\s*\*\s*($|[\],}#])`, mendStar},
	{`^\s*//`, mendSlashes},
	{"^```", "this is Markdown's code fence; remove it, and the closing one"},
}

func syntaxError(file, text string, err error) error {
	bad, ok := errors.AsType[yaml.Error](err)
	if !ok || bad.GetToken() == nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	var patterns []*regexp.Regexp
	for _, m := range mends {
		patterns = append(patterns, regexp.MustCompile(m.line))
	}
	// The parser may notice a mistake a line early or some lines late.
	at, lines := bad.GetToken().Position.Line, strings.Split(text, "\n")
	for i, line := range lines[:min(at+1, len(lines))] {
		for j, pattern := range patterns {
			if pattern.MatchString(line) {
				return &Error{file, i + 1, mends[j].mend}
			}
		}
	}
	if strings.Contains(bad.GetMessage(), "already defined") {
		return &Error{file, at, bad.GetMessage() + "; keep one, or merge the two"}
	}
	return &Error{file, at, bad.GetMessage() + "; check the indentation, the brackets and quotes, and that a space follows each colon"}
}

// A builder turns the parser's nodes into Values, and keeps the first mistake that it meets.
type builder struct {
	file    string
	anchors map[string]*Value
	err     error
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
	if node == nil {
		return &Value{Line: 1}
	}
	v := scalar(node)
	switch node := node.(type) {
	case *ast.TagNode:
		if !strings.HasPrefix(node.Start.Value, "!!") {
			b.fail(v, "YAML reads a leading ! as a tag; put the text in quotes")
		}
		return b.value(node.Value)
	case *ast.AnchorNode:
		v = b.value(node.Value)
		b.anchors[node.Name.GetToken().Value] = v
	case *ast.AliasNode:
		if target := b.anchors[node.Value.GetToken().Value]; target != nil {
			return target
		}
		b.fail(v, mendStar)
	case *ast.NullNode:
		v.Kind, v.Text, v.Tilde = Null, "", v.Text == "~"
	case *ast.BoolNode:
		v.Kind, v.plain = Bool, strconv.FormatBool(node.Value)
	case *ast.IntegerNode, *ast.FloatNode:
		if v.Kind, v.plain = Number, v.Text; !json.Valid([]byte(v.Text)) {
			v.plain = fmt.Sprint(node.(ast.ScalarNode).GetValue())
		}
	case *ast.LiteralNode:
		v.Text = node.Value.Value
	case *ast.SequenceNode:
		v.Kind, v.Text, v.block = List, "", !node.IsFlowStyle
		for _, item := range node.Values {
			v.Items = append(v.Items, b.value(item))
		}
		for _, entry := range node.Entries {
			if v.block {
				v.dashes = append(v.dashes, entry.Start.Position.Line)
			}
		}
	case *ast.MappingNode:
		v.Kind, v.Text, v.block = Map, "", !node.IsFlowStyle
		b.fillMap(v, node)
	}
	return v
}

func (b *builder) fillMap(v *Value, node *ast.MappingNode) {
	var merged []*Value
	for _, entry := range node.Values {
		// The parser reads some mistakes as odd keys.
		switch key, value := scalar(entry.Key), b.value(entry.Value); {
		case entry.Key.Type() == ast.AliasType:
			b.fail(key, mendStar)
		case !key.Quoted && strings.Contains(key.Text, "\u00a0"):
			b.fail(key, mendSpace)
		case !key.Quoted && strings.HasPrefix(key.Text, "// "):
			b.fail(key, mendSlashes)
		case !entry.Key.IsMergeKey():
			v.Keys, v.Items = append(v.Keys, key), append(v.Items, value)
		case value.Kind == List:
			merged = append(merged, value.Items...)
		default:
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		if source.Kind != Map {
			b.fail(source, "<< can merge only keys with their values")
		}
		for i, key := range source.Keys {
			if v.index(key.Text) < 0 {
				v.Keys, v.Items = append(v.Keys, key), append(v.Items, source.Items[i])
			}
		}
	}
}
