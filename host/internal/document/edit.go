package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// Edit returns source, changed as little as it can be to mean want. It keeps
// every comment, the line ends and a byte-order mark, and JSON stays JSON.
func Edit(source []byte, want *Value) ([]byte, error) {
	if !utf8.Valid(source) {
		return nil, errors.New("only a UTF-8 file can be rewritten; save it as UTF-8")
	}
	have, err := Parse("the file", source)
	if err != nil || have.Equal(want) {
		return source, err
	}
	text, _ := decode(source) // Parse has done so too.
	for lines := range rewrites(text, have, want) {
		edited := strings.Join(lines, "\n") + "\n"
		var got *Value
		got, err = Parse("the new text", []byte(edited))
		if err != nil || !got.Equal(want) {
			continue
		}
		if bytes.Contains(source, []byte("\r\n")) {
			edited = strings.ReplaceAll(edited, "\n", "\r\n")
		}
		if bytes.HasPrefix(source, []byte("\ufeff")) {
			edited = "\ufeff" + edited
		}
		return []byte(edited), nil
	}
	if err != nil {
		return nil, fmt.Errorf("the file is left as it was, since it could not be read again: %w", err)
	}
	return nil, errors.New("the new values do not read back the same from YAML, so the file is left as it was")
}

// rewrites yields texts that may mean want, those that change the least first.
func rewrites(text string, have, want *Value) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		if json.Valid([]byte(text)) {
			yield(want.jsonLines(text))
			return
		}
		e := newEditor(text)
		end := len(e.lines) + 1
		if !yield(e.change(1, end, have, want)) {
			return
		}
		// Anchors tie distant lines together, so that an edit in place can fail.
		e.expandAliases = true
		if yield(e.change(1, end, have, want)) {
			yield(e.replace(1, end, "", want.Lines(false)))
		}
	}
}

// An editor rewrites runs of lines. They count from 1, and a run excludes its end.
type editor struct {
	lines    []string
	comments map[int]string // by line
	aliases  []int          // the lines that have one
	dashes   []position
	// expandAliases has an entry with an alias written out even if it is to mean the same.
	expandAliases bool
}

func newEditor(text string) *editor {
	e := &editor{comments: map[int]string{}}
	if text != "" {
		e.lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	for t := range tokens(clearBlankLines(text)) {
		switch t.kind {
		case commentToken:
			e.comments[t.line] = strings.TrimSpace(t.text)
		case blockToken: // Its first line may end in a comment.
			if header := t.text[:until(t.text, 0, "\n")]; strings.Contains(header, "#") {
				e.comments[t.line] = strings.TrimSpace(header[strings.Index(header, "#"):])
			}
		case aliasToken:
			e.aliases = append(e.aliases, t.line)
		case dashToken:
			e.dashes = append(e.dashes, position{t.line, t.column})
		}
	}
	return e
}

func (e *editor) keep(from, to int) []string { return slices.Clone(e.lines[from-1 : to-1]) }

// hasNoValue reports whether a line is blank or only a comment.
func (e *editor) hasNoValue(line int) bool {
	return strings.TrimSpace(e.lines[line-1]) == e.comments[line]
}

func (e *editor) hasAlias(from, to int) bool {
	i, _ := slices.BinarySearch(e.aliases, from)
	return i < len(e.aliases) && e.aliases[i] < to
}

// starts returns where each entry of v begins. It returns nil unless they are
// a block's, and lie in order within the run, as those behind an alias do not.
func (e *editor) starts(from, to int, v *Value) []position {
	if !v.block || v.start.line < from {
		return nil
	}
	var starts []position
	for _, key := range v.Keys {
		starts = append(starts, key.start)
	}
	if v.Kind == List {
		first, _ := slices.BinarySearchFunc(e.dashes, v.start, position.compare)
		for i := first; i < len(e.dashes) && len(starts) < len(v.Items); i++ {
			if e.dashes[i].column == e.dashes[first].column {
				starts = append(starts, e.dashes[i])
			}
		}
	}
	if len(starts) == 0 || len(starts) != len(v.Items) || !slices.IsSortedFunc(starts, position.compare) ||
		starts[0].line < from || starts[len(starts)-1].line >= to {
		return nil
	}
	return starts
}

// change returns the run of have, edited entry by entry to mean want.
// It returns nil if the run has to be replaced whole.
func (e *editor) change(from, to int, have, want *Value) []string {
	starts := e.starts(from, to, have)
	if starts == nil || have.Kind != want.Kind || len(want.Items) == 0 {
		return nil
	}
	first := starts[0]
	if first.column > len(e.lines[first.line-1]) {
		return nil
	}
	margin := strings.Repeat(" ", first.column-1)
	// lead is the margin, or the dash of a list that the first entry shares a line with.
	lead := e.lines[first.line-1][:first.column-1]
	inWant, inHave := pair(have, want)
	if lead != margin && inWant[0] < 0 {
		return nil
	}

	out := e.keep(from, first.line)
	added := 0 // the entries of want before this one have been dealt with
	addUpTo := func(end int) {
		for ; added < end; added++ {
			if inHave[added] < 0 {
				out = append(out, indent(want.entry(added), margin)...)
			}
		}
	}
	if have.Kind == List {
		addUpTo(inWant[0])
	}
	for i := range starts {
		start := starts[i].line
		next := to
		if i+1 < len(starts) {
			next = starts[i+1].line
		}
		// Comments after an entry's last line introduce whatever follows it.
		end := next
		for end > start+1 && e.hasNoValue(end-1) {
			end--
		}
		if j := inWant[i]; j < 0 {
			out = append(out, e.replace(start, end, margin, nil)...)
		} else {
			out = append(out, e.changeEntry(start, end, lead, have.Items[i], want, j)...)
		}
		if i+1 < len(starts) {
			addUpTo(inWant[i+1])
		} else {
			addUpTo(len(want.Items))
		}
		out = append(out, e.keep(end, next)...)
		lead = margin
	}
	return out
}

// changeEntry returns the run of have, edited to mean entry j of parent.
func (e *editor) changeEntry(from, to int, lead string, have, parent *Value, j int) []string {
	expand := e.expandAliases && e.hasAlias(from, to)
	if !expand && have.Equal(parent.Items[j]) {
		return e.keep(from, to)
	}
	if lines := e.change(from, to, have, parent.Items[j]); lines != nil {
		return lines
	}
	return e.replace(from, to, lead, parent.entry(j))
}

// replace returns lines in place of a run, the first of them after lead. A
// comment that ended the run's first line stays there; the others move above it.
func (e *editor) replace(from, to int, lead string, lines []string) []string {
	margin := strings.Repeat(" ", len(lead))
	lines = indent(lines, margin)
	if len(lines) > 0 {
		lines[0] = lead + lines[0][len(lead):]
	}
	var above []string
	for line := from; line < to; line++ {
		switch comment := e.comments[line]; {
		case comment == "":
		case line == from && len(lines) > 0 && !e.hasNoValue(line):
			lines[0] += " " + comment
		default:
			above = append(above, margin+comment)
		}
	}
	return append(above, lines...)
}

// entry returns the lines of one element of a list or map.
func (v *Value) entry(i int) []string {
	one := &Value{Kind: v.Kind, Items: v.Items[i : i+1]}
	if v.Kind == Map {
		one.Keys = v.Keys[i : i+1]
	}
	return one.Lines(false)
}

func indent(lines []string, prefix string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		if line != "" {
			out[i] = prefix + line
		}
	}
	return out
}
