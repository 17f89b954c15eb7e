package main

import (
	"bytes"
	"cmp"
	"go/format"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"text/template"
)

// A kit is an entry of kits.yaml. Whatever it leaves out is spelt as in Go.
type kit struct {
	File, Template string
	Types          map[string]string
	TypePrefix     string            `yaml:"typePrefix"`
	FieldNames     string            `yaml:"fieldNames"`
	ValueNames     string            `yaml:"valueNames"`
	ReleasedNames  map[string]string `yaml:"releasedNames"`
	ReleasedTypes  map[string]string `yaml:"releasedTypes"`
}

var (
	// generatedPart is a run of generated lines in a file that is otherwise written
	// by hand. It is named after the template that fills it.
	generatedPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?ms)^// BEGIN (\w+),.*?$(.*?)^// END`) })
	word          = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w+`) })
	hump          = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([a-z])([A-Z])`) })
)

// render returns the new text of the kit's file, which is at path.
func (k kit) render(m *model, path string) ([]byte, error) {
	t := parse(k.Template, template.FuncMap{
		"decl": k.declName, "name": k.memberName, "type": k.typeOf, "upper": strings.ToUpper, "snake": snake, "hasSuffix": strings.HasSuffix,
		"doc": func(prefix string, owner *decl, doc string) string {
			return strings.ReplaceAll(k.respell(m, owner, strings.TrimSpace(doc)), "\n", "\n"+prefix)
		},
	})
	var out bytes.Buffer
	old, _ := os.ReadFile(path) // A file that is generated whole may be missing.
	parts := generatedPart().FindAllSubmatchIndex(old, -1)
	if parts == nil {
		if err := t.Execute(&out, m); err != nil || filepath.Ext(path) != ".go" {
			return out.Bytes(), err
		}
		return format.Source(out.Bytes())
	}
	kept := 0
	for _, at := range parts {
		out.Write(old[kept:at[4]])
		if err := t.ExecuteTemplate(&out, string(old[at[2]:at[3]]), m); err != nil {
			return nil, err
		}
		kept = at[5]
	}
	return append(out.Bytes(), old[kept:]...), nil
}

func snake(name string) string { return strings.ToLower(hump().ReplaceAllString(name, "${1}_$2")) }

func (k kit) declName(d *decl) string {
	if k.TypePrefix != "" {
		return cmp.Or(k.ReleasedNames[d.Name], k.TypePrefix+snake(d.Name))
	}
	return cmp.Or(k.ReleasedNames[d.Name], d.Name)
}

func (k kit) memberName(f *member) string {
	name := map[string]string{"json": f.JSON, "snake": snake(cmp.Or(f.JSON, f.Name))}[k.FieldNames]
	if f.Owner.IsEnum {
		name = map[string]string{"short": strings.TrimPrefix(f.Name, f.Owner.Name), "macro": strings.ToUpper(k.TypePrefix + f.JSON)}[k.ValueNames]
	}
	return cmp.Or(k.ReleasedNames[f.Owner.Name+"."+f.Name], name, f.Name)
}

func (k kit) typeOf(f *member) (string, error) {
	switch released, usual := k.ReleasedTypes[f.Owner.Name+"."+f.Name], k.Types[f.Kind()]; {
	case released != "" || k.Types == nil:
		return cmp.Or(released, f.Type), nil
	case usual == "":
		return unsupported(f)
	case f.Ref != nil:
		return strings.Replace(usual, "%s", k.declName(f.Ref), 1), nil
	default:
		return usual, nil
	}
}

// respell spells the Go names in a doc comment as the kit does. A name is looked
// up among the fields of owner, then those of the requests, and then the types.
func (k kit) respell(m *model, owner *decl, doc string) string {
	return word().ReplaceAllStringFunc(doc, func(goName string) string {
		name := goName
		if d := m.byName[goName]; d != nil {
			name = k.declName(d)
		}
		for _, d := range []*decl{m.byName["ListRequest"], m.byName["MessageRequest"], m.byName["StartRequest"], owner} {
			for _, f := range d.Fields() {
				if f.Name == goName && !owner.IsEnum {
					name = k.memberName(f)
				}
			}
		}
		if name == goName {
			return name
		}
		return "`" + name + "`"
	})
}
