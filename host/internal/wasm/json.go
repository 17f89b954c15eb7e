package wasm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/shellhost/shellhost/abi/phrase"
)

// decode reads a JSON object from a plugin into the struct that v points to.
// Keys must match in case, unlike in json.Unmarshal, because what passes here
// goes on to clients as the plugin wrote it.
func decode(data []byte, v any) error {
	var members map[string]json.RawMessage
	data = bytes.Trim(data, " \t\r\n")
	switch {
	case len(data) == 0:
		return errors.New("there is no output")
	case data[0] != '{':
		return fmt.Errorf("%.100q is not a JSON object", data)
	case !splitObject(data, &members):
		return fmt.Errorf("%.100q is not valid JSON", data)
	}
	for field, value := range reflect.ValueOf(v).Elem().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		var err error
		switch raw := members[key]; {
		case raw == nil || string(raw) == "null": // Some kits send null for an absent field.
		case field.Type == reflect.TypeOf(raw):
			value.SetBytes(raw)
		case value.Kind() == reflect.Struct:
			err = decode(raw, value.Addr().Interface())
		default:
			err = json.Unmarshal(raw, value.Addr().Interface())
		}
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
			return fmt.Errorf("field %q has the wrong type", key)
		} else if err != nil {
			return fmt.Errorf("field %q: %s", key, phrase.Clip(err.Error(), maxCause))
		}
	}
	return nil
}

// splitObject finds the members of a JSON object, and reports whether it is valid. The values
// share data's bytes. With encoding/json here, a call with a full reply is a tenth slower.
func splitObject(data []byte, members *map[string]json.RawMessage) bool {
	// This decoder recurses without limit, so encoding/json checks whatever could be too deep.
	const maxDepth = 10_000
	if len(data) > maxDepth && bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxDepth && !json.Valid(data) {
		return false
	}
	rest, err := fastjson.Parse(data, members, fastjson.DontCopyRawMessage)
	return err == nil && len(rest) == 0
}

// validUTF8 replaces the bytes that Go's JSON scanner lets through and a strict client would refuse.
func validUTF8(data []byte) []byte {
	if utf8.Valid(data) {
		return data
	}
	return bytes.ToValidUTF8(data, []byte("\uFFFD"))
}
