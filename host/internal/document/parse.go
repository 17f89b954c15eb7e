package document

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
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
	text, err := decode(data)
	switch {
	case err != nil:
		return nil, &Error{file, 1 + strings.Count(text, "\n"), mendEncoding}
	case len(text) > MaxSize:
		return nil, &Error{file, 1, tooLarge}
	}
	text = clearBlankLines(text)
	respelled, folded, err := respellAll(file, text)
	if err != nil {
		return nil, err
	}
	root, err := load(respelled)
	if err != nil {
		return nil, syntaxError(file, text, err)
	}
	b := builder{file: file, anchors: map[*yaml.Node]*Value{}, folded: folded}
	v := b.value(root)
	return v, b.err
}

// decode returns a file's text with lines that end in \n, or as much as precedes an error.
// Some tools write a byte-order mark twice, so the last transformer drops a second one.
func decode(data []byte) (string, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator, unicode.BOMOverride(transform.Nop)), data)
	return lineEnds.Replace(string(text)), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// clearBlankLines empties the blank lines that have a tab. Editors leave
// them behind, and in a block scalar YAML would take the tab for indentation.
func clearBlankLines(text string) string {
	if !strings.Contains(text, "\t") {
		return text
	}
	return blankLineWithTab().ReplaceAllString(text, "")
}

var blankLineWithTab = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^ *\t[ \t]*$`) })

// load returns the tree of the one document that is not empty, or nil.
func load(text string) (*yaml.Node, error) {
	limits := loaderlimits.New(loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		if depth > maxDepth {
			return errors.New(tooDeep)
		}
		return nil
	}))
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(limits))
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	for {
		var doc yaml.Node
		if err := loader.Load(&doc); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, err
		}
		switch body := doc.Content[0]; {
		case body.Tag == "!!null" && body.Value == "":
		case root != nil:
			return nil, &yaml.LoadError{Mark: yaml.Mark{Line: body.Line}, Message: secondDocument}
		default:
			root = body
		}
	}
}
