package config

import (
	"errors"
	"fmt"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/policy"
)

// DecodePlugin lays a plugin's entry from another file over p. Keys that the entry
// lacks leave p as it is, but tools replaces its module, its config and what it may run.
// Only the packages of this module can make an entry.
func DecodePlugin(file string, entry *document.Value, p *host.Plugin) error {
	d := newDecoder(file)
	if err := d.checkSize(entry); err != nil {
		return err
	}
	return d.plugin(entry, p)
}

// plugin decodes an entry, and checks what no single key shows.
func (d decoder) plugin(entry *document.Value, p *host.Plugin) error {
	if err := d.object(entry, d.pluginKeys(p)); err != nil {
		return err
	}
	return d.each(entry, func(key, _ *document.Value) error {
		if key.Text == "tools" {
			return d.tools(entry, p)
		}
		if key.Text == "binPath" && len(p.Grant.BinPath) > 0 && policy.IsOpen(p.Grant.Allow) {
			return d.errorAt(key, policy.ErrOpenBinPath.Error())
		}
		return nil
	})
}

func (d decoder) plugins(v *document.Value, cfg *host.Config) error {
	cfg.Plugins = nil
	return d.each(v, func(key, entry *document.Value) error {
		name := key.Text
		p := host.Plugin{Name: name}
		builtin := name == host.BuiltinName
		if builtin {
			p = host.Builtin()
		}
		switch err := d.plugin(entry, &p); {
		case p.Path == "" && entry.Get("tools") == nil && d.pluginKeys(&p)[name] != nil:
			return errors.New("this is read as a plugin's name; indent it below the plugin that it belongs to")
		case err != nil:
			return err
		case builtin && p.Path != "":
			return errors.New("this plugin is built in and takes no path; give yours another name")
		case !builtin && p.Path == "" && p.Wasm == nil:
			return fmt.Errorf("a plugin needs a path, such as path: %s.wasm, or tools, indented below its name; only %s is built in", name, host.BuiltinName)
		}
		cfg.Plugins = append(cfg.Plugins, p)
		return nil
	})
}

func (d decoder) pluginKeys(p *host.Plugin) map[string]setter {
	g := &p.Grant
	return map[string]setter{
		"path":        one(&p.Path, d.parsePath),
		"tools":       func(*document.Value) error { return nil }, // They are decoded last.
		"sha256":      func(v *document.Value) error { return digest(v, p) },
		"version":     note,
		"description": note,
		"why":         note,
		"source":      note,
		"allow":       d.list(&g.Allow, parseRule),
		"deny":        d.list(&g.Deny, parseRule),
		"ask":         d.list(&g.Ask, parseRule),
		"binPath":     d.list(&g.BinPath, parseBinPath),
		"stdin":       one(&g.Stdin, document.ParseBool),
		"setEnv":      d.list(&g.SetEnv, parseName),
		"passEnv":     d.list(&g.PassEnv, parseName),
		"shells":      one(&g.AllShells, choice("own", "all")),
		"confine":     func(v *document.Value) error { return d.confine(v, g) },
		"config":      func(v *document.Value) error { return d.extismConfig(v, p) },
		"memory":      one(&p.Memory, parseMemory),
		"computeTime": one(&p.ComputeTime, document.ParseDuration),
		"eachShell":   func(v *document.Value) error { return d.eachShell(v, p) },
		"maxWait":     one(&p.MaxWait, document.ParseDuration),
	}
}

// note checks a text that is for people, and for the commands that pack and update plugins. The host does not use it.
func note(v *document.Value) error {
	_, err := text(v)
	return err
}

// digest refuses an empty pin, which is what a template leaves when its variable is unset.
func digest(v *document.Value, p *host.Plugin) error {
	s, err := text(v)
	if err == nil {
		p.SHA256, err = parseDigest(s)
	}
	return err
}

func (d decoder) eachShell(v *document.Value, p *host.Plugin) error {
	l := &p.EachShell
	return d.object(v, map[string]setter{"memory": one(&l.Memory, parseSize), "processes": one(&l.Processes, parseCount)})
}

func (d decoder) extismConfig(v *document.Value, p *host.Plugin) error {
	p.Config = map[string]string{}
	return d.each(v, func(key, entry *document.Value) (err error) {
		p.Config[key.Text], err = text(entry)
		return err
	})
}
