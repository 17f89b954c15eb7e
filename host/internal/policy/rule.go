package policy

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/shellhost/shellhost/host/internal/lazy"
)

// A rule is one entry of allow, ask or deny.
type rule struct {
	text  string
	words []string
	rest  bool // it ends in *
}

// CheckRule reports what is wrong with an allow, ask or deny rule.
func CheckRule(text string) error {
	_, err := parseRules([]string{text})
	return err
}

func parseRules(texts []string) ([]rule, error) {
	rules := make([]rule, len(texts))
	for i, text := range texts {
		var err error
		if rules[i], err = parseRule(text); err != nil {
			return nil, fmt.Errorf("bad rule %q: %w", text, err)
		}
	}
	return rules, nil
}

// parseRule splits a rule into words as a shell would, so that both quote alike.
func parseRule(text string) (rule, error) {
	const form = "a rule is the plain or quoted words of one command, such as git log *"
	r := rule{text: strings.TrimSpace(text)}
	if hasBareNewline(r.text) {
		return rule{}, errors.New("it has several lines; " + form)
	}
	for arg, err := range syntax.NewParser().WordsSeq(shallowReader{strings.NewReader(text)}) {
		var s spelling
		if err == nil {
			s, err = spell(arg.Parts)
		}
		switch bare := string(s.bare); {
		case err != nil:
			return rule{}, fmt.Errorf("%w; %s", err, form)
		case r.rest || bare != "*" && strings.Contains(bare, "*"):
			return rule{}, errors.New("* may stand only alone and last, as in git log *; put it in '...' to mean the character itself")
		case strings.ContainsFunc(bare, unicode.IsSpace):
			return rule{}, errors.New("it has a no-break space, as copied from a web page; type a plain space instead")
		case len(r.words) == 0 && strings.HasPrefix(bare, "~"):
			return rule{}, errors.New("~ is not expanded in a rule; write the program's path in full")
		case bare == "*":
			r.rest = true
		default:
			r.words = append(r.words, string(s.text))
		}
	}
	if len(r.words) == 0 && !r.rest {
		return rule{}, errors.New("it is empty; " + form)
	}
	return r, nil
}

// quoted matches what a backslash or a pair of quotes makes literal. Only '...' may span lines.
var quoted = lazy.Regexp(`\\.|"(?:[^"\\\n]|\\.)*"|'[^']*'`)

// hasBareNewline reports whether text has a line end outside '...'. Inside, it is part of a word, such as a script.
func hasBareNewline(text string) bool {
	return strings.Contains(text, "\n") && strings.Contains(quoted().ReplaceAllString(text, ""), "\n")
}

// FormatRule returns the rule that matches exactly these words, or with rest, also any further ones.
func FormatRule(words []string, rest bool) string {
	sources := make([]string, len(words))
	for i, text := range words {
		// The parser would drop a CR before a newline.
		sources[i] = strings.ReplaceAll(word{text: text}.source(), "\r\n", "\r''\n")
	}
	if rest {
		sources = append(sources, "*")
	}
	return strings.Join(sources, " ")
}

// matches reports whether r, as an allow rule, covers a command.
func (r rule) matches(words []word) bool {
	if len(words) < len(r.words) || len(words) > len(r.words) && !r.rest || words[0].isGlob() {
		return false
	}
	for i, want := range r.words {
		if words[i].isGlob() || words[i].text != want {
			return false
		}
	}
	return true
}

// begins reports whether r, as a deny rule, covers a command.
func (r rule) begins(words []word) bool {
	for i, want := range r.words {
		switch {
		case i >= len(words):
			return false
		case i == 0:
			if filepath.Base(words[0].text) != filepath.Base(want) {
				return false
			}
		case words[i].isGlob():
			// Its further matches could supply the rule's further words.
			return words[i].mayExpandTo(want)
		case words[i].text != want:
			return false
		}
	}
	return true
}
