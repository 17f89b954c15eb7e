package policy

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A word is one argument of a command.
type word struct {
	text    string // with its quoting removed
	pattern string // if it is a glob, how to write it for the shell
}

func (w word) isGlob() bool { return w.pattern != "" }

// mayExpandTo errs towards yes: it looks only at what stands before and after the wildcards.
func (w word) mayExpandTo(text string) bool {
	first := strings.IndexAny(w.text, "*?[")
	last := strings.LastIndexAny(w.text, "*?]")
	return strings.HasPrefix(text, w.text[:first]) && strings.HasSuffix(text, w.text[last+1:])
}

// spelling is the text of a word, and which of its bytes were not quoted.
type spelling struct {
	text []byte
	bare []byte // text, with each quoted byte replaced by 0
}

// spell removes the quoting from a word. It fails if the word contains an
// expansion. (Word.Lit will not do: it leaves the backslash in \ls.)
func spell(parts []syntax.WordPart) (spelling, error) {
	var s spelling
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			s.addBare(part.Value)
		case *syntax.SglQuoted:
			if part.Dollar {
				return s, errors.New("it has $'...' quoting")
			}
			s.addQuoted(part.Value)
		case *syntax.DblQuoted:
			if part.Dollar {
				return s, errors.New(`it has $"..." quoting`)
			}
			for _, inner := range part.Parts {
				lit, ok := inner.(*syntax.Lit)
				if !ok {
					return s, expansionError(inner)
				}
				s.addQuoted(doubleQuoteEscapes.Replace(lit.Value))
			}
		default:
			return s, expansionError(part)
		}
	}
	return s, nil
}

var doubleQuoteEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`", "\\\n", "")

func expansionError(part syntax.WordPart) error {
	switch part.(type) {
	case *syntax.ParamExp:
		return errors.New("it expands a variable")
	case *syntax.CmdSubst:
		return errors.New("it has a command substitution")
	case *syntax.ProcSubst:
		return errors.New("it has a process substitution")
	case *syntax.ArithmExp:
		return errors.New("it has arithmetic")
	}
	return errors.New("it has an extended glob")
}

func (s *spelling) addQuoted(text string) {
	text = strings.ReplaceAll(text, crStandIn, "\r")
	s.text = append(s.text, text...)
	s.bare = append(s.bare, make([]byte, len(text))...)
}

func (s *spelling) addBare(text string) {
	text = strings.ReplaceAll(text, crStandIn, "\r")
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
			s.addQuoted(text[i : i+1])
			continue
		}
		s.text = append(s.text, text[i])
		s.bare = append(s.bare, text[i])
	}
}

func (s spelling) isGlob() bool {
	bare := string(s.bare)
	_, class, opened := strings.Cut(bare, "[")
	return strings.ContainsAny(bare, "*?") || opened && strings.Contains(class, "]")
}

// hasBraces reports whether the word has {a,b} or {1..3}. HEAD@{1} and {} are plain text.
func (s spelling) hasBraces() bool {
	var isList []bool // for each open brace
	for i, c := range s.bare {
		top := len(isList) - 1
		switch {
		case c == '{':
			isList = append(isList, false)
		case top < 0:
		case c == ',' || c == '.' && s.bare[i-1] == '.':
			isList[top] = true
		case c == '}' && isList[top]:
			return true
		case c == '}':
			isList = isList[:top]
		}
	}
	return false
}

// plain is the characters that no shell treats specially.
const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-"

// pattern writes a glob with all quoted but what gives it its meaning.
func (s spelling) pattern() string {
	const meaningful = plain + "*?[]!^:"
	stays := func(i int) bool { return strings.IndexByte(meaningful, s.bare[i]) >= 0 }
	var b strings.Builder
	for start, end := 0, 0; start < len(s.text); start = end {
		for end < len(s.text) && stays(end) == stays(start) {
			end++
		}
		if stays(start) {
			b.Write(s.text[start:end])
		} else {
			b.WriteString(quote(string(s.text[start:end])))
		}
	}
	return b.String()
}

// Backslashes go outside the quotes too, because fish reads them inside.
var singleQuoteEscapes = strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`)

func quote(text string) string { return "'" + singleQuoteEscapes.Replace(text) + "'" }

// source writes the word so that a shell reads it back as it is.
func (w word) source() string {
	switch {
	case w.isGlob():
		return w.pattern
	case w.text != "" && strings.Trim(w.text, plain) == "":
		return w.text
	}
	return quote(w.text)
}
