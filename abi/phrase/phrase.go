// Package phrase helps to word errors and refusals: it shortens the text that
// they quote, and finds the name that a mistyped one stands for.
package phrase

import (
	"strings"
	"unicode/utf8"
)

// Clip returns text as valid UTF-8. If it has more than n bytes, it is cut
// between two characters and ends in "...", which counts towards n.
func Clip(text string, n int) string {
	mark := ""
	if len(text) > n {
		mark = "..."
		for n = max(0, n-len(mark)); n > 0 && !utf8.RuneStart(text[n]); {
			n--
		}
		text = text[:n]
	}
	return strings.ToValidUTF8(text, "\uFFFD") + mark
}

// Nearest returns the first of the known names that is most like name, ignoring
// case, dashes and underscores. near reports whether the two are so alike that
// name is probably a slip for it.
func Nearest(name string, known []string) (nearest string, near bool) {
	least := 1.0
	for i, candidate := range known {
		if d := Distance(name, candidate); i == 0 || d < least {
			nearest, least = candidate, d
		}
	}
	return nearest, least <= 1.0/3
}

var separators = strings.NewReplacer("_", "", "-", "")

// Distance is the share of the letters of two names that must be dropped to make them equal, ignoring
// case, dashes and underscores. Unlike Levenshtein's distance, it does not favour short names.
func Distance(a, b string) float64 {
	const longest = 64 // This bounds the work; no known name is longer.
	a = separators.Replace(strings.ToLower(Clip(a, longest)))
	b = separators.Replace(strings.ToLower(Clip(b, longest)))
	// common[j] is the longest subsequence shared by b[:j] and the part of a seen so far.
	common := make([]int, len(b)+1)
	for i := range len(a) {
		diagonal := 0
		for j := range len(b) {
			next := max(common[j], common[j+1])
			if a[i] == b[j] {
				next = diagonal + 1
			}
			diagonal, common[j+1] = common[j+1], next
		}
	}
	total := len(a) + len(b)
	return float64(total-2*common[len(b)]) / float64(max(total, 1))
}
