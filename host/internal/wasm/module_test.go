package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/wasm/rewrite"
)

// edited returns the probe with some names replaced by others of the same length.
func edited(pairs ...string) Source {
	source := probe()
	source.Wasm = []byte(strings.NewReplacer(pairs...).Replace(string(probeWasm)))
	return source
}

func listing(tools string) Source {
	source := probe()
	source.Config["tools"] = tools
	return source
}

// exporting returns the probe with its two exports renamed.
func exporting(list, call string) Source {
	name := func(s string) string { return string(rune(len(s))) + s }
	source := probe()
	at := bytes.Index(probeWasm, []byte(name("memory")+"\x02")) - 2 // the section's size, and then its count
	section := string(probeWasm[at+1 : at+1+int(probeWasm[at])])
	renamed := strings.NewReplacer(name("list_tools"), name(list), name("call_tool"), name(call)).Replace(section)
	source.Wasm = slices.Concat(probeWasm[:at], []byte(name(renamed)), probeWasm[at+1+len(section):])
	return source
}

func TestLoadRefusesByName(t *testing.T) {
	small, trapping := probe(), probe()
	small.Memory = 64 << 10
	trapping.Config["listTraps"] = "yes"
	for _, c := range []struct {
		want   string
		source Source
	}{
		{"not a WebAssembly binary", Source{Wasm: []byte("not a module")}},
		{"not a WebAssembly binary", Source{}},
		{"cut short", Source{Wasm: probeWasm[:len(probeWasm)/2]}},
		{`imports "extism:host/user.shell_lost"`, edited("shell_list", "shell_lost")},
		{`"extism:host/env.load_u16", which the host does not have`, edited("load_u64", "load_u16")},
		{`"shellhost:runtime_abcd.fd_write"`, edited("wasi_snapshot_preview1", "shellhost:runtime_abcd")},
		{`"fd_wrote" is not exported in module "wasi_snapshot_preview1"`, edited("fd_write", "fd_wrote")},
		{"extism:host/env.var_get]: signature mismatch", edited("var_set", "var_get")},
		{"must export list_tools and call_tool", exporting("list_tools", "call")},
		{"-buildmode=c-shared", exporting("_start", "other")},
		{"but its memory is 64KiB", small},
		{"list_tools trapped: unreachable", trapping},
		{`tool "a": bad inputSchema`, listing(`{"name":"a"}`)},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := Load(t.Context(), c.source)
			wantError(t, err, c.want)
		})
	}
}

func TestToolsAndImports(t *testing.T) {
	const tool = `{"name":"a.b-c_1","title":"T","description":"D","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}`
	for _, list := range []string{`{"tools":[` + tool + `,"outputSchema":null,"unknown":1}]}`, tool + "}"} {
		m := mustLoad(t, listing(list))
		got, _ := json.Marshal(m.Tools())
		wantEqual(t, string(got), "["+tool+"}]")
		if imports := m.Imports(); !slices.Contains(imports, "extism:host/user.shell_list") || slices.Contains(imports, rewrite.Namespace+".tick") {
			t.Errorf("got imports %q", imports)
		}
	}
}

func TestBothShapesOfInput(t *testing.T) {
	wantEqual(t, structured(t, newPool(t, probe()), "input", `{"a":1}`, nil),
		`{"request":{"name":"input","arguments":{"a":1}},"context":{"id":"1","_meta":{}}}`)
	wantEqual(t, structured(t, newPool(t, exporting("describe", "call")), "input", "", nil),
		`{"params":{"name":"input","arguments":{}}}`)
}

func TestConfigAndVars(t *testing.T) {
	source := probe()
	source.Config["shellhost.abi"] = "forged"
	log := logTo(&source)
	p := newPool(t, source)
	structured(t, p, "abi", "", nil)
	if !strings.HasSuffix(log.String(), "text=1\n") {
		t.Errorf("the log has %q", log)
	}
	structured(t, p, "remember", `{"a":1}`, nil)
	wantEqual(t, structured(t, p, "recall", "", nil), `{"a":1}`)
}

func TestNoShellsWhileListing(t *testing.T) {
	source := probe()
	source.Config["listAsks"] = "yes"
	log := logTo(&source)
	mustLoad(t, source)
	if !strings.Contains(log.String(), `\"code\":\"denied\"`) {
		t.Errorf("the plugin got %q", log)
	}
}

func TestLoadCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Load(ctx, probe()); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
