package main

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func (r *rig) stored(name string) string {
	r.Helper()
	data, err := os.ReadFile("../../testdata/7a7c1b5/" + name)
	check.Must(r, err)
	return string(data)
}

func TestAStoredPackInstallsWithItsGrant(t *testing.T) {
	needSandbox(t)
	r := newInstaller(t, "")
	r.put(r.dir+"/packed.wasm", r.stored("packed.wasm"))
	r.contains("the request", r.output("add", "--yes", "packed.wasm"), "greeter 1.10", "in any script 😀", "write to .greeted")

	// The stored configuration ends with the entry that the release wrote for this module.
	const first = `    version: "1.10"`
	_, want, _ := strings.Cut(r.stored("config.yaml"), first)
	_, got, _ := strings.Cut(r.textOf(r.configFile()), first)
	r.contains("the stored entry", want, "allow: [echo hello *")
	check.Equal(t, "the entry", got, want)

	s := r.serveStdio()
	check.Equal(t, "the output", s.call("greeter-shellStart", fields{"command": "echo hello you"}).Stdout, "hello you\n")
	s.refusal(abi.CodeDenied, "greeter-shellStart", fields{"command": "echo hello root"})
	s.refusal(abi.CodeDenied, "greeter-shellStart", fields{"command": "id"})
	s.refusal(abi.CodeApprovalNeeded, "greeter-shellStart", fields{"command": "touch x"})
}

func TestStoredDeclaredToolsAreOfferedAndRun(t *testing.T) {
	needSandbox(t)
	r := newUser(t, "")
	// The entries from lint on name modules that are not stored.
	text, _, _ := strings.Cut(r.stored("config.yaml"), "  lint:")
	r.configure(strings.Replace(text, "login: true", "", 1))
	check.Must(t, os.MkdirAll(r.dir+"/.venv/bin", 0o700))
	check.WriteProgram(t, r.dir+"/.venv/bin/pytest", []byte("#!/bin/sh\nprintf '[%s]' \"$@\"\n"))
	s := r.serveStdio("--workspace", r.dir)

	var listed struct{ Tools []fields }
	s.send("tools/list", fields{})
	s.result(&listed)
	var want []fields
	check.Must(t, json.Unmarshal([]byte(`[
		{"name": "project-test", "description": "Run the tests of some files.", "inputSchema": {
			"type": "object", "required": ["files"], "additionalProperties": false, "properties": {
				"files": {"type": "array", "items": {"type": "string", "minLength": 1, "maxLength": 200}, "minItems": 1, "maxItems": 20, "uniqueItems": true},
				"match": {"type": "string", "pattern": "^\\w+$", "title": "Match", "examples": ["slow"], "deprecated": false, "$comment": "For -k."}}}},
		{"name": "project-count", "inputSchema": {
			"type": "object", "additionalProperties": false, "properties": {
				"top": {"type": "integer", "minimum": 1, "maximum": 16, "default": 2, "description": "How many words to list."},
				"share": {"type": ["number", "null"], "exclusiveMinimum": 0, "exclusiveMaximum": 1.5},
				"order": {"enum": ["up", "down"]},
				"options": {"type": "object", "properties": {"format": {"const": 1}}, "required": ["format"], "additionalProperties": false}}}}
	]`), &want))
	for _, tool := range want {
		i := slices.IndexFunc(listed.Tools, func(got fields) bool { return got["name"] == tool["name"] })
		if i < 0 {
			t.Fatalf("%s is not offered", tool["name"])
		}
		for key, value := range tool {
			check.Equal(t, key, listed.Tools[i][key], value)
		}
	}
	reply := s.call("project-test", fields{"files": []string{"a b", "-c"}, "match": "slow"})
	check.Equal(t, "the words", reply.Stdout, "[-q][-k=slow][--][a b][-c]")
}
