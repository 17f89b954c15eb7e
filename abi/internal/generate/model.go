package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// A model is the types of package abi, in the order of its source.
type model struct {
	Enums []*decl
	// Structs has the requests and replies, each after the types that it contains.
	// It leaves out Refusal, for which each kit has an error type of its own.
	Structs []*decl
	byName  map[string]*decl
}

// A decl is a struct with its fields, or a string type with its constants.
type decl struct {
	Name, Doc string
	Members   []*member
	IsEnum    bool
	// IsEmbedded means that its fields stand among those of another struct.
	IsEmbedded bool
	// InRequest and InReply say in which direction it travels.
	InRequest, InReply bool
}

// A member is a field or a constant.
type member struct {
	Owner     *decl
	Name, Doc string
	// JSON is a field's key or a constant's value. It is empty for an embedded struct.
	JSON string
	// Type is a field's type as Go spells it. Ref is the struct or enum that it names, if any.
	Type     string
	Ref      *decl
	Optional bool
	Tag      reflect.StructTag
}

// IsMessage reports whether d is a whole request or reply.
func (d *decl) IsMessage() bool {
	return strings.HasSuffix(d.Name, "Request") || strings.HasSuffix(d.Name, "Reply")
}

// Fields returns a struct's fields, with those of an embedded struct in its place.
func (d *decl) Fields() (fields []*member) {
	for _, f := range d.Members {
		if f.Kind() == "embedded" {
			fields = append(fields, f.Ref.Fields()...)
		} else {
			fields = append(fields, f)
		}
	}
	return fields
}

// Required returns the fields that are never left out.
func (d *decl) Required() []*member {
	return slices.DeleteFunc(d.Fields(), func(f *member) bool { return f.Optional })
}

// HasFloat reports whether the struct contains a float64, at any depth.
func (d *decl) HasFloat() bool {
	return slices.ContainsFunc(d.Members, func(f *member) bool { return strings.HasSuffix(f.Type, "float64") || f.Ref != nil && f.Ref.HasFloat() })
}

// Values returns the constants that the kits have.
func (d *decl) Values() []*member {
	return slices.DeleteFunc(slices.Clone(d.Members), func(c *member) bool { return c.Tag == "request" })
}

// HasDefault reports whether an absent field of this enum stands for one of its values.
func (d *decl) HasDefault() bool {
	return slices.ContainsFunc(d.Members, func(c *member) bool { return c.Tag == "default" })
}

// Kind is the field's type, or else "embedded", "enum", "list" or "record" if that names a decl.
// A pointer to a slice counts as the slice: it is there only to keep a Go struct comparable.
func (f *member) Kind() string {
	switch {
	case f.JSON == "":
		return "embedded"
	case strings.HasPrefix(f.Type, "*[]"):
		return f.Type[1:]
	case f.Ref == nil:
		return f.Type
	case f.Type == "[]"+f.Ref.Name && !f.Ref.IsEnum:
		return "list"
	case f.Type == f.Ref.Name && f.Ref.IsEnum:
		return "enum"
	case f.Type == "*"+f.Ref.Name && !f.Ref.IsEnum && !f.Owner.InReply: // The kits can write one, but not yet read one.
		return "record"
	}
	return f.Type
}

func readModel(dir string) (*model, error) {
	m := &model{byName: map[string]*decl{}}
	var decls []*decl
	for _, name := range []string{"abi.go", "request.go", "reply.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.GenDecl:
				if spec, ok := node.Specs[0].(*ast.TypeSpec); ok {
					d := readType(spec, node.Doc)
					m.byName[d.Name] = d
					decls = append(decls, d)
				}
			case *ast.ValueSpec:
				if enum := m.byName[fmt.Sprint(node.Type)]; enum != nil {
					c := &member{Owner: enum, Name: node.Names[0].Name, Doc: node.Comment.Text(), JSON: strings.Trim(types.ExprString(node.Values[0]), `"`)}
					enum.Members = append(enum.Members, c)
					if node.Doc != nil {
						c.Tag = reflect.StructTag(strings.TrimPrefix(node.Doc.List[0].Text, "//abi:"))
					}
				}
			}
			return true
		})
	}
	for _, d := range decls {
		if d.IsEnum {
			m.Enums = append(m.Enums, d)
		} else if d.IsMessage() || d.Name == "Refusal" {
			m.link(d, strings.HasSuffix(d.Name, "Request"))
		}
	}
	return m, nil
}

func readType(spec *ast.TypeSpec, doc *ast.CommentGroup) *decl {
	structure, isStruct := spec.Type.(*ast.StructType)
	d := &decl{Name: spec.Name.Name, Doc: doc.Text(), IsEnum: !isStruct}
	if !isStruct {
		return d
	}
	for _, field := range structure.Fields.List {
		f := &member{Owner: d, Name: types.ExprString(field.Type), Type: types.ExprString(field.Type), Doc: field.Doc.Text()}
		d.Members = append(d.Members, f)
		if field.Tag != nil {
			f.Name = field.Names[0].Name
			f.Tag = reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
			f.JSON, _, f.Optional = strings.Cut(f.Tag.Get("json"), ",")
		}
	}
	return d
}

// link resolves the types that d names, and notes the direction in which they travel.
func (m *model) link(d *decl, request bool) {
	d.InRequest = d.InRequest || request
	d.InReply = d.InReply || !request
	for _, f := range d.Members {
		f.Ref = m.byName[strings.TrimLeft(f.Type, "[]*")]
		if f.Ref != nil {
			f.Ref.IsEmbedded = f.JSON == ""
			m.link(f.Ref, request)
		}
	}
	if !d.IsEnum && d.Name != "Refusal" && !slices.Contains(m.Structs, d) {
		m.Structs = append(m.Structs, d)
	}
}
