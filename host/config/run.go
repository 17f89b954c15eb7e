package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/policy"
)

// A word is one item of a declared tool's run. It has no two literal parts in a row.
type word []part

// A part is literal text, or the placeholder of an argument.
type part struct {
	Text     string `json:"text,omitempty"`
	Argument string `json:"argument,omitempty"`
}

// literal returns the text of a word that has no argument.
func (w word) literal() (text string, ok bool) {
	if len(w) == 0 {
		return "", true
	}
	return w[0].Text, len(w) == 1 && w[0].Argument == ""
}

// ruleOf returns the narrowest rule that allows whatever a run can become.
func ruleOf(run []word) string {
	var words []string
	for _, w := range run {
		text, ok := w.literal()
		if !ok {
			break
		}
		words = append(words, text)
	}
	return policy.FormatRule(words, len(words) < len(run))
}

// run decodes the words of a command, whose arguments have this schema.
func (d decoder) run(v, schema *document.Value) ([]word, error) {
	if v.Kind == document.String && strings.ContainsFunc(strings.TrimSpace(v.Text), unicode.IsSpace) {
		return nil, errors.New("no shell reads this, so it is a list of words; write " + asList(v.Text))
	}
	var run []word
	for _, item := range v.List() {
		w, err := parseWord(item)
		switch {
		case err != nil:
		case len(run) == 0:
			w, err = program(item, w)
		default:
			err = checkPlaces(run, w, schema)
		}
		if err != nil {
			return nil, d.place(err, item, "run")
		}
		run = append(run, w)
	}
	return run, nil
}

// asList shows a line as the list that was meant, if it is plain enough to tell.
func asList(line string) string {
	if len(line) > 200 || strings.ContainsAny(line, "\"'\\|&;<>$*`") {
		return `them as in [grep, -r, "two words"], or give the line to a shell, as in [sh, -c, "make | tail"]`
	}
	words := strings.Fields(line)
	for i, w := range words {
		if w == "-" || w == "--" || strings.ContainsAny(w, "{}[],:#!%@?") {
			words[i] = `"` + w + `"`
		}
	}
	return "[" + strings.Join(words, ", ") + "]"
}

// wordToken matches a doubled brace, a placeholder, a stray brace, or other text.
var wordToken = lazyRegexp(`\{\{|\}\}|\{[^{}]+\}|[{}]|[^{}]+`)

func parseWord(item *document.Value) (w word, err error) {
	s, err := text(item)
	switch {
	case item.Kind == document.Map && len(item.Keys) == 1 && item.Items[0].Absent():
		return nil, fmt.Errorf(`YAML reads this word as a key; put it in quotes, as in "{%s}"`, item.Keys[0].Text)
	case err != nil:
		return nil, err
	case item.Kind == document.Null && !item.Tilde:
		return nil, errors.New(`YAML reads this word as nothing; remove it, or put it in quotes, as in "null" or ""`)
	case !item.Quoted && (item.Folded || strings.HasPrefix(s, "-") && strings.Contains(s, " ")):
		return nil, fmt.Errorf("%q reads as one word; make each word an item of its own, or put it in quotes", s)
	case !item.Quoted && (strings.HasPrefix(s, "“") || strings.HasPrefix(s, "‘")):
		return nil, fmt.Errorf("%s has curly quotes; use straight ones", s)
	case strings.Contains(s, "\x00"):
		return nil, errors.New("no word of a command can contain a NUL; remove it")
	}
	w = word{}
	for _, token := range wordToken().FindAllString(s, -1) {
		switch {
		case token == "{" || token == "}":
			return nil, fmt.Errorf("%q has a %s that marks no argument; write {{ and }} for the braces themselves", phrase.Clip(s, 60), token)
		case token == "{{" || token == "}}":
			token = token[:1]
		case token[0] == '{':
			w = append(w, part{Argument: token[1 : len(token)-1]})
			continue
		}
		if len(w) == 0 || w[len(w)-1].Argument != "" {
			w = append(w, part{})
		}
		w[len(w)-1].Text += token
	}
	return w, nil
}

var assignment = lazyRegexp(`^\w+=`)

