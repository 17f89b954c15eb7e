package document

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// An outline follows the nesting of a document through its tokens. Where the
// parser's reading is in doubt, it assumes the more costly one.
type outline struct {
	tokens token.Tokens // without comments
	levels []level      // those that are open, after one for the document itself
	// strays counts the tags and anchors that no value of their own follows.
	// The parser may nest all that comes next below one, so strayPath stays in every path.
	strays, strayPath       int
	empty, documents, paths int
	squares                 int // the sum, over the maps that are not in braces, of the square of their number of keys
}

// A level is a list or a map.
type level struct {
	opener   token.Type // a bracket, a brace, a dash or a colon
	column   int
	entries  int
	path     int  // the length of the keys that lead to its current entry
	hasValue bool // in braces: the current entry has a colon
	explicit bool // the current entry began with "?", and its colon is to come
}

func (l *level) isFlow() bool {
	return l.opener == token.SequenceStartType || l.opener == token.MappingStartType
}

// measure returns an error at the first token that is past a limit.
func measure(file string, tokens token.Tokens) error {
	isComment := func(t *token.Token) bool { return t.Type == token.CommentType }
	o := outline{tokens: slices.DeleteFunc(slices.Clone(tokens), isComment), levels: []level{{}}}
	for i, t := range o.tokens {
		o.follow(i)
		o.paths += o.top().path + o.strayPath
		if problem := o.problem(); problem != "" {
			return &Error{file, t.Position.Line, problem}
		}
	}
	return nil
}

func (o *outline) problem() string {
	switch top := o.top(); {
	case len(o.levels)-1+o.strays > maxDepth:
		return tooDeep
	case top.entries > maxKeys && top.opener != token.SequenceEntryType, o.squares > maxKeys*maxKeys:
		return tooWide
	case o.empty > maxEmpty:
		return tooEmpty
	case o.paths > maxExpanded:
		return tooLongKeys
	case o.documents > maxDocuments:
		return secondDocument
	}
	return ""
}

func (o *outline) top() *level { return &o.levels[len(o.levels)-1] }

// at returns a token, or a blank one beyond either end.
func (o *outline) at(i int) *token.Token {
	if i < 0 || i >= len(o.tokens) {
		return &token.Token{Position: &token.Position{}}
	}
	return o.tokens[i]
}

func (o *outline) follow(i int) {
	switch t := o.tokens[i]; t.Type {
	case token.DocumentHeaderType, token.DocumentEndType:
		o.documents++
	case token.SequenceStartType, token.MappingStartType:
		o.levels = append(o.levels, level{opener: t.Type, path: o.top().path})
		o.enter(0)
	case token.CollectEntryType:
		o.leaveFlowEntry(i)
	case token.SequenceEndType, token.MappingEndType:
		o.leaveFlowEntry(i)
		if o.top().isFlow() {
			o.levels = o.levels[:len(o.levels)-1]
		}
	case token.SequenceEntryType:
		o.open(t.Type, t.Position.Column)
		o.enter(0)
		o.noteEmpty(i)
	case token.MappingKeyType:
		o.key(t.Position.Column, len(o.at(i+1).Value))
		o.top().explicit = true
		o.empty++ // It may have no colon.
	case token.MappingValueType:
		o.colon(i)
	case token.TagType:
		o.property(i, i+1)
	case token.AnchorType:
		o.property(i, i+2)
	}
}

// open makes the block at a column the current level, beginning it if need be.
func (o *outline) open(opener token.Type, column int) {
	for len(o.levels) > 1 && !o.top().isFlow() {
		top := o.top()
		if top.column == column && top.opener == opener {
			return
		}
		// A list may stand at the column of its key.
		if top.column < column || top.column == column && opener == token.SequenceEntryType {
			break
		}
		o.levels = o.levels[:len(o.levels)-1]
	}
	o.levels = append(o.levels, level{opener: opener, column: column})
}

// enter begins an entry of the current level, whose key has this length.
func (o *outline) enter(length int) {
	o.top().path = o.levels[len(o.levels)-2].path + length + 1
}

func (o *outline) key(column, length int) {
	if top := o.top(); top.opener == token.MappingStartType && !top.hasValue {
		top.hasValue = true
	} else {
		o.open(token.MappingValueType, column)
		o.squares += 2*o.top().entries + 1
	}
	o.top().entries++
	o.enter(length)
}

func (o *outline) colon(i int) {
	length := len(o.at(i - 1).Value)
	if top := o.top(); top.explicit {
		top.explicit, top.path = false, top.path+length
		return
	}
	// A key begins with its tag or anchor.
	first := i - 1
	for _, back := range []int{1, 2, 1, 2} {
		t := o.at(first - back)
		begins := t.Type == token.AnchorType || back == 1 && (t.Type == token.TagType || t.Type == token.AliasType)
		if begins && t.Position.Line == o.at(first).Position.Line {
			first -= back
		}
	}
	o.key(o.at(first).Position.Column, length)
	o.noteEmpty(i)
}

// leaveFlowEntry ends the blocks within an entry in brackets or braces.
func (o *outline) leaveFlowEntry(i int) {
	for len(o.levels) > 1 && !o.top().isFlow() {
		o.levels = o.levels[:len(o.levels)-1]
	}
	before := o.at(i - 1).Type
	if top := o.top(); top.opener == token.MappingStartType && !top.hasValue && before != token.MappingStartType && before != token.CollectEntryType {
		top.entries++
		o.empty++
	}
	o.top().hasValue, o.top().explicit = false, false
}

// endsEntry reports whether token i lies outside the current entry.
func (o *outline) endsEntry(i int) bool {
	t := o.at(i)
	top := o.top()
	switch t.Type {
	case token.CollectEntryType, token.SequenceEndType, token.MappingEndType:
		return true
	case token.SequenceEntryType:
		if top.opener == token.MappingValueType {
			return t.Position.Column < top.column
		}
	}
	return t.Position.Column <= top.column
}

func (o *outline) noteEmpty(i int) {
	if o.endsEntry(i + 1) {
		o.empty++
	}
}

// property follows the tag or anchor at i, whose value is at next.
func (o *outline) property(i, next int) {
	// A value may have one of each, so a third in a row is nested.
	after := o.at(next).Type
	before := o.at(i-1).Type == token.TagType || o.at(i-2).Type == token.AnchorType && o.at(i-2).Position.Line == o.at(i).Position.Line
	if before && (after == token.TagType || after == token.AnchorType) || after == o.at(i).Type || o.endsEntry(next) {
		o.strays++
		o.strayPath += o.top().path
	}
}
