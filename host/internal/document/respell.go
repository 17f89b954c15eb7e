package document

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A fold describes a plain scalar that spans lines.
type fold struct {
	firstLine   string
	dashFollows bool // Its second line begins with one.
}

// respellAll returns text as the library can read it, with the same meaning and on the same lines. Files may have
// what YAML 1.2 and JSON allow, and a few loose forms such as {network:inet}, and the library has no option for these.
// It also returns the folds by the line on which they begin, since the library's nodes do not tell.
func respellAll(file, text string) (string, map[int]fold, error) {
	var b strings.Builder
	folded := map[int]fold{}
	var count, end int
	for t := range tokens(text) {
		count++
		switch {
		case count > maxTokens:
			return "", nil, &Error{file, t.line, tooMany}
		case t.kind == tagToken && !strings.HasPrefix(t.text, "!!"): // The library would drop the ! of "! grep x".
			return "", nil, &Error{file, t.line, mendTag}
		case t.kind == plainToken && strings.Contains(t.text, "\n"):
			first, rest, _ := strings.Cut(t.text, "\n")
			folded[t.line] = fold{strings.TrimRight(first, blanks), strings.HasPrefix(strings.TrimLeft(rest, " "), "-")}
		}
		b.WriteString(text[end:t.offset])
		if t.lacksBlank {
			b.WriteByte(' ')
		}
		b.WriteString(respell(t))
		end = t.end()
	}
	b.WriteString(text[end:])
	return b.String(), folded, nil
}

func respell(t token) string {
	switch t.kind {
	case directiveToken: // The library refuses version 1.2, and neither directive changes a value.
		if name := t.text[:until(t.text, 0, blanks)]; name == "%YAML" || name == "%TAG" {
			return ""
		}
	case anchorToken, aliasToken: // It takes only ASCII names.
		return t.text[:1] + hex.EncodeToString([]byte(t.text[1:]))
	case plainToken:
		return spellPlain(t.text)
	case commentToken:
		return "#"
	case tagToken: // No other tag changes a value.
		if t.text != "!!str" {
			return ""
		}
	case doubleQuotedToken:
		return spellOut(joinSurrogates(t.text), `\u`)
	}
	return spellOut(t.text, string(escape))
}

// escape, a noncharacter, stands for \u in the scalars that have no escapes of their own.
const escape = '\ufdd0'

// needsSpelling reports whether the library would refuse or drop r, or take it for a line's end.
func needsSpelling(r rune) bool {
	switch r {
	case 0, '\t', '\n': // NUL means that the file is not text.
		return false
	case '\u0085', '\u2028', '\u2029', '\ufeff', '\ufffe', '\uffff', escape:
		return true
	}
	return r < ' '
}

// spellOut writes each character that needs it as prefix and four hexadecimal digits.
func spellOut(text, prefix string) string {
	if !strings.ContainsFunc(text, needsSpelling) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if needsSpelling(r) {
			fmt.Fprintf(&b, "%s%04x", prefix, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// spellPlain also spells out what the library would take for punctuation, as in [cut, -d:, -].
func spellPlain(text string) string {
	text = spellOut(text, string(escape))
	if text == "-" || strings.IndexByte("?,]}", text[0]) >= 0 {
		text = fmt.Sprintf("%c%04x%s", escape, text[0], text[1:])
	}
	if strings.HasSuffix(text, ":") || strings.Contains(text, ": ") {
		firstLine := until(text, 0, "\n") // On a later line, a colon means that a comma is missing.
		text = strings.ReplaceAll(text[:firstLine], ":", string(escape)+"003a") + text[firstLine:]
	}
	return text
}

// restore undoes spellOut, for a scalar that was not in double quotes.
func restore(text string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, string(escape))
		if !found || len(after) < 4 {
			return b.String() + text
		}
		code, _ := strconv.ParseUint(after[:4], 16, 16) // spellOut wrote the digits.
		b.WriteString(before)
		b.WriteRune(rune(code))
		text = after[4:]
	}
}

// An escaped backslash is matched too, so that it begins no escape.
var surrogates = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\\\|(\\u[dD][89abAB][[:xdigit:]]{2})?\\u[dD][c-fC-F][[:xdigit:]]{2}`)
})

// joinSurrogates writes out the characters that JSON escapes as a surrogate pair.
func joinSurrogates(quoted string) string {
	if !strings.Contains(quoted, `\ud`) && !strings.Contains(quoted, `\uD`) {
		return quoted
	}
	return surrogates().ReplaceAllStringFunc(quoted, func(match string) string {
		var char string
		if match == `\\` || json.Unmarshal([]byte(`"`+match+`"`), &char) != nil {
			return match
		}
		return char
	})
}
