package config

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func readDoc(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../docs/" + name)
	check.Must(t, err)
	return data
}

func publishedSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	var schema jsonschema.Schema
	check.Must(t, json.Unmarshal(readDoc(t, "config.schema.json"), &schema))
	return &schema
}

func TestSchemaAndManualHaveTheLoadersKeys(t *testing.T) {
	schema, manual := publishedSchema(t), string(readDoc(t, "configuration.md"))
	t.Chdir(t.TempDir())
	for probe, part := range map[string]*jsonschema.Schema{
		"zzz: 1":                              schema,
		"limits: {zzz: 1}":                    schema.Properties["limits"],
		"clients: {c: {zzz: 1}}":              schema.Defs["client"],
		"plugins: {p: {zzz: 1}}":              schema.Defs["plugin"],
		"plugins: {p: {eachShell: {zzz: 1}}}": schema.Defs["plugin"].Properties["eachShell"],
		"plugins: {p: {confine: {zzz: 1}}}":   schema.Defs["plugin"].Properties["confine"],
	} {
		keys := slices.Sorted(maps.Keys(part.Properties))
		if _, err := load(t, probe); err == nil || !strings.HasSuffix(err.Error(), "The keys here are "+strings.Join(keys, ", ")) {
			t.Errorf("the schema has %q, but the loader says: %v", keys, err)
		}
		for _, key := range keys {
			if !strings.Contains(manual, "`"+key+"`") {
				t.Errorf("the manual lacks %s", key)
			}
		}
	}
}

func TestSchemaAndManualHaveTheKeysOfATool(t *testing.T) {
	schema, manual := publishedSchema(t), string(readDoc(t, "declared-tools.md"))
	for def, keys := range map[string][]string{
		"tool":     slices.Sorted(maps.Keys(decoder{}.toolKeys(&toolEntry{}))),
		"argument": slices.Sorted(maps.Keys(keywords)),
	} {
		check.Equal(t, "the schema's keys of "+def, slices.Sorted(maps.Keys(schema.Defs[def].Properties)), keys)
		for _, key := range keys {
			if !strings.Contains(manual, "`"+key+"`") {
				t.Errorf("the manual lacks %s", key)
			}
		}
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	schema, err := publishedSchema(t).Resolve(nil)
	check.Must(t, err)
	cases := map[string]bool{
		sample(t): true, "plugins: {shell: }": true, "limits: {outputTotal: 2 gb, outputPerStream: 4096, maxWait: 1m 30s}": true,
		"plugins: {shell: {deny: rm, allow: [true], confine: {hide: x}, config: {n: 1}}}": true,

		"plugin: {}": false, "limits: {maxWait: 55}": false, "limits: {outputTotal: lots}": false, "limits: {runningShells: 0}": false,
		"clients: {c: {}}": false, "clients: {c: {tokenEnv: $T}}": false, "plugins: {p: {}}": false, "plugins: {shell: {path: x}}": false,
		"plugins: {shell: {shells: some}}": false, "plugins: {shell: {sha256: abc}}": false, "plugins: {shell: {config: {a: [1]}}}": false,
		"plugins: {shell: {confine: {network: all}}}": false, "plugins: {shell: {confine: [x]}}": false,
		"plugins: {shell: {confine: {publish: [0]}}}": false, "plugins: {shell: {eachShell: {processes: 0}}}": false,
		"plugins: {shell: {confine: {network: example.com, publish: 3000}}}": true,

		"plugins: {p: {tools: {t: {run: make}}}}": true, "plugins: {p: {tools: {}}}": false, "plugins: {p: {tools: {t: {}}}}": false,
		"plugins: {shell: {tools: {t: {run: make}}}}": false, "plugins: {p: {path: x, tools: {t: {run: make}}}}": false,
		"plugins: {p: {allow: x, tools: {t: {run: make}}}}": false, "plugins: {p: {tools: {a.b: {run: make}}}}": false,
		"plugins: {p: {tools: {t: {run: cat, json: true, arguments: {a: {format: uri}}}}}}": false,
	}
	var manuals []byte
	for _, page := range []string{"getting-started.md", "configuring.md", "configuration.md", "making-tools.md", "declared-tools.md"} {
		manuals = append(manuals, readDoc(t, page)...)
	}
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manuals, -1) {
		cases[string(example[1])] = true
	}
	t.Chdir(t.TempDir())
	for text, valid := range cases {
		var value any
		check.Must(t, json.Unmarshal([]byte(jsonOf(t, text)), &value))
		_, loadErr := load(t, text)
		if schemaErr := schema.Validate(value); (schemaErr == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s\nshould be valid: %t\nschema: %v\nloader: %v", text, valid, schemaErr, loadErr)
		}
	}
}
