package shellhost

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// outputSchemaOf describes the JSON that encoding/json writes for a t. That differs from what it reads:
// above all, a nil pointer, slice or map is null, which the schema admits if mayBeNil. Outer is as in schemaOf.
func outputSchemaOf(t reflect.Type, mayBeNil bool, outer ...reflect.Type) map[string]any {
	kind := t.Kind()
	if slices.Contains(outer, t) {
		return map[string]any{}
	}
	outer = append(outer, t)
	s := map[string]any{}
	switch pointer := reflect.PointerTo(t); {
	case kind == reflect.Pointer:
		s = outputSchemaOf(t.Elem(), true, outer...)
	case t.PkgPath() == "time" && t.Name() == "Time":
		s["type"] = "string"
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()):
		return s
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		s["type"] = "string"
	case pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()): // It is text only where it has an address.
		return s
	case kind == reflect.Bool:
		s["type"] = "boolean"
	case kind >= reflect.Int && kind <= reflect.Uintptr:
		s["type"] = "integer"
	case kind == reflect.Float32, kind == reflect.Float64, t == reflect.TypeFor[json.Number]():
		s["type"] = "number"
	case kind == reflect.String, kind == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		s["type"] = "string"
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8: // Its methods decide between a string and an array.
		return s
	case kind == reflect.Slice || kind == reflect.Array:
		s["type"] = "array"
		s["items"] = outputSchemaOf(t.Elem(), true, outer...)
	case kind == reflect.Map:
		s["type"] = "object"
		s["additionalProperties"] = outputSchemaOf(t.Elem(), true, outer...)
	case kind == reflect.Struct:
		s = structSchemaOf(t, outer)
	}
	if name, ok := s["type"].(string); ok && mayBeNil && isNilable(t) {
		s["type"] = []string{name, "null"}
	}
	return s
}

// An outputField is a member of a struct's JSON, at some depth of embedding.
type outputField struct {
	name     string
	depth    int
	schema   map[string]any
	required bool
}

func structSchemaOf(t reflect.Type, outer []reflect.Type) map[string]any {
	fields := outputFields(t, outer)
	properties := map[string]any{}
	required := []string{}
	for _, f := range fields {
		rivals := slices.DeleteFunc(slices.Clone(fields), func(other outputField) bool { return other.name != f.name || other.depth > f.depth })
		if len(rivals) > 1 { // A shallower field hides it, or it is one of several, which may all be left out.
			continue
		}
		properties[f.name] = f.schema
		if f.required {
			required = append(required, f.name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}
}

func outputFields(t reflect.Type, outer []reflect.Type) (fields []outputField) {
	for i := range t.NumField() {
		field := t.Field(i)
		tag := field.Tag.Get("json")
		inner := withoutPointers(field.Type)
		name, rest, _ := strings.Cut(tag, ",")
		embedsStruct := field.Anonymous && inner.Kind() == reflect.Struct
		switch {
		case tag == "-", !field.IsExported() && !embedsStruct:
		case name != "" || !embedsStruct:
			if name == "" {
				name = field.Name
			}
			options := strings.Split(rest, ",")
			optional := slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
			s := outputSchemaOf(field.Type, !optional, outer...)
			if slices.Contains(options, "string") {
				s = map[string]any{}
			}
			fields = append(fields, outputField{name: name, schema: withTags(s, field.Tag), required: !optional})
		case !slices.Contains(outer, inner):
			for _, f := range outputFields(inner, append(outer, inner)) {
				f.depth, f.required = f.depth+1, f.required && inner == field.Type
				fields = append(fields, f)
			}
		}
	}
	return fields
}

func withTags(s map[string]any, tag reflect.StructTag) map[string]any {
	if description := tag.Get("description"); description != "" {
		s["description"] = description
	}
	for _, key := range []string{"minimum", "maximum"} {
		if bound := tag.Get(key); bound != "" {
			s[key] = json.Number(bound)
		}
	}
	if tag.Get("enum") == "" {
		return s
	}
	target, isList := s["items"].(map[string]any)
	if !isList {
		target = s
	}
	var values []any
	for _, value := range strings.Split(tag.Get("enum"), ",") {
		values = append(values, value)
	}
	if _, admitsNull := target["type"].([]string); admitsNull {
		values = append(values, nil)
	}
	target["enum"] = values
	return s
}

func isNilable(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
}

func withoutPointers(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}
