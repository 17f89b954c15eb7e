package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/wasm"
	"github.com/shellhost/shellhost/plugins/shell"
)

// maxToolName is MCP's bound.
const maxToolName = 128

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
}

// A plugin is a Plugin that has been checked. Its module and tools are set when the Host has loaded.
type plugin struct {
	*Plugin
	wasm   []byte // dropped once it is compiled
	module *wasm.Module
	tools  []Tool
}

func (p *Plugin) isBuiltin() bool { return p.Name == BuiltinName && p.Path == "" && p.Wasm == nil }

// prefix is what goes before the names of its tools.
func (p *Plugin) prefix() string {
	if p.isBuiltin() {
		return ""
	}
	return p.Name + "-"
}

// checkPlugins finds every mistake that can be found without compiling a module.
func (h *Host) checkPlugins() error {
	for i := range h.cfg.Plugins {
		p := &h.cfg.Plugins[i]
		if slices.ContainsFunc(h.plugins, func(other *plugin) bool { return other.Name == p.Name }) {
			return fmt.Errorf("two plugins are named %s", p.Name)
		}
		code, err := p.check(&h.cfg)
		if err != nil {
			return p.describe(err)
		}
		h.plugins = append(h.plugins, &plugin{Plugin: p, wasm: code})
	}
	return h.sandboxes.Check()
}

// load compiles the plugins side by side, and checks the names of their tools.
func (h *Host) load(ctx context.Context) error {
	shared := wasm.Source{CacheDir: h.cfg.CacheDir, Code: (*wasm.CodeCache)(h.cfg.CodeCache), Logger: h.cfg.Logger}
	if h.sandboxes.CacheIsWritable() { // Whoever can write the cache can run code in the host.
		h.cfg.Logger.Warn("the cache lies under a write path, so plugins are compiled afresh at each start", "cache", shared.CacheDir)
		shared.CacheDir = ""
	}
	errs := make([]error, len(h.plugins))
	var compiling sync.WaitGroup
	for i, p := range h.plugins {
		compiling.Go(func() { errs[i] = p.compile(ctx, shared) })
	}
	compiling.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}

	owners := map[string]string{}
	for _, p := range h.plugins {
		for _, tool := range p.tools {
			if other, ok := owners[tool.Name]; ok {
				return fmt.Errorf("plugins %s and %s both offer a tool called %s; rename one plugin", other, p.Name, tool.Name)
			}
			if len(tool.Name) > maxToolName {
				return p.describe(fmt.Errorf("the tool name %s is longer than %d bytes", tool.Name, maxToolName))
			}
			owners[tool.Name] = p.Name
		}
	}
	return nil
}

// check checks the plugin's name, grant and pin, and returns its module.
func (p *Plugin) check(cfg *Config) (code []byte, err error) {
	const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if p.Name == "" || strings.Trim(p.Name, nameBytes) != "" {
		return nil, errors.New("a name must be letters, digits, _ and -")
	}
	if p.Grant.Confine != nil && p.Grant.Unconfined {
		return nil, errors.New("its grant has both Confine and Unconfined; set one")
	}
	if _, err := p.policy(cfg, cfg.Workspace); err != nil {
		return nil, err
	}
	switch code = p.Wasm; {
	case p.isBuiltin():
		code = shell.Wasm()
	case (p.Path == "") == (p.Wasm == nil):
		return nil, errors.New("give it exactly one of a path and Wasm bytes")
	case p.Path != "":
		if code, err = os.ReadFile(p.Path); err != nil {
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

func (p *Plugin) policy(cfg *Config, workspace string) (*policy.Policy, error) {
	g := p.Grant
	return policy.New(
		policy.Grant{Plugin: p.Name, Allow: g.Allow, Deny: g.Deny, SetEnv: g.SetEnv, PassEnv: g.PassEnv, Stdin: g.Stdin},
		policy.Scope{Workspace: workspace, Shell: cfg.Shell, Environ: cfg.Environ, Secrets: cfg.Secrets, Files: paths.Local{}},
	)
}

// describe says which plugin and file an error is about.
func (p *Plugin) describe(err error) error {
	name := cmp.Or(p.Name, `""`)
	if p.Path != "" && !strings.Contains(err.Error(), p.Path) {
		name += " (" + p.Path + ")"
	}
	return fmt.Errorf("plugin %s: %w", name, err)
}

func (p *plugin) compile(ctx context.Context, source wasm.Source) (err error) {
	source.Name, source.Config, source.Memory, source.ComputeTime = p.Name, p.Config, p.Memory, p.ComputeTime
	source.Wasm, p.wasm = p.wasm, nil
	if p.module, err = wasm.Load(ctx, source); err != nil {
		return p.describe(err)
	}
	for _, tool := range p.module.Tools() {
		tool.Name = p.prefix() + tool.Name
		p.tools = append(p.tools, Tool(tool))
	}
	return nil
}
