package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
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
	if strings.Contains(text, "\t") {
		text = regexp.MustCompile(`(?m)^ *\t[ \t]*$`).ReplaceAllString(text, "")
	}
	tokens, err := tokenize(file, text)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(joinAtColons(tokens), 0)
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
			return nil, &Error{file, doc.Body.GetToken().Position.Line, secondDocument}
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
	{`^[^"'#]*\brun:\s*\[(\s*("[^"]*"|'[^']*'|[^"',{}[\]]*)\s*,)*\s*([^\s"',{}[\]][^"',{}[\]]*\{|\{\w+\}[^\s,\]])`,
		`inside brackets YAML reads a brace as a map; put that word in quotes, as in "-k={name}"`},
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
	at := bad.GetToken().Position.Line
	lines := strings.Split(text, "\n")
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
