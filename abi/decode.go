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

// A decoder fills a request type from JSON as models write it: "5000", 5000.0, "true"
// and "[\"ls\"]" count as their values, and null, "", [] and {} as absent.
type decoder[T any] struct {
	spellings func() spellings
}

func newDecoder[T any](aliases ...map[string]string) decoder[T] {
	return decoder[T]{sync.OnceValue(func() spellings { return spellingsOf(reflect.TypeFor[T](), aliases) })}
}

func (d decoder[T]) decode(data []byte, validate func(*T) *Refusal) (*T, *Refusal) {
	members, refusal := membersOf(data)
	if refusal != nil {
		return nil, refusal
	}
	request := new(T)
	spellings := d.spellings()
	names := slices.Sorted(maps.Keys(members))
	given := names[:0] // The names that have set a field so far.
	for _, name := range names {
		raw := members[name]
		if absent(raw) {
			continue
		}
		known, ok := spellings[name]
		if !ok {
			return nil, spellings.unknown(name)
		}
		field := reflect.ValueOf(request).Elem().FieldByIndex(known.index)
		if raw, refusal = meaning(name, field.Type(), raw); refusal != nil {
			return nil, refusal
		} else if absent(raw) {
			continue
		}
		earlier := slices.IndexFunc(given, func(other string) bool { return spellings[other].name == known.name })
		value := field
		if earlier >= 0 {
			value = reflect.New(field.Type()).Elem()
		}
		if needs, ok := value.Addr().Interface().(**Needs); ok {
			if *needs, refusal = parseNeeds(raw); refusal != nil {
				return nil, refusal
			}
		} else if want := set(value, known.name, raw); want != "" {
			return nil, invalid("%s must be %s, not %s", name, want, excerpt(string(raw)))
		}
		if earlier >= 0 && !reflect.DeepEqual(value.Interface(), field.Interface()) {
			return nil, invalid("%s and %s both set %s, and disagree; give only one of them", given[earlier], name, known.name)
		}
		given = append(given, name)
	}
	if refusal := validate(request); refusal != nil {
		return nil, refusal
	}
	return request, nil
}

func membersOf(data []byte) (members map[string]json.RawMessage, _ *Refusal) {
	if len(data) > MaxRequest {
		return nil, Refuse(CodeLimit, "the request has %d bytes, past the limit of 8 MiB; send it in parts", len(data))
	}
	if !utf8.Valid(data) {
		return nil, invalid("the request is not valid UTF-8")
	}
	if err := json.Unmarshal(unwrap(data), &members); err != nil {
		if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, invalid("the request must be a JSON object, not %s", excerpt(string(data)))
		}
		return nil, invalid("the request must be a JSON object: %v", err)
	}
	return members, nil
}

// meaning returns the JSON that a member stands for in a field of type t.
func meaning(name string, t reflect.Type, raw []byte) ([]byte, *Refusal) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == reflect.TypeFor[looseList]():
		return asList(unwrap(raw)), nil
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map || t.Kind() == reflect.Struct:
		return unwrap(raw), nil
	case name != inBackground:
		return raw, nil
	}
	var on bool
	if want := set(reflect.ValueOf(&on).Elem(), name, raw); want != "" {
		return nil, invalid("%s must be %s, not %s", name, want, excerpt(string(raw)))
	} else if on {
		return []byte("0"), nil
	}
	return []byte("null"), nil
}

// unwrap returns the array or object whose JSON text a string contains, or else raw.
func unwrap(raw []byte) []byte {
	if !bytes.HasPrefix(raw, []byte(`"`)) {
		return raw
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return raw
	}
	if inner := []byte(strings.TrimSpace(text)); json.Valid(inner) && (inner[0] == '[' || inner[0] == '{') {
		return inner
	}
	return raw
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
