package document

import (
	"iter"
	"strings"
)

// A token is a piece of YAML text. The library exports no tokens, but they are needed to
// refuse a huge file before it becomes a tree, and to find the comments that an edit must keep.
type token struct {
	kind         tokenKind
	text         string
	offset       int
	line, column int // from 1; the column counts bytes
	// lacksBlank marks a token before which YAML wants one more blank: a value that stands
	// right below its key or right after its colon, or a comment that touches what it follows.
	lacksBlank bool
}

func (t token) end() int { return t.offset + len(t.text) }

func (t token) isScalar() bool { return t.kind >= plainToken }

// advance returns an empty token at a later offset of text.
func (t token) advance(text string, offset int) token {
	passed := text[t.offset:offset]
	next := token{offset: offset, line: t.line + strings.Count(passed, "\n"), column: t.column + len(passed)}
	if next.line > t.line {
		next.column = len(passed) - strings.LastIndexByte(passed, '\n')
	}
	return next
}

type tokenKind int

const (
	otherToken tokenKind = iota // any other punctuation
	dashToken
	colonToken
	anchorToken
	aliasToken
	tagToken
	commentToken
	directiveToken
	// The rest are scalars.
	plainToken
	doubleQuotedToken
	singleQuotedToken
	blockToken
)

// tokens splits text, whose lines end in \n. It checks nothing: mistakes are for the parser to find.
func tokens(text string) iter.Seq[token] {
	return func(yield func(token) bool) {
		s := splitter{text: text, parent: -1}
		t := token{line: 1, column: 1}
		for {
			start := skip(text, t.end(), blanks)
			if start == len(text) {
				return
			}
			t = s.read(t.advance(text, start))
			if !yield(t) {
				return
			}
		}
	}
}

const (
	blanks    = " \t\n"
	flowMarks = "[]{},"
)

// A splitter has the context that decides where a token ends.
type splitter struct {
	text string
	last token // that is no comment
	// flows has the brackets and braces that are open. A brace is a colon here from its entry's colon to the next comma.
	flows []byte
	// Outside flows, entry is the indentation of what may turn out to be a key, and parent that of the latest key or dash.
	entry, parent int
}

// read fills in the token that begins at t.
func (s *splitter) read(t token) token {
	belowKey := s.last.kind == colonToken && len(s.flows) == 0 && t.column == s.parent+1
	kind, end := s.next(t)
	t.kind = kind
	t.text = s.text[t.offset:end]
	touches := t.offset > 0 && t.offset == s.last.end()
	t.lacksBlank = belowKey && s.isValue(t) || touches && (kind == commentToken || s.last.kind == colonToken)
	if kind != commentToken {
		s.last = t
	}
	return t
}

// next returns the kind and the end of the token that begins at t.
func (s *splitter) next(t token) (tokenKind, int) {
	at := t.offset
	c := s.text[at]
	inBlock := len(s.flows) == 0
	// A key may follow a dash on its line, or the ? and the colon of a long key.
	afterIndicator := s.last.column-1 == s.parent && (s.last.kind == dashToken || s.last.kind == colonToken || s.last.text == "?")
	beginsEntry := t.line > s.last.line || afterIndicator
	if inBlock && beginsEntry {
		s.entry = t.column - 1
	}
	switch {
	case c == '#':
		return commentToken, until(s.text, at, "\n")
	case c == '%' && t.column == 1:
		return directiveToken, until(s.text, at, "\n")
	case t.column == 1 && s.markerAt(at):
		s.parent = -1
		return otherToken, at + len("---")
	case c == '"':
		return doubleQuotedToken, s.endOfQuotes(at)
	case c == '\'':
		return singleQuotedToken, s.endOfQuotes(at)
	case c == '*':
		return aliasToken, until(s.text, at, blanks+flowMarks)
	case c == '&':
		return anchorToken, until(s.text, at, blanks+flowMarks)
	case c == '!':
		return tagToken, until(s.text, at, blanks+flowMarks)
	case c == '[' || c == '{' || !inBlock && strings.IndexByte(flowMarks, c) >= 0:
		s.followFlow(c)
		return otherToken, at + 1
	case c == ':' && s.endsKey(at):
		s.followFlow(c)
		if inBlock {
			s.parent = s.entry
		}
		return colonToken, at + 1
	case s.blankAt(at+1) && (c == '-' || c == '?' && (beginsEntry || !inBlock)):
		if inBlock {
			s.parent = t.column - 1
		}
		if c == '-' {
			return dashToken, at + 1
		}
		return otherToken, at + 1
	case (c == '|' || c == '>') && inBlock:
		return blockToken, s.endOfBlock(at)
	}
	return plainToken, s.endOfPlain(at)
}

