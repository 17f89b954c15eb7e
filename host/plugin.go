package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/wasm"
	"github.com/shellhost/shellhost/plugins/shell"
)

// Tool describes a tool as MCP does.
type Tool struct {
	// Name is <plugin>-<tool>; the built-in plugin's tools have no prefix.
	Name        string `json:"name"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// InputSchema is a JSON Schema of type object. OutputSchema and Annotations may be nil.
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Annotations  json.RawMessage `json:"annotations,omitempty"`
	// Meta is the tool's _meta, a JSON object of hints to MCP clients, or nil.
	Meta json.RawMessage `json:"_meta,omitempty"`
}

// A plugin is a Plugin that has been checked. Its module and tools are set when the Host has loaded.
type plugin struct {
	*Plugin
	wasm   []byte // dropped once it is compiled
	module *wasm.Module
	tools  []Tool
	// calls counts those in flight, for which a reload keeps the module. Each is added under its client's mutex, while the client has the plugin.
	calls sync.WaitGroup
}

func (p *Plugin) isBuiltin() bool { return p.Name == BuiltinName && p.Path == "" && p.Wasm == nil }

// prefix is what goes before the names of its tools.
func (p *Plugin) prefix() string {
	if p.isBuiltin() {
		return ""
	}
	return p.Name + "-"
}

// check checks the plugin's name and pin, and returns its module.
func (p *Plugin) check() (code []byte, err error) {
	if err := checkName(p.Name); err != nil {
		return nil, err
	}
	code = p.Wasm
	switch {
	case p.isBuiltin():
		code = shell.Wasm()
	case (p.Path == "") == (p.Wasm == nil):
		return nil, errors.New("give it exactly one of a path and Wasm bytes")
	case p.Path != "":
		if code, err = bounded.ReadFile(p.Path, "a module", wasm.MaxSize); err != nil {
			return nil, err
		}
	}
	if p.SHA256 != "" {
		sum := sha256.Sum256(code)
		if actual := hex.EncodeToString(sum[:]); !strings.EqualFold(actual, p.SHA256) {
			return nil, fmt.Errorf("its sha256 is %s, not the pinned %s; if you trust this file, update the pin", actual, p.SHA256)
		}
	}
	return code, nil
}

func checkName(name string) error {
	const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name == "" || strings.Trim(name, nameBytes) != "" {
		return errors.New("a name must be letters, digits, _ and -")
	}
	return nil
}

// label names the plugin and its file, for errors.
func (p *Plugin) label() string {
	label := "plugin " + cmp.Or(p.Name, `""`)
	if p.Path != "" {
		label += " (" + p.Path + ")"
	}
	return label
}

// describe says which plugin an error is about, and which file unless the error does.
func (p *Plugin) describe(err error) error {
	if p.Path != "" && strings.Contains(err.Error(), p.Path) {
		return fmt.Errorf("plugin %s: %w", p.Name, err)
	}
	return fmt.Errorf("%s: %w", p.label(), err)
}

func (p *plugin) compile(ctx context.Context, source wasm.Source) (err error) {
	source.Name = p.Name
	source.Config = p.Config
	source.Memory = p.Memory
	source.ComputeTime = p.ComputeTime
	source.Wasm = p.wasm
	p.wasm = nil
	if p.module, err = wasm.Load(ctx, source); err != nil {
		return p.describe(err)
	}
	for _, tool := range p.module.Tools() {
		tool.Name = p.prefix() + tool.Name
		p.tools = append(p.tools, Tool(tool))
	}
	return nil
}
