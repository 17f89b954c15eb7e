package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// flowWidth is the longest that a list or map is written on one line, measured as JSON.
const flowWidth = 72

// Lines returns v as YAML. With expand, every entry gets a line of its own, which suits a diff.
func (v *Value) Lines(expand bool) []string {
	root := v.node(expand)
	root.Style &^= yaml.FlowStyle
	text, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
	if err != nil {
		panic(err) // Every Value has a form in YAML.
	}
	// What cannot be seen is in double quotes by now, where it may be escaped.
	var visible strings.Builder
	for _, r := range strings.TrimSuffix(string(text), "\n") {
		if isInvisible(r) && r <= 0xffff {
			fmt.Fprintf(&visible, `\u%04x`, r)
		} else {
			visible.WriteRune(r)
		}
	}
	return strings.Split(visible.String(), "\n")
}

// node chooses how v is laid out, and leaves the quoting to the library.
func (v *Value) node(expand bool) *yaml.Node {
	switch v.Kind {
	case Null, Bool, Number:
		text := v.JSON()
		if v.Line > 0 && !expand && (v.Text != "" || v.Tilde) {
			text = cmp.Or(v.Text, "~") // A setting may be read as it was typed, where 010 is not 8 and ~ is a folder.
		} else if n, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, "eE") {
			text = strconv.FormatFloat(n, 'f', -1, 64) // YAML parsers disagree on exponents.
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	case String:
		n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: v.Text}
		// A block must keep its text exactly, even after an editor has trimmed the ends of lines.
		body := strings.TrimSuffix(v.Text, "\n")
		if strings.Contains(body, "\n") && body == strings.TrimSpace(body) && !strings.Contains(body, "\t\n") && !strings.ContainsFunc(body, isInvisible) {
			n.Style = yaml.LiteralStyle
		} else if strings.ContainsFunc(v.Text, func(r rune) bool { return !Visible(r) }) || strings.Contains(v.Text, "<<") || !expand && v.needsQuotes() {
			n.Style = yaml.DoubleQuotedStyle
		}
		return n
	}
	n := &yaml.Node{Kind: yaml.SequenceNode}
	if v.Kind == Map {
		n.Kind = yaml.MappingNode
	}
	for i, item := range v.Items {
		child := item.node(expand)
		if v.Kind == Map {
			n.Content = append(n.Content, v.Keys[i].node(expand))
		} else if item.Kind == Map {
			child.Style &^= yaml.FlowStyle
		}
		n.Content = append(n.Content, child)
	}
	nested := slices.ContainsFunc(v.Items, func(item *Value) bool { return item.Kind == Map && len(item.Items) > 0 })
	if !expand && !nested && len(v.JSON()) <= flowWidth {
		n.Style = yaml.FlowStyle
	}
	return n
}

// needsQuotes reports whether a string had quotes without which it would look like several items, or like a misplaced dash.
func (v *Value) needsQuotes() bool {
	return v.Quoted && (strings.Contains(v.Text, ", ") || strings.HasPrefix(v.Text, "-"))
}

// jsonLines returns v as JSON, indented as the second line of like is.
func (v *Value) jsonLines(like string) []string {
	_, rest, _ := strings.Cut(like, "\n")
	step := rest[:len(rest)-len(strings.TrimLeft(rest, " \t"))]
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(v.JSON()), "", cmp.Or(step, "  ")) // Every Value has a form in JSON.
	readable := strings.NewReplacer(`\\`, `\\`, `\u0026`, "&", `\u003c`, "<", `\u003e`, ">")
	return strings.Split(readable.Replace(text.String()), "\n")
}

// Visible reports whether a reader can tell r from other text. An accent that
// combines cannot be told from one that is part of its letter.
func Visible(r rune) bool { return unicode.IsPrint(r) && (r < '\u0300' || r > '\u036f') }

func isInvisible(r rune) bool { return r != '\n' && r != '\t' && !Visible(r) }
