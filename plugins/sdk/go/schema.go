package shellhost

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// schema is the part of JSON Schema that Go types need. The zero value admits anything.
type schema struct {
	Type        string             `json:"type,omitempty"`
	Description string             `json:"description,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Minimum     json.Number        `json:"minimum,omitempty"`
	Maximum     json.Number        `json:"maximum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Values      *schema            `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
}

// schemaOf describes the JSON that encoding/json reads into a t. Outer lists
// the types that t is part of, so that a recursive type has an end.
func schemaOf(t reflect.Type, outer ...reflect.Type) *schema {
	switch pointer := reflect.PointerTo(t); {
	case slices.Contains(outer, t):
		return &schema{}
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &schema{Type: "string"}
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return &schema{}
	}
	outer = append(outer, t)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return schemaOf(t.Elem(), outer...)
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return &schema{Type: "integer"}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return &schema{Type: "number"}
	case kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &schema{Type: "string"}
	case kind == reflect.Slice || kind == reflect.Array:
		return &schema{Type: "array", Items: schemaOf(t.Elem(), outer...)}
	case kind == reflect.Map:
		return &schema{Type: "object", Values: schemaOf(t.Elem(), outer...)}
	case kind == reflect.Struct:
		s := &schema{Type: "object", Properties: map[string]*schema{}}
		for i := range t.NumField() {
			s.addField(t.Field(i), outer)
		}
		return s
	}
	return &schema{}
}

func (s *schema) addField(field reflect.StructField, outer []reflect.Type) {
	tag := field.Tag.Get("json")
	if tag == "-" || !field.IsExported() && !field.Anonymous {
		return
	}
	name, options, _ := strings.Cut(tag, ",")
	property := schemaOf(field.Type, outer...)
	if name == "" && field.Anonymous && property.Properties != nil {
		maps.Copy(s.Properties, property.Properties)
		s.Required = append(s.Required, property.Required...)
		return
	}
	if name == "" {
		name = field.Name
	}
	property.Description = field.Tag.Get("description")
	property.Minimum = json.Number(field.Tag.Get("minimum"))
	property.Maximum = json.Number(field.Tag.Get("maximum"))
	if enum := field.Tag.Get("enum"); enum != "" {
		target := property
		if property.Items != nil {
			target = property.Items
		}
		target.Enum = strings.Split(enum, ",")
	}
	s.Properties[name] = property
	if !strings.Contains(options, "omit") && field.Type.Kind() != reflect.Pointer {
		s.Required = append(s.Required, name)
	}
}

// conform checks a value that was decoded with json.Number, and returns it as
// the schema's type. Models type loosely, so "5" and 5.0 are integers, "true"
// is a boolean, a lone value is a list of one, and null, "", [] and {} are absent.
func (s *schema) conform(path string, value any) (any, error) {
	text, scalar := "", false
	switch value.(type) {
	case string, json.Number, bool:
		text = fmt.Sprint(value)
		scalar = true
	}
	switch s.Type {
	case "":
		return value, nil
	case "object":
		if object, ok := value.(map[string]any); ok {
			return object, s.conformObject(path, object)
		}
	case "array":
		return s.conformArray(path, value)
	case "string":
		if scalar {
			return s.conformString(path, text)
		}
	case "boolean":
		if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
			return strings.EqualFold(text, "true"), nil
		}
	case "integer", "number":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, s.checkRange(path, float64(n))
		}
		n, err := strconv.ParseFloat(text, 64)
		if err == nil && !math.IsInf(n, 0) && !math.IsNaN(n) && (s.Type == "number" || n == math.Trunc(n)) {
			return n, s.checkRange(path, n)
		}
	}
	if path == "" {
		return nil, Refuse(CodeInvalid, "the arguments must be a JSON object")
	}
	return nil, Refuse(CodeInvalid, "argument %q must be of type %s", path, s.Type)
}

func (s *schema) checkRange(path string, n float64) error {
	if least, err := s.Minimum.Float64(); err == nil && n < least {
		return Refuse(CodeInvalid, "argument %q must be at least %s", path, s.Minimum)
	}
	if most, err := s.Maximum.Float64(); err == nil && n > most {
		return Refuse(CodeInvalid, "argument %q must be at most %s", path, s.Maximum)
	}
	return nil
}

func (s *schema) conformString(path, text string) (any, error) {
	if s.Enum == nil || slices.Contains(s.Enum, text) {
		return text, nil
	}
	for _, name := range s.Enum {
		if strings.EqualFold(name, text) {
			return name, nil
		}
	}
	return nil, Refuse(CodeInvalid, "argument %q must be one of %s", path, strings.Join(s.Enum, ", "))
}

func (s *schema) conformArray(path string, value any) (_ any, err error) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for i, item := range list {
		if list[i], err = s.Items.conform(fmt.Sprintf("%s[%d]", path, i), item); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (s *schema) conformObject(path string, object map[string]any) (err error) {
	if path != "" {
		path += "."
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		property := s.Values
		if property == nil {
			property = s.Properties[name]
		}
		switch value := object[name]; {
		case property == nil && len(s.Properties) == 0:
			return Refuse(CodeInvalid, "unknown argument %q; there are none to give", path+name)
		case property == nil:
			known := slices.Sorted(maps.Keys(s.Properties))
			return Refuse(CodeInvalid, "unknown argument %q; the known ones are %s", path+name, strings.Join(known, ", "))
		case value == nil, s.Values == nil && isEmpty(value):
			delete(object, name)
		default:
			if object[name], err = property.conform(path+name, value); err != nil {
				return err
			}
		}
	}
	for _, name := range s.Required {
		if _, ok := object[name]; !ok {
			return Refuse(CodeInvalid, "argument %q is required", path+name)
		}
	}
	return nil
}

func isEmpty(value any) bool {
	switch value.(type) {
	case string, []any, map[string]any:
		return reflect.ValueOf(value).Len() == 0
	}
	return false
}
