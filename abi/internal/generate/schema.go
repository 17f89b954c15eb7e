package main

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemaOf returns the schema of a request, or of a reply or the refusal in its place.
func (m *model) schemaOf(message *decl) *jsonschema.Schema {
	s := object(message)
	if message.InReply {
		refusal := object(m.byName["Refusal"])
		for _, key := range refusal.Required {
			s.Properties[key], s.PropertyOrder = refusal.Properties[key], append(s.PropertyOrder, key)
		}
		// A client that checks replies must let later codes through.
		code := s.Properties["code"]
		code.Examples, code.Enum = code.Enum, nil
		s.AnyOf, s.Required = []*jsonschema.Schema{{Required: s.Required}, {Required: refusal.Required}}, nil
	}
	return s
}

func object(d *decl) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	var add func(fields []*member)
	add = func(fields []*member) {
		for _, f := range fields {
			if f.Kind() == "embedded" {
				add(f.Ref.Members)
				continue
			}
			p := property(f)
			p.Description = cmp.Or(f.Directives[strings.TrimSuffix(snake(d.Name), "_request")], f.Directives["schema"])
			p.Minimum, p.Maximum = bound(f.Directives["min"]), bound(f.Directives["max"])
			s.Properties[f.JSON], s.PropertyOrder = p, append(s.PropertyOrder, f.JSON)
			if !f.Optional {
				s.Required = append(s.Required, f.JSON)
			}
		}
	}
	add(d.Members)
	return s
}

func property(f *member) *jsonschema.Schema {
	if f.Kind() == "list" {
		return &jsonschema.Schema{Type: "array", Items: object(f.Ref)}
	}
	s := scalarOrCollection(f.Type)
	if f.Kind() == "enum" {
		for _, c := range f.Ref.Members {
			if f.Owner.InRequest || !c.Has("request") {
				s.Enum = append(s.Enum, c.JSON)
			}
		}
	}
	return s
}

// scalarOrCollection returns the schema of a Go type that holds no struct.
func scalarOrCollection(goType string) *jsonschema.Schema {
	if element, ok := strings.CutPrefix(goType, "[]"); ok {
		return &jsonschema.Schema{Type: "array", Items: scalarOrCollection(element)}
	}
	if element, ok := strings.CutPrefix(goType, "map[string]"); ok {
		return &jsonschema.Schema{Type: "object", AdditionalProperties: scalarOrCollection(element)}
	}
	names := map[string]string{"bool": "boolean", "int": "integer", "int64": "integer", "float64": "number"}
	return &jsonschema.Schema{Type: cmp.Or(names[strings.TrimPrefix(goType, "*")], "string")}
}

func bound(directive string) *float64 {
	if n, err := strconv.ParseFloat(directive, 64); err == nil {
		return &n
	}
	return nil
}
