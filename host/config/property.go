package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/shellhost/shellhost/host/internal/document"
)

// keywords are those of JSON Schema that plugins/declared enforces, or that only describe.
// Each has the type that it is about, unless it suits any.
var keywords = map[string]string{
	"type": "", "enum": "", "const": "", "default": "",
	"description": "", "title": "", "examples": "", "deprecated": "", "$comment": "",
	"minimum": "number", "maximum": "number", "exclusiveMinimum": "number", "exclusiveMaximum": "number",
	"minLength": "string", "maxLength": "string", "pattern": "string",
	"items": "array", "minItems": "array", "maxItems": "array", "uniqueItems": "array",
	"properties": "object", "required": "object", "additionalProperties": "object",
}

var (
	schemaTypes  = []string{"string", "integer", "number", "boolean", "array", "object", "null"}
	argumentName = lazyRegexp(`^[\w.-]{1,64}$`)
)

// A schemaDecoder turns the arguments of a declared tool into a JSON Schema that is known to be enforced.
type schemaDecoder struct {
	decoder
	// patterns gets the plugin's spelling of each pattern.
	patterns map[string]string
}

// arguments returns a tool's input schema.
func (d schemaDecoder) arguments(arguments, required *document.Value) (*document.Value, error) {
	if t := arguments.Get("type"); t != nil && t.Text == "object" {
		return nil, d.errorAt(t, "arguments: these are the properties alone, as in arguments: {path: {type: string}}; remove type: object, and put required beside arguments")
	}
	properties, err := d.properties(arguments)
	if err != nil {
		return nil, d.place(err, arguments, "arguments")
	}
	for _, key := range properties.Keys {
		if !argumentName().MatchString(key.Text) {
			return nil, d.errorAt(key, fmt.Sprintf("%q is no name for an argument; use 1 to 64 letters, digits, and the marks _ . -", key.Text))
		}
	}
	schema := document.NewMap().Set("type", document.NewString("object")).Set("properties", properties)
	names, err := d.required(required, properties)
	return schema.Set("required", names).Set("additionalProperties", document.NewBool(false)), err
}

func (d schemaDecoder) properties(v *document.Value) (*document.Value, error) {
	properties := document.NewMap()
	return properties, d.each(v, func(key, value *document.Value) error {
		if key.Text == "required" && value.Kind == document.List {
			return errors.New("this is read as an argument's name; indent it less, so that it stands beside the key above")
		}
		schema, err := d.schema(value)
		properties.Keys = append(properties.Keys, key)
		properties.Items = append(properties.Items, schema)
		return err
	})
}

// required returns a list of some of the properties' names, or nil for none.
func (d schemaDecoder) required(v, properties *document.Value) (*document.Value, error) {
	var names []string
	err := d.list(&names, func(name string) (string, error) {
		if properties.Get(name) == nil {
			return "", fmt.Errorf("required: %q names no argument; %s", name, suggestArgument(name, properties))
		}
		return name, nil
	})(v)
	if len(names) == 0 {
		return nil, err
	}
	list := document.NewList()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		list.Items = append(list.Items, document.NewString(name))
	}
	return list, err
}

// schema returns the schema of one value. An empty one admits any.
func (d schemaDecoder) schema(v *document.Value) (*document.Value, error) {
	if !v.Absent() && v.Kind != document.Map {
		return nil, errors.New("expected a schema, such as {type: string} or {type: array, items: {type: string}}")
	}
	schema := document.NewMap()
	// The type comes first, since the other keywords depend on it.
	types, err := parseTypes(v.Get("type"))
	if err != nil {
		return nil, d.place(err, v.Get("type"), "type")
	}
	schema.Set("type", types)
	err = d.each(v, func(key, value *document.Value) error {
		if err := checkKeyword(key.Text, value, typesOf(schema)); err != nil {
			return err
		} else if key.Text == "type" || value.Absent() && key.Text != "const" {
			return nil
		}
		value, err := d.keyword(key.Text, value, v)
		schema.Set(key.Text, value)
		return err
	})
	if err != nil {
		return nil, err
	}
	return schema, d.settleValues(schema)
}

func parseTypes(v *document.Value) (*document.Value, error) {
	types := document.NewList()
	for _, item := range v.List() {
		name := item.Text
		if item.Kind == document.Null {
			name = "null"
		}
		if !slices.Contains(schemaTypes, name) {
			return nil, fmt.Errorf("%q is not a type; write one of %s", name, strings.Join(schemaTypes, ", "))
		}
		types.Items = append(types.Items, document.NewString(name))
	}
	switch len(types.Items) {
	case 0:
		return nil, nil
	case 1:
		return types.Items[0], nil
	}
	return types, nil
}

func typesOf(schema *document.Value) (types []string) {
	for _, item := range schema.Get("type").List() {
		types = append(types, item.Text)
	}
	return types
}

// checkKeyword refuses a keyword that would have no effect.
func checkKeyword(name string, v *document.Value, types []string) error {
	about, known := keywords[name]
	switch {
	case !known:
		return errors.New("this keyword is not enforced, so it is refused; remove it, or check that in the program. " +
			"The keywords here are " + strings.Join(slices.Sorted(maps.Keys(keywords)), ", "))
	case name == "required" && v.Kind == document.Bool:
		return errors.New("this is a list of names, and stands beside arguments, as in required: [path]")
	case about == "" || slices.Contains(types, about) || about == "number" && slices.Contains(types, "integer"):
		return nil
	}
	return fmt.Errorf("this is for type: %s, and would check nothing here; change the type, or move or remove it", about)
}

// keyword decodes the value of one keyword of a schema that is as it was typed.
func (d schemaDecoder) keyword(name string, v, typed *document.Value) (*document.Value, error) {
	switch name {
	case "default", "const":
		return v, nil
	case "enum", "examples":
		if v.Kind != document.List || len(v.Items) == 0 {
			return nil, errors.New("expected a list of values, such as [debug, release]")
		}
		return v, nil
	case "items":
		return d.schema(v)
	case "properties":
		return d.properties(v)
	case "required":
		properties := typed.Get("properties")
		if properties.Absent() {
			properties = document.NewMap()
		}
		return d.required(v, properties)
	case "additionalProperties":
		if v.Kind == document.Map {
			return d.schema(v)
		}
	}
	s, err := text(v)
	if err != nil {
		return nil, err
	}
	switch name {
	case "uniqueItems", "deprecated", "additionalProperties":
		on, err := document.ParseBool(s)
		return document.NewBool(on), err
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		if n := asType(v, "number"); n.Kind == document.Number {
			return n, nil
		}
		return nil, fmt.Errorf("%q is not a number; write one such as 10 or 0.5", s)
	case "minLength", "maxLength", "minItems", "maxItems":
		n, err := strconv.ParseUint(s, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("%q is not a count; write a whole number, such as 10", s)
		}
		return document.NewInt(int(n)), nil
	case "pattern":
		parsed, err := syntax.Parse(s, syntax.Perl)
		if err != nil {
			return nil, fmt.Errorf("%w; write an RE2 pattern, which has no lookaround or backreferences", err)
		}
		// Printing the parsed pattern writes its classes out, and leaves no syntax that two libraries read differently.
		d.patterns[s] = parsed.String()
	}
	return document.NewString(s), nil
}