// isValue reports whether t begins a flow, or is a scalar that no colon follows.
func (s *splitter) isValue(t token) bool {
	if t.isScalar() {
		return !strings.HasPrefix(strings.TrimLeft(s.text[t.end():], blanks), ":")
	}
	return t.text == "[" || t.text == "{"
}

func (s *splitter) followFlow(c byte) {
	switch top := len(s.flows) - 1; {
	case c == '[' || c == '{':
		s.flows = append(s.flows, c)
	case top < 0:
	case c == ']' || c == '}':
		s.flows = s.flows[:top]
	case s.flows[top] == '[':
	case c == ',':
		s.flows[top] = '{'
	default:
		s.flows[top] = ':'
	}
}

// endsKey reports whether the colon at an offset ends a key. Between braces
// the first colon of an entry does, as in {network:inet}, unless it is a URL's.
func (s *splitter) endsKey(at int) bool {
	if len(s.flows) == 0 || s.flows[len(s.flows)-1] == '[' {
		return s.blankAt(at + 1)
	}
	afterQuotes := s.last.kind == doubleQuotedToken || s.last.kind == singleQuotedToken
	return s.flows[len(s.flows)-1] == '{' && (afterQuotes || !strings.HasPrefix(s.text[at:], ":/"))
}

func (s *splitter) endOfQuotes(at int) int {
	quote := s.text[at]
	for i := at + 1; i < len(s.text); i++ {
		switch c := s.text[i]; {
		case quote == '"' && c == '\\', quote == '\'' && strings.HasPrefix(s.text[i:], "''"):
			i++
		case c == quote:
			return i + 1
		}
	}
	return len(s.text)
}

func (s *splitter) endOfPlain(at int) int {
	inBlock := len(s.flows) == 0
	end := at + 1
	for i := end; i < len(s.text); {
		switch c := s.text[i]; {
		case s.blankAt(i):
			next := skip(s.text, i, blanks)
			if strings.HasPrefix(s.text[next:], "#") {
				return end
			}
			if n := strings.LastIndexByte(s.text[i:next], '\n'); n >= 0 {
				indent := next - (i + n + 1)
				if inBlock && indent <= s.parent || indent == 0 && s.markerAt(next) {
					return end
				}
			}
			i = next
		case c == ':' && s.endsKey(i), !inBlock && strings.IndexByte(flowMarks, c) >= 0:
			return end
		default:
			i++
			end = i
		}
	}
	return end
}

// endOfBlock returns the end of the last line of a block scalar's text.
func (s *splitter) endOfBlock(at int) int {
	least := s.parent + 1
	header := s.text[at:until(s.text, at, blanks)]
	digit := strings.IndexAny(header, "123456789")
	if digit >= 0 {
		least = max(s.parent, 0) + int(header[digit]-'0')
	}
	known := digit >= 0
	end := until(s.text, at, "\n")
	for start := end + 1; start < len(s.text); {
		body := skip(s.text, start, " ")
		lineEnd := until(s.text, body, "\n")
		if body < lineEnd {
			if body-start < least {
				break
			}
			if !known {
				least = body - start
				known = true
			}
			end = lineEnd
		}
		start = lineEnd + 1
	}
	return end
}

func (s *splitter) blankAt(i int) bool {
	return i >= len(s.text) || s.text[i] == ' ' || s.text[i] == '\t' || s.text[i] == '\n'
}

// markerAt reports whether the start or the end of a document is marked at an offset.
func (s *splitter) markerAt(i int) bool {
	return (strings.HasPrefix(s.text[i:], "---") || strings.HasPrefix(s.text[i:], "...")) && s.blankAt(i+3)
}

// skip returns the first offset, from i on, whose byte is none of chars.
func skip(text string, i int, chars string) int {
	return len(text) - len(strings.TrimLeft(text[i:], chars))
}

// until returns the first offset, from i on, whose byte is one of chars, or else the end of text.
func until(text string, i int, chars string) int {
	if n := strings.IndexAny(text[i:], chars); n >= 0 {
		return i + n
	}
	return len(text)
}