// program checks the first word, and expands the home folder in it as in any path of the file.
func program(item *document.Value, w word) (word, error) {
	name, ok := w.literal()
	space := strings.IndexFunc(name, unicode.IsSpace)
	switch {
	case !ok:
		return nil, errors.New("the first word must be literal, or the caller would choose the program; name it, or declare a tool for each")
	case name == "":
		return nil, errors.New("the first word is empty; name the program")
	case assignment().MatchString(name):
		return nil, fmt.Errorf("no shell reads %q; to set a variable, begin with env, as in [env, CI=1, make]", name)
	case space >= 0 && (!item.Quoted || !strings.Contains(name[:space], "/")):
		return nil, fmt.Errorf("%q reads as the name of one program; write %s", phrase.Clip(name, 60), asList(name))
	}
	name, err := expandHome(name)
	return word{{Text: name}}, err
}

// checkPlaces checks the arguments of a word that follows others.
func checkPlaces(before []word, w word, schema *document.Value) error {
	properties := schema.Get("properties")
	previous, isLiteral := before[len(before)-1].literal()
	wantsValue := isLiteral && strings.HasPrefix(previous, "-") && previous != "-" && previous != "--" && !strings.Contains(previous, "=")
	for _, p := range w {
		switch name, property := p.Argument, properties.Get(p.Argument); {
		case name == "":
		case property == nil:
			return fmt.Errorf("{%s} names no argument; %s, or write {{ and }} for the braces themselves", phrase.Clip(name, 60), suggestArgument(name, properties))
		case len(w) > 1 && slices.Contains(typesOf(property), "array"):
			return fmt.Errorf(`%s is a list, which becomes several words, so it must be a whole one: "{%[1]s}"`, name)
		case len(w) == 1 && wantsValue && isOptional(name, schema):
			return fmt.Errorf(`%s is optional, and without it %s would take the next word; join the two, as in "%s{%[1]s}", `+
				`put "--" between them if %[2]s takes no value, or make %[1]s required or give it a default`, name, previous, joined(previous))
		case isScript(before) && !isBounded(property):
			return fmt.Errorf(`a shell would read the value of %s; pass it after the script, as in [sh, -c, 'echo "$1"', sh, "{%[1]s}"]`, name)
		}
	}
	return nil
}

// joined returns an option as it is written before its value, when the two are one word.
func joined(option string) string {
	if len(option) > len("-o") {
		return option + "="
	}
	return option
}

func suggestArgument(name string, properties *document.Value) string {
	var known []string
	for _, key := range properties.Keys {
		known = append(known, key.Text)
	}
	if nearest, near := phrase.Nearest(name, known); near {
		return fmt.Sprintf("change it to %s", nearest)
	}
	return "declare it under arguments"
}

func isOptional(name string, schema *document.Value) bool {
	return isEmpty(schema.Get("properties").Get(name).Get("default")) &&
		!slices.ContainsFunc(schema.Get("required").List(), func(v *document.Value) bool { return v.Text == name })
}

var (
	shellName    = lazyRegexp(`^(a|ba|da|k|mk|z|fi|t?c)?sh$`)
	scriptOption = lazyRegexp(`^-[a-zA-Z]*c[a-zA-Z]*$`)
)

// isScript reports whether the next word is the script of a command such as sh -c. It guards against
// a slip, and cannot know every program that evaluates a word.
func isScript(before []word) bool {
	inShell := false
	hasScript := false
	for _, w := range before {
		switch text, _ := w.literal(); {
		case shellName().MatchString(filepath.Base(text)):
			inShell = !hasScript
			hasScript = false
		case inShell && scriptOption().MatchString(text):
			hasScript = true
		case hasScript && !strings.HasPrefix(text, "-"):
			inShell = false
			hasScript = false
		}
	}
	return hasScript
}

// isBounded reports whether the author of a schema has said what text its values can have.
func isBounded(property *document.Value) bool {
	types := typesOf(property)
	return cmp.Or(property.Get("enum"), property.Get("const"), property.Get("pattern")) != nil ||
		len(types) > 0 && !slices.ContainsFunc(types, func(t string) bool { return t == "string" || t == "array" || t == "object" })
}
