package document

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	mendStar       = `YAML reads a leading * as an alias; put it in quotes, as in "*"`
	mendTag        = "YAML reads a leading ! as a tag; put the text in quotes"
	mendSpace      = "this line has a no-break space, as copied from a web page; type a plain space instead"
	mendSlashes    = "comments begin with #, not //"
	mendEncoding   = "this is not UTF-8 text; save the file as UTF-8"
	secondDocument = "a second document begins here; remove the --- above it"
)

// mends explain the mistakes that the parser words badly, each known by a pattern of its line.
var mends = []struct{ line, mend string }{
	{`^ *\t\s*[^\s#]`, "YAML does not allow tabs; indent with spaces"},
	{`^( *|[^"'#]*[:-])\x{a0}`, mendSpace},
	{`^[^"'#]*([\[,]|[:-]\s)\s*\*\s*($|[\],}#])`, mendStar},
	{`^\s*//`, mendSlashes},
	{`^[^"'#]*\brun:\s*\[(\s*("[^"]*"|'[^']*'|[^"',{}[\]]*)\s*,)*\s*([^\s"',{}[\]][^"',{}[\]]*\{|\{\w+\}[^\s,\]])`,
		`inside brackets YAML reads a brace as a map; put that word in quotes, as in "-k={name}"`},
	{"^```", "this is Markdown's code fence; remove it, and the closing one"},
}

// syntaxError gives an error of load's its line and its mend.
func syntaxError(file, text string, err error) error {
	bad, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: %w", file, err)
	}
	switch {
	case bad.Stage == yaml.ReaderStage: // NUL is the only character left that it refuses.
		return &Error{file, 1 + strings.Count(text[:until(text, 0, "\x00")], "\n"), mendEncoding}
	case bad.Message == tooDeep || bad.Message == secondDocument:
		return &Error{file, bad.Mark.Line, bad.Message}
	case strings.HasPrefix(bad.Message, "unknown anchor"):
		return &Error{file, bad.Mark.Line, mendStar}
	}
	at := lineOf(text, bad)
	var patterns []*regexp.Regexp
	for _, m := range mends {
		patterns = append(patterns, regexp.MustCompile(m.line))
	}
	// The parser may notice a mistake a line early or some lines late.
	number := 0
	for line := range strings.Lines(text) {
		number++
		for i, pattern := range patterns {
			if pattern.MatchString(strings.TrimSuffix(line, "\n")) {
				return &Error{file, number, mends[i].mend}
			}
		}
		if number > at {
			break
		}
	}
	return &Error{file, min(at, number), bad.Message + "; check the indentation, the brackets and quotes, and that a space follows each colon"}
}

// lineOf returns the line to look at. For what is never finished, that is where it began.
func lineOf(text string, bad *yaml.LoadError) int {
	switch bad.Message {
	case "could not find expected ':'", "found unexpected end of stream", "found unexpected document indicator":
		return bad.ContextMark.Line
	case "mapping values are not allowed in this context":
		// With no space after its colon, a key is text, which runs on to the next key.
		for t := range tokens(text) {
			lastLine := t.line + strings.Count(t.text, "\n")
			if t.kind == plainToken && lastLine == bad.Mark.Line && strings.Contains(t.text, ":") {
				return t.line
			}
		}
	}
	return bad.Mark.Line
}
