package abi

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/shellhost/shellhost/abi/phrase"
)

// A decoder fills a request type from JSON as models write it: "5000", 5000.0
// and "true" count as their values, and null, "", [] and {} as absent.
type decoder[T any] struct {
	// fields maps each accepted name to the index of its field in T.
	fields func() map[string][]int
}

func newDecoder[T any](aliases map[string]string) decoder[T] {
	return decoder[T]{sync.OnceValue(func() map[string][]int {
		fields := map[string][]int{}
		for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				fields[name] = field.Index
			}
		}
		for alias, name := range aliases {
			fields[alias] = fields[name]
		}
		return fields
	})}
}

func (d decoder[T]) decode(data []byte, validate func(*T) *Refusal) (*T, *Refusal) {
	if len(data) > MaxRequest {
		return nil, Refuse(CodeLimit, "the request has %d bytes, past the limit of 8 MiB; send it in parts", len(data))
	}
	if !utf8.Valid(data) {
		return nil, invalid("the request is not valid UTF-8")
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, invalid("the request must be a JSON object, not %s", excerpt(string(data)))
		}
		return nil, invalid("the request must be a JSON object: %v", err)
	}

	request, fields := new(T), d.fields()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		raw := members[name]
		if absent(raw) {
			continue
		}
		index, ok := fields[name]
		if !ok {
			nearest, _ := phrase.Nearest(name, slices.Sorted(maps.Keys(fields)))
			return nil, invalid("unknown field %q; did you mean %q?", excerpt(name), nearest)
		}
		field := reflect.ValueOf(request).Elem().FieldByIndex(index)
		earlier := ""
		if field.Kind() == reflect.String {
			earlier = field.String()
		}
		if want := set(field, name, raw); want != "" {
			return nil, invalid("%s must be %s, not %s", name, want, excerpt(string(raw)))
		}
		if earlier != "" && earlier != field.String() {
			return nil, invalid("%s is given twice, under two names; give it once", name)
		}
	}
	if refusal := validate(request); refusal != nil {
		return nil, refusal
	}
	return request, nil
}

func absent(raw []byte) bool {
	switch raw[0] {
	case 'n':
		return true
	case '"':
		return len(raw) == 2
	case '[', '{':
		return len(bytes.TrimSpace(raw[1:len(raw)-1])) == 0
	}
	return false
}

// set stores raw in field. If it cannot, it returns what was wanted.
func set(field reflect.Value, name string, raw json.RawMessage) (want string) {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	text, isScalar := scalar(raw)
	switch field.Kind() {
	case reflect.String:
		// Signal 2 and an answer of 42 are meant as typed; a command of 42 is a mistake.
		if raw[0] != '"' && (!isScalar || name != "signal" && name != "stdin") {
			return "a string"
		}
		if field.Type() != reflect.TypeFor[string]() {
			text = strings.ToLower(text) // one of a fixed set of names
		}
		field.SetString(text)
	case reflect.Bool:
		text = strings.ToLower(strings.TrimSpace(text))
		if text != "true" && text != "false" {
			return "true or false"
		}
		field.SetBool(text == "true")
	case reflect.Int, reflect.Int64:
		n, ok := wholeNumber(text)
		if !ok || field.OverflowInt(n) {
			return "a whole number"
		}
		field.SetInt(n)
	case reflect.Slice:
		var words []word
		if json.Unmarshal(raw, &words) != nil {
			return "an array of strings"
		}
		for _, w := range words {
			field.Set(reflect.Append(field, reflect.ValueOf(string(w))))
		}
	default:
		var words map[string]word
		if json.Unmarshal(raw, &words) != nil {
			return "an object of strings"
		}
		field.Set(reflect.MakeMap(field.Type()))
		for key, w := range words {
			field.SetMapIndex(reflect.ValueOf(key), reflect.ValueOf(string(w)))
		}
	}
	return ""
}

// scalar returns the text of a JSON string, number or boolean.
func scalar(raw []byte) (text string, ok bool) {
	switch raw[0] {
	case '[', '{', 'n':
		return "", false
	case '"':
		if bytes.IndexByte(raw, '\\') < 0 {
			return string(raw[1 : len(raw)-1]), true
		}
		err := json.Unmarshal(raw, &text)
		return text, err == nil
	}
	return string(raw), true
}

// A word is an element of argv or a value of env, taken as it was written.
type word string

func (w *word) UnmarshalJSON(raw []byte) error {
	text, ok := scalar(raw)
	if !ok {
		return errors.New("not a string")
	}
	*w = word(text)
	return nil
}

// wholeNumber reads 5000, 5000.0 or 5e3. It saturates where a float64 stops
// being exact, since a huge timeout or offset just means "as far as possible".
func wholeNumber(text string) (int64, bool) {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsInf(f, 0) || f != math.Trunc(f) {
		return 0, false
	}
	return int64(max(-1<<53, min(f, 1<<53))), true
}

// excerpt shortens text that a refusal quotes.
func excerpt(text string) string { return phrase.Clip(text, 60) }
