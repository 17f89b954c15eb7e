// Generate writes the JSON Schemas, and each kit's request and reply types, from
// the source of package abi. It runs in that package's folder, under go generate.
//
// A field's doc comment becomes its documentation in the kits. For the schemas,
// which models read, it may have these tags: description, or start and message
// where the two requests need different ones; minimum; and maximum. A constant may
// have the tag default, in a //abi: comment, if an absent field means that value,
// or request if only requests can have it.
package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v4"
)

//go:embed *.tmpl
var templates embed.FS

//go:embed kits.yaml
var kitsYAML []byte

func main() {
	files, err := generate(".")
	for path, text := range files {
		if err == nil {
			err = os.WriteFile(path, text, 0o644)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

// generate returns the generated files by path, given the folder of package abi.
func generate(dir string) (map[string][]byte, error) {
	m, err := readModel(dir)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	header := []byte("// Code generated from package abi. DO NOT EDIT.\n") // The built-in plugin has the schemas compiled in.
	for _, message := range m.Structs {
		if !message.IsMessage() {
			continue
		}
		name := snake(message.Name)
		var schema, indented, compact bytes.Buffer
		funcs := template.FuncMap{"request": func() string { return strings.TrimSuffix(name, "_request") }, "unsupported": unsupported}
		if err := parse("schema.tmpl", funcs).Execute(&schema, map[string]*decl{"Message": message, "Refusal": m.byName["Refusal"]}); err != nil {
			return nil, err
		}
		if err := json.Compact(&compact, schema.Bytes()); err != nil {
			return nil, fmt.Errorf("the schema of %s: %w", message.Name, err)
		}
		_ = json.Indent(&indented, compact.Bytes(), "", "  ") // It has just been checked.
		files[filepath.Join(dir, "schema", strings.ReplaceAll(name, "_", "-")+".json")] = append(indented.Bytes(), '\n')
		header = fmt.Appendf(header, "#define %s %q\n", strings.ToUpper(name), &compact)
	}
	files[filepath.Join(dir, "../plugins/shell/guest/schemas.h")] = header

	var kits []kit
	if err := yaml.Load(kitsYAML, &kits, yaml.WithKnownFields()); err != nil {
		return nil, err
	}
	for _, k := range kits {
		path := filepath.Join(dir, "../plugins/sdk", k.File)
		if files[path], err = k.render(m, path); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func parse(name string, funcs template.FuncMap) *template.Template {
	return template.Must(template.New(name).Funcs(funcs).ParseFS(templates, name))
}

func unsupported(f *member) (string, error) {
	return "", fmt.Errorf("%s.%s is the first field of type %s; add that to kits.yaml and the templates", f.Owner.Name, f.Name, f.Type)
}
