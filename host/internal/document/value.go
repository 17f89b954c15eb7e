// Package document reads, writes and edits the YAML of configuration and scenario files.
// An edit touches only the lines that change, so the author's layout and comments stay.
package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/shellhost/shellhost/abi/phrase"
)

// Kind is the JSON type of a Value.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// Value is a JSON value that remembers the order of its keys, and where in a file it stood.
type Value struct {
	Kind Kind
	// Text is a scalar as it was typed, without quotes.
	Text string
	// Items are a list's elements or a map's values, and Keys the map's keys.
	Items, Keys []*Value
	// Line counts from 1. It is zero for a value that is in no file.
	Line int
	// How a scalar was typed: in quotes or as a block, plain but over several lines, or as the null ~.
	Quoted, Folded, Tilde bool

	start  position // with its anchor or tag
	block  bool     // a list or map with an entry to a line
	plain  string   // a number or boolean as JSON writes it
	extent extent   // as Parse found it
}

// A position is a place in a file. Both numbers count from 1.
type position struct{ line, column int }

func (p position) compare(q position) int { return cmp.Or(p.line-q.line, p.column-q.column) }

// TextSize returns how many bytes of keys and scalars Parse found in v, with its aliases written out.
func (v *Value) TextSize() int { return v.extent.text }

// NewString returns a string.
func NewString(s string) *Value { return &Value{Kind: String, Text: s} }

// NewInt returns a number.
func NewInt(n int) *Value { return newPlain(Number, strconv.Itoa(n)) }

// NewBool returns a boolean.
func NewBool(b bool) *Value { return newPlain(Bool, strconv.FormatBool(b)) }

// NewList returns a list.
func NewList(items ...*Value) *Value { return &Value{Kind: List, Items: items} }

// NewMap returns an empty map.
func NewMap() *Value { return &Value{Kind: Map} }

func newPlain(kind Kind, text string) *Value { return &Value{Kind: kind, Text: text, plain: text} }

func (v *Value) index(key string) int {
	if v == nil {
		return -1
	}
	return slices.IndexFunc(v.Keys, func(k *Value) bool { return k.Text == key })
}

// Absent reports whether v is nil or null.
func (v *Value) Absent() bool { return v == nil || v.Kind == Null }

// List returns the items of a list. A lone value counts as a list of one, and nil as an empty one.
func (v *Value) List() []*Value {
	switch {
	case v == nil || v.Kind == Null && !v.Tilde:
		return nil
	case v.Kind == List:
		return v.Items
	}
	return []*Value{v}
}

// Suggest returns what to tell someone who typed a key that is none of the known ones.
func Suggest(key string, known []string) string {
	hint := "check its spelling and its indentation."
	if nearest, near := phrase.Nearest(key, known); near {
		hint = fmt.Sprintf("did you mean %q?", nearest)
	}
	return hint + " The keys here are " + strings.Join(known, ", ")
}

// Get returns the value of a key, or nil. The receiver may be nil, or no map.
func (v *Value) Get(key string) *Value {
	if i := v.index(key); i >= 0 {
		return v.Items[i]
	}
	return nil
}

// Set gives a key a value, or removes it if that is nil. A new key goes ahead
// of the first of the keys named in before, or else last. It returns v.
func (v *Value) Set(key string, value *Value, before ...string) *Value {
	switch i := v.index(key); {
	case i >= 0 && value == nil:
		v.Keys = slices.Delete(v.Keys, i, i+1)
		v.Items = slices.Delete(v.Items, i, i+1)
	case i >= 0:
		v.Items[i] = value
	case value != nil:
		i = slices.IndexFunc(v.Keys, func(k *Value) bool { return slices.Contains(before, k.Text) })
		if i < 0 {
			i = len(v.Keys)
		}
		v.Keys = slices.Insert(v.Keys, i, NewString(key))
		v.Items = slices.Insert(v.Items, i, value)
	}
	return v
}

// Rewrite returns a copy of v in which f has replaced each string and key.
func (v *Value) Rewrite(f func(string) string) *Value {
	if v == nil {
		return nil
	}
	c := *v
	c.Items = nil
	c.Keys = nil
	if v.Kind == String {
		c.Text = f(v.Text)
	}
	for _, item := range v.Items {
		c.Items = append(c.Items, item.Rewrite(f))
	}
	for _, key := range v.Keys {
		c.Keys = append(c.Keys, key.Rewrite(f))
	}
	return &c
}

// Clone returns a copy of v that shares nothing with it.
func (v *Value) Clone() *Value { return v.Rewrite(func(s string) string { return s }) }

// Equal reports whether two values mean the same. The order of keys does not count.
func (v *Value) Equal(other *Value) bool {
	switch {
	case v == nil || other == nil:
		return v == other
	case v.Kind != other.Kind || len(v.Items) != len(other.Items):
		return false
	case v.Kind == String:
		return v.Text == other.Text
	case v.Kind == Number:
		a, _, errA := big.ParseFloat(v.plain, 10, 256, big.ToNearestEven)
		b, _, errB := big.ParseFloat(other.plain, 10, 256, big.ToNearestEven)
		return errA == nil && errB == nil && a.Cmp(b) == 0
	case v.Kind == Map:
		others := make(map[string]*Value, len(other.Keys))
		for i, key := range other.Keys {
			others[key.Text] = other.Items[i]
		}
		for i, key := range v.Keys {
			if !v.Items[i].Equal(others[key.Text]) {
				return false
			}
		}
		return true
	}
	return v.plain == other.plain && slices.EqualFunc(v.Items, other.Items, (*Value).Equal)
}

// FromJSON converts JSON text.
func FromJSON(data []byte) (*Value, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, err
	}
	return decodeValid(decoder), nil
}

func decodeValid(decoder *json.Decoder) *Value {
	token, _ := decoder.Token() // the text is known to be valid
	switch token := token.(type) {
	case bool:
		return NewBool(token)
	case json.Number:
		return newPlain(Number, token.String())
	case string:
		return NewString(token)
	case json.Delim:
		v := NewList()
		if token == '{' {
			v = NewMap()
		}
		for decoder.More() {
			if v.Kind == Map {
				v.Keys = append(v.Keys, decodeValid(decoder))
			}
			v.Items = append(v.Items, decodeValid(decoder))
		}
		_, _ = decoder.Token()
		return v
	}
	return &Value{}
}

// JSON returns v as JSON text.
func (v *Value) JSON() string {
	var items []string
	for i, item := range v.Items {
		items = append(items, item.JSON())
		if v.Kind == Map {
			items[i] = v.Keys[i].JSON() + ":" + items[i]
		}
	}
	switch v.Kind {
	case String:
		text, _ := json.Marshal(v.Text) // A string cannot fail.
		return string(text)
	case List:
		return "[" + strings.Join(items, ",") + "]"
	case Map:
		return "{" + strings.Join(items, ",") + "}"
	}
	return cmp.Or(v.plain, "null")
}
