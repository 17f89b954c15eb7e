// Generate writes the JSON Schemas, and each kit's request and reply types, from
// the source of package abi. It runs in that package's folder, under go generate.
//
// A field's doc comment becomes its documentation in the kits. These directives
// in the comment add what a Go type cannot say:
//
//	//abi:schema TEXT         its description in the schemas, which models read
//	//abi:start TEXT          the same, for a start request alone; likewise abi:message
//	//abi:min N, //abi:max N  the bounds of a number
//	//abi:default             on a constant: an absent field means this
//	//abi:request             on a constant: only the schemas of requests have it
package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/template"
)

//go:embed *.tmpl
var templates embed.FS

func main() {
	files, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	for path, text := range files {
		if err := os.WriteFile(path, text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the generated files by path, given the folder of package abi.
func generate(dir string) (map[string][]byte, error) {
	m, err := readModel(dir)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	// The built-in plugin has the schemas compiled in.
	header := []byte("// Code generated from package abi. DO NOT EDIT.\n")
	for _, s := range m.Structs {
		if !s.IsMessage() {
			continue
		}
		schema := m.schemaOf(s)
		compact, err := json.Marshal(schema)
		if err != nil {
			return nil, err
		}
		header = fmt.Appendf(header, "#define %s %s\n", strings.ToUpper(snake(s.Name)), strconv.Quote(string(compact)))
		indented, _ := json.MarshalIndent(schema, "", "  ") // It has just been encoded.
		files[filepath.Join(dir, "schema", strings.ReplaceAll(snake(s.Name), "_", "-")+".json")] = append(indented, '\n')
	}
	files[filepath.Join(dir, "../plugins/shell/guest/schemas.h")] = header

	for _, k := range kits {
		path := filepath.Join(dir, "../plugins/sdk", k.file)
		if files[path], err = k.render(m, path); err != nil {
			return nil, fmt.Errorf("%s: %w", k.file, err)
		}
	}
	return files, nil
}

// generatedPart is a run of generated lines in a file that is otherwise written
// by hand. It is named after the template that fills it.
var generatedPart = regexp.MustCompile(`(?ms)^// BEGIN (\w+),.*?$(.*?)^// END`)

// render returns the new text of the kit's file, which is at path.
func (k kit) render(m *model, path string) ([]byte, error) {
	t, err := template.New(k.template).Funcs(k.funcs(m)).ParseFS(templates, k.template)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	old, _ := os.ReadFile(path) // A file that is generated whole may be missing.
	parts := generatedPart.FindAllSubmatchIndex(old, -1)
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
