package document

import (
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestColonsInAListBetweenBraces(t *testing.T) {
	for text, same := range map[string]string{
		"{a: [x, localhost:6379, y]}":   `{"a": ["x", "localhost:6379", "y"]}`,
		"{a: [npm run test:unit:fast]}": `{"a": ["npm run test:unit:fast"]}`,
		"{a: [10.0.0.5:080 ]}":          `{"a": ["10.0.0.5:080"]}`,
		"{a: [b: 1, {c: 2}]}":           `{"a": [{"b": 1}, {"c": 2}]}`,
		`{"a":["b",{"c":2}]}`:           `{"a": ["b", {"c": 2}]}`,
	} {
		got, err := Parse("got", []byte(text))
		check.Must(t, err)
		want, err := Parse("want", []byte(same))
		check.Must(t, err)
		check.Equal(t, text, got.JSON(), want.JSON())
	}
}
