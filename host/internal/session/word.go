package session

import (
	"strconv"
	"strings"
)

// quote returns a word that every shell takes for text, whatever its bytes.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func isName(text string) bool {
	for i, c := range []byte(text) {
		if letter := c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'; !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return text != ""
}

// A scanner takes the quotes off words as shells print them, and expands nothing.
// mvdan.cc/sh cannot do this: it refuses invalid UTF-8, and drops a CR before a newline.
type scanner struct {
	text   string // what is left
	budget int    // how many more variables and elements it may read
	err    error
}

func (s *scanner) fail(err error) {
	s.text = ""
	if s.err == nil {
		s.err = err
	}
}

func (s *scanner) spend() {
	s.budget--
	if s.budget < 0 {
		s.fail(errTooLarge)
	}
}

func (s *scanner) skip(prefix string) (found bool) {
	s.text, found = strings.CutPrefix(s.text, prefix)
	return found
}

func (s *scanner) expect(prefix string) {
	if !s.skip(prefix) {
		s.fail(errDamaged)
	}
}

// until takes the text before the first of some characters, which must come.
func (s *scanner) until(stops string) string {
	for i := range len(s.text) {
		if strings.IndexByte(stops, s.text[i]) >= 0 {
			return s.take(i)
		}
	}
	s.fail(errDamaged)
	return ""
}

func (s *scanner) take(n int) (taken string) {
	n = min(n, len(s.text))
	taken = s.text[:n]
	s.text = s.text[n:]
	return taken
}

// word takes a word that ends at one of some characters, outside quotes.
func (s *scanner) word(stops string) string {
	var out strings.Builder
	for s.err == nil {
		switch {
		case s.text == "":
			s.fail(errDamaged)
		case strings.IndexByte(stops, s.text[0]) >= 0:
			return out.String()
		case s.skip("'"):
			out.WriteString(s.until("'"))
			s.expect("'")
		case s.skip(`"`):
			s.quoted(&out, `"`, s.plainEscape)
		case s.skip("$'"):
			s.quoted(&out, "'", s.ansiEscape)
		case s.skip(`\`):
			out.WriteString(s.take(1))
		default:
			out.WriteString(s.take(1))
		}
	}
	return ""
}

func (s *scanner) quoted(out *strings.Builder, end string, escape func() string) {
	for stops := end + `\`; s.err == nil; {
		out.WriteString(s.until(stops))
		if !s.skip(`\`) {
			s.expect(end)
			return
		}
		out.WriteString(escape())
	}
}

// plainEscape reads what follows a backslash in double quotes. Bash 3.2 puts one before a newline, and means a newline.
func (s *scanner) plainEscape() string {
	c := s.take(1)
	if !strings.Contains("\"$`\\\n", c) {
		return `\` + c
	}
	return c
}

// ansiEscape reads what follows a backslash in $'...'.
func (s *scanner) ansiEscape() string {
	const letters, meanings = `abEefnrtv\'"`, "\a\b\x1b\x1b\f\n\r\t\v\\'\""
	c := s.take(1)
	if i := strings.Index(letters, c); i >= 0 {
		return meanings[i : i+1]
	}
	code, err := strconv.ParseUint(c+s.take(2), 8, 8)
	if err != nil || code == 0 {
		s.fail(errDamaged)
	}
	return string([]byte{byte(code)})
}

// array takes ([key]=value ...), around which bash before 4.4 puts single quotes.
func (s *scanner) array(associative bool) (elements []element) {
	if strings.HasPrefix(s.text, "'") {
		quoted := s.word("\n")
		rest := s.text
		s.text = quoted
		defer func() {
			if s.err == nil {
				s.text = rest
			}
		}()
	}
	s.expect("(")
	for s.skip("[") {
		var e element
		e.key = s.word("]")
		s.expect("]=")
		e.value = s.word(" )")
		s.skip(" ")
		s.spend()
		// Bash would evaluate any other index as arithmetic.
		if _, err := strconv.ParseUint(e.key, 10, 63); err != nil && !associative {
			s.fail(errDamaged)
		}
		elements = append(elements, e)
	}
	s.expect(")")
	return elements
}
