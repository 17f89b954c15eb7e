package tools

import (
	"encoding/json"
	"iter"
	"regexp"
	"strings"
	"unicode"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/lazy"
)

var (
	npmSection  = lazy.Regexp(`^\[[^\]]*\]\s*$`)
	npmVariable = lazy.Regexp(`\\*\$\{([^${}?]+)\??\}`)
)

// npmEntries yields the keys and values of an .npmrc as npm reads them, before it
// expands variables. Those in a section are not settings.
func npmEntries(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if npmSection().MatchString(line) {
				return
			}
			key, value, hasValue := strings.Cut(line, "=")
			if !hasValue {
				value = "true"
			}
			key = npmText(key)
			if key != "" && !yield(key, npmTrim(npmText(value))) {
				return
			}
		}
	}
}

// npmTrim also takes off a byte order mark, which to JavaScript is a space.
func npmTrim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

// npmText returns a key or a value without its quotes, or else without its comment and escapes.
func npmText(s string) string {
	s = npmTrim(s)
	if len(s) > 1 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		if s[0] == '\'' {
			s = s[1 : len(s)-1]
		}
		_ = json.Unmarshal([]byte(s), &s) // What is not JSON stays as it is.
		return s
	}
	var text []byte
	for i := 0; i < len(s) && s[i] != ';' && s[i] != '#'; i++ {
		if s[i] == '\\' && i+1 < len(s) && strings.ContainsRune(`\;#`, rune(s[i+1])) {
			i++
		}
		text = append(text, s[i])
	}
	return npmTrim(string(text))
}

// npmLine returns the line that npm reads as a key and a value. The key must need no quotes.
func npmLine(key, value string) string {
	if strings.ContainsAny(value, "\"';#\\\n\r") {
		value = quote(value)
	}
	return key + "=" + value + "\n"
}

// npmExpand replaces each ${NAME} that env has, and leaves the others for npm. If
// until is not nil, it stops once that matches the text so far.
func npmExpand(s string, env []string, until *regexp.Regexp) string {
	done, from := "", 0
	for _, at := range npmVariable().FindAllStringSubmatchIndex(s, -1) {
		before := done + s[from:at[0]]
		value := environ.Get(env, s[at[2]:at[3]])
		if value != "" && s[at[0]] != '\\' && (until == nil || !until.MatchString(before)) {
			done = before + value
			from = at[1]
		}
	}
	return done + s[from:]
}

// cutYarnWord returns the first word of a line of a .yarnrc, without its quotes.
func cutYarnWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if quoted := json.NewDecoder(strings.NewReader(line)); strings.HasPrefix(line, `"`) && quoted.Decode(&word) == nil {
		return word, line[quoted.InputOffset():]
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return line[:end], line[end:]
	}
	return line, ""
}

// quote returns a string as JSON and YAML write it.
func quote(s string) string {
	quoted, _ := json.Marshal(s) // A string always encodes.
	return string(quoted)
}
