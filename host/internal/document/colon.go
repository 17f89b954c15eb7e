package document

import (
	"strings"

	"github.com/goccy/go-yaml/token"
)

// joinAtColons mends a fault of the scanner's. Between braces it takes every colon for the
// end of a key, also in a list, and so reads {network: [localhost:6379]} as a list of one map.
func joinAtColons(tokens token.Tokens) (joined token.Tokens) {
	var open []token.Type
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			open = append(open, t.Type)
		case token.SequenceEndType, token.MappingEndType:
			open = open[:max(0, len(open)-1)]
		}
		inList := len(open) > 0 && open[len(open)-1] == token.SequenceStartType
		for ; inList && i+2 < len(tokens) && splitAtColon(t, tokens[i+1], tokens[i+2]); i += 2 {
			rest := tokens[i+2]
			t = token.String(t.Value+":"+rest.Value, t.Origin+":"+rest.Origin, t.Position)
		}
		joined.Add(t)
	}
	return joined
}

// splitAtColon reports whether three tokens are one plain scalar: a colon ends a key only before a blank.
func splitAtColon(first, colon, rest *token.Token) bool {
	plain := func(t *token.Token) bool { return t.Indicator == token.NotIndicator && t.Type != token.InvalidType }
	return colon.Type == token.MappingValueType && plain(first) && plain(rest) &&
		strings.HasSuffix(first.Origin, first.Value) && strings.HasPrefix(rest.Origin, rest.Value)
}
