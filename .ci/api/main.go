// Command api prints the exported names of the public packages in the working directory, one to a
// line with its type, as in "tracker.Shell.ID func() (string)". A line changes only if users could tell.
//
// apidiff is not used, because it takes a type that has moved behind an alias for a new one, and then checks none of its fields.
package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

func main() {
	packages, err := load()
	if err != nil {
		log.Fatal(err)
	}
	l := lister{aliases: map[string]string{}}
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				l.object(pkg.Scope().Lookup(name))
			}
		}
	}
	fmt.Print(regexp.MustCompile(`\w+\.\w+`).ReplaceAllStringFunc(l.text.String(), l.publicName))
}

// load returns the packages that another module can import.
func load() (public []*types.Package, err error) {
	list := exec.Command("go", "list", "-trimpath", "-export", "-deps", "-f", "{{.ImportPath}} {{.Name}} {{.DepOnly}} {{.Export}}", "./...")
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		return nil, err
	}
	exports := map[string]string{}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for line := range strings.Lines(string(out)) { // A package comes after those that it imports.
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		path, name, depOnly := fields[0], fields[1], fields[2]
		exports[path] = fields[3]
		if depOnly == "true" || name == "main" || exports[path] == "" || strings.Contains(path+"/", "/internal/") {
			continue
		}
		pkg, err := from.Import(path)
		if err != nil {
			return nil, err
		}
		public = append(public, pkg)
	}
	return public, nil
}

type lister struct {
	text    strings.Builder
	aliases map[string]string // the public name of each internal type that has one
}

func (l *lister) publicName(name string) string {
	if alias, ok := l.aliases[name]; ok {
		return alias
	}
	return name
}

func (l *lister) add(name, what string) { fmt.Fprintln(&l.text, name, what) }

func (l *lister) object(object types.Object) {
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.TypeName:
		t := types.Unalias(object.Type())
		if named, ok := t.(*types.Named); ok && strings.Contains(named.String(), "/internal/") {
			l.aliases[spell(t)] = name
		}
		l.members(name, t)
	case *types.Const:
		l.add(name, spell(object.Type())+" = "+object.Val().ExactString())
	default:
		l.add(name, spell(object.Type()))
	}
}

func (l *lister) members(name string, t types.Type) {
	switch under := t.Underlying().(type) {
	case *types.Struct:
		l.add(name, "struct")
		for field := range under.Fields() {
			if field.Exported() {
				l.add(name+"."+field.Name(), spell(field.Type()))
			}
		}
	case *types.Interface: // One more method would break those who implement it.
		l.add(name, fmt.Sprint("interface of ", under.NumMethods()))
	default:
		l.add(name, spell(under))
	}
	if !types.IsInterface(t) {
		t = types.NewPointer(t)
	}
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			l.add(name+"."+method.Obj().Name(), spell(method.Type()))
		}
	}
}

// spell writes a type without the names of parameters and results.
func spell(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) string {
		var each []string
		for v := range tuple.Variables() {
			each = append(each, spell(v.Type()))
		}
		return strings.Join(each, ", ")
	}
	params := list(signature.Params())
	if signature.Variadic() {
		params += "..."
	}
	return "func(" + params + ") (" + list(signature.Results()) + ")"
}
