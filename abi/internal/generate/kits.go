package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"text/template"
)

// A kit says how one language spells the ABI. A new field needs no entry here,
// unless it is the first of its Go type.
type kit struct {
	file, template string
	// typeName, fieldName and valueName spell a decl, a field and a constant.
	typeName             func(string) string
	fieldName, valueName func(*member) string
	// types maps a field's Kind to its type, in which %s is the decl that it names.
	types map[string]string
	// releasedNames and releasedTypes are where a kit was released with something
	// that these rules would not give. Their keys are Type or Type.Member.
	releasedNames, releasedTypes map[string]string
}

var kits = []kit{{
	file: "go/types.go", template: "go.tmpl",
	typeName: same, fieldName: goName, valueName: goName,
	releasedTypes: map[string]string{"ShellReply.Mode": "string", "Process.Stdout": "string", "Process.Stderr": "string"},
}, {
	file: "rust/src/types.rs", template: "rust.tmpl",
	typeName: same, fieldName: snakeName, valueName: shortName,
	types: map[string]string{
		"string": "String", "bool": "bool", "int": "u32", "int64": "i64", "float64": "f64",
		"*string": "Option<String>", "*bool": "Option<bool>", "*int": "Option<u32>", "*int64": "Option<i64>",
		"[]string": "Vec<String>", "map[string]string": "BTreeMap<String, String>",
		"embedded": "%s", "enum": "%s", "list": "Vec<%s>",
	},
	releasedNames: map[string]string{"StartRequest": "Start", "MessageRequest": "Message", "ListRequest": "List", "ShellReply": "Reply"},
	releasedTypes: map[string]string{
		"Options.Timeout": "Option<u64>", "Options.WaitForPort": "u16", "Options.Rows": "u16", "Options.Cols": "u16",
		"StartRequest.KillAfter": "u64", "ShellReply.MatchCount": "Option<u64>", "Exit.ExitCode": "Option<i32>",
		"Range.Bytes": "u64", "Match.Line": "u64", "Process.PID": "Option<u32>",
	},
}, {
	file: "assemblyscript/assembly/types.ts", template: "assemblyscript.tmpl",
	typeName: same, fieldName: func(f *member) string { return f.JSON }, valueName: shortName,
	types: map[string]string{
		"string": "string", "bool": "bool", "int": "i32", "int64": "i64", "float64": "f64",
		"*string": "string", "*bool": "Flag", "*int": "i32", "*int64": "i64",
		"[]string": "string[]", "map[string]string": "Map<string, string>", "enum": "string", "list": "%s[]",
	},
	releasedNames: map[string]string{"ShellReply": "Reply"},
	releasedTypes: map[string]string{"ShellReply.MatchCount": "i64"},
}, {
	file: "c/shellhost.h", template: "c.tmpl",
	typeName:  func(name string) string { return "sh_" + snake(name) },
	fieldName: snakeName,
	valueName: func(c *member) string { return "SH_" + strings.ToUpper(c.JSON) },
	types: map[string]string{
		"string": "const char *", "bool": "bool", "int": "int64_t", "int64": "int64_t", "float64": "double",
		"*string": "sh_text", "*bool": "sh_opt_bool", "*int": "sh_opt_int", "*int64": "sh_opt_int",
		"[]string": "sh_strings", "map[string]string": "sh_strings",
		"embedded": "%s", "enum": "%s", "list": "struct { %s *items; size_t count; }",
	},
	releasedNames: map[string]string{
		"ShellReply": "sh_reply", "Format": "sh_output_format", "Format.FormatText": "SH_CLEAN_TEXT",
		"Options.ShowStdIn": "show_stdin", "Exit.ExitCode": "code",
		// C reserves stdin, stdout and stderr.
		"MessageRequest.Stdin": "input", "ShellReply.Stdout": "out", "ShellReply.Stderr": "err", "Process.Stdout": "out", "Process.Stderr": "err",
	},
	// These may hold NUL.
	releasedTypes: map[string]string{
		"StartRequest.StdinContent": "sh_text", "MessageRequest.Stdin": "sh_text", "ShellReply.Stdout": "sh_text",
		"ShellReply.Stderr": "sh_text", "Match.Text": "sh_text", "Process.Command": "sh_text",
	},
}}

func same(name string) string    { return name }
func goName(f *member) string    { return f.Name }
func snakeName(f *member) string { return snake(cmp.Or(f.JSON, f.Name)) }
func shortName(c *member) string { return strings.TrimPrefix(c.Name, c.Owner.Name) }

func snake(name string) string {
	return strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(name, "${1}_$2"))
}

func (k kit) declName(d *decl) string { return cmp.Or(k.releasedNames[d.Name], k.typeName(d.Name)) }

func (k kit) memberName(f *member) string {
	spell := k.fieldName
	if f.Owner.IsEnum {
		spell = k.valueName
	}
	return cmp.Or(k.releasedNames[f.Owner.Name+"."+f.Name], spell(f))
}

func (k kit) typeOf(f *member) (string, error) {
	if released := k.releasedTypes[f.Owner.Name+"."+f.Name]; released != "" || k.types == nil {
		return cmp.Or(released, f.Type), nil
	}
	spelling, ok := k.types[f.Kind()]
	if !ok {
		return "", fmt.Errorf("%s.%s is the first field of type %s; add that to the kit's types and template", f.Owner.Name, f.Name, f.Type)
	}
	if f.Ref != nil {
		spelling = strings.Replace(spelling, "%s", k.declName(f.Ref), 1)
	}
	return spelling, nil
}

// comment returns a doc comment with the Go names in it spelt as the kit does. A
// name is looked up among the members of owner, then the requests' fields, then the types.
func (k kit) comment(m *model, prefix string, owner *decl, doc string) string {
	names := map[string]string{}
	for _, d := range m.byName {
		names[d.Name] = k.declName(d)
	}
	addFields := func(d *decl) {
		for _, f := range d.Members {
			if !d.IsEnum && f.JSON != "" {
				names[f.Name] = k.memberName(f)
			}
		}
	}
	for _, d := range m.Structs {
		if d.InRequest && !owner.IsEnum {
			addFields(d)
		}
	}
	addFields(owner)
	doc = regexp.MustCompile(`\w+`).ReplaceAllStringFunc(strings.TrimSpace(doc), func(word string) string {
		if names[word] == "" || names[word] == word {
			return word
		}
		return "`" + names[word] + "`"
	})
	return strings.ReplaceAll(doc, "\n", "\n"+prefix)
}

func (k kit) funcs(m *model) template.FuncMap {
	return template.FuncMap{
		"decl": k.declName, "name": k.memberName, "type": k.typeOf, "upper": strings.ToUpper, "snake": snake, "hasSuffix": strings.HasSuffix,
		"doc": func(prefix string, owner *decl, doc string) string { return k.comment(m, prefix, owner, doc) },
	}
}
