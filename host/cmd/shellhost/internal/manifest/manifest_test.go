package manifest

import (
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const lint = `
plugins:
  lint:
    path: lint.wasm
    sha256: 0000000000000000000000000000000000000000000000000000000000000001
    source: /elsewhere
    version: 1.10
    why: It runs ruff.
    allow: [ruff check *]
    stdin: false
    confine: {write: [.ruff_cache], hide: [~]}
    config: {mode: 010, jobs: 4}
`

// The fixture is a module with no code, as format 1 was first written. It must never change.
func TestFormat1IsWrittenAndRead(t *testing.T) {
	stored, err := os.ReadFile("testdata/format1.wasm")
	check.Must(t, err)
	m, want, err := FromConfig("/lint/shellhost.yaml", []byte(lint))
	check.Must(t, err)
	for _, module := range [][]byte{[]byte(header), stored, appendSection(appendSection([]byte(header), []byte("one")), []byte("two"))} {
		packed, err := m.Pack(module)
		check.Must(t, err)
		check.Equal(t, "the packed module", string(packed), string(stored))
	}

	m, err = Read(stored)
	check.Must(t, err)
	got, err := m.Plugin()
	check.Must(t, err)
	want.Path = ""
	want.SHA256 = ""
	check.Equal(t, "the plugin", got, want)
}

func TestReadRefuses(t *testing.T) {
	with := func(text string) string { return string(appendSection([]byte(header), []byte(text))) }
	entry := func(text string) string { return with(`{"format":1,"name":"p","entry":` + text + `}`) }
	for _, test := range []struct{ module, want string }{
		{"#!/bin/sh", "not a WebAssembly binary"},
		{"\x00asm\x0d\x00\x01\x00", "not as a component"},
		{entry(`{}`)[:20], "cut short"},
		{entry(`{}`) + entry(`{}`)[len(header):], "several manifests"},
		{with(`{"format":2,"plugins":[]}`), "has format 2, and this shellhost reads format 1; upgrade shellhost"},
		{with(`{"name":"p","entry":{}}`), "no format"},
		{with(`[1]`), "no format"},
		{with("format: 1\nname: p\nentry: {}"), "damaged"},
		{entry(`"allow: ['*']"`), "damaged"},
		{entry("{\"why\":\"\xff\"}"), "not UTF-8"},
		{entry(`{"why":"` + strings.Repeat("x", maxSize) + `"}`), "limit of 64 KiB"},
		{entry(`{"allow":[],"allow":["*"]}`), `"allow" twice`},
		{entry(`{"confine":{"network":"none","network":"inet"}}`), `"network" twice`},
		{entry(`{"path":"other.wasm"}`), "has path"},
		{entry(`{"sha256":"00"}`), "has sha256"},
		{entry(`{"source":"git"}`), "has source"},
		{entry(`{"tools":{}}`), "has tools"},
		{entry(`{"<<":{"allow":["*"]}}`), `unknown key "<<"`},
		{entry(`{"confine":{"gpu":true}}`), `needs a newer shellhost: unknown key "gpu"`},
		{entry(`{"allow":["a\nb"]}`), "several lines"},
	} {
		if _, err := Read([]byte(test.module)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.100q: got %v, want %q", test.module, err, test.want)
		}
	}
}

func TestFromConfigNeedsOneModule(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "no plugin to pack",
		"plugins:":                              "no plugin to pack",
		"plugins: {shell: {}}":                  "no plugin to pack",
		"plugins: {a: {path: a}, b: {path: b}}": "2 plugins (a, b)",
		"plugins: {../x: {path: a}}":            "cannot name a plugin",
		"plugins: {a: {path: a, alow: []}}":     "c.yaml:1: unknown key",
		"plugins: {a: {tools: {t: {description: T., run: [id]}}}}": "no module to pack",
	} {
		if _, _, err := FromConfig("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
