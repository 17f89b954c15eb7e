// Package config reads a configuration file into a host.Config. It takes what
// people type, and answers a mistake with its file, its line and the mend.
package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/document"
)

// TokenEnv names the variable with the bearer token of an HTTP host that has no clients.
const TokenEnv = "SHELLHOST_TOKEN"

// The largest size of a file, as it stands and with its aliases written out.
const maxSize, maxExpanded = 1 << 20, 4 << 20

// File is a loaded configuration.
type File struct {
	// Host has what the file says, and zero values for the rest.
	Host host.Config
	// Clients are those that may call a host that serves HTTP.
	Clients []Client
}

// Client is a caller with a bearer token of its own.
type Client struct {
	// TokenEnv names the environment variable that has its token.
	Name, TokenEnv string
	// Workspace is empty for the host's.
	Workspace string
	// Plugins is nil for all of them.
	Plugins []string
}

// Load reads the file at path. An empty path gives the defaults. It opens
// none of the files that the configuration names.
func Load(path string) (*File, error) { return newDecoder(path).load() }

func (d decoder) load() (*File, error) {
	path := d.file
	f := &File{Host: host.Config{Plugins: []host.Plugin{host.Builtin()}, Secrets: []string{TokenEnv}}}
	if path == "" {
		return f, nil
	}
	data, err := bounded.ReadFile(path, "a configuration", maxSize)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	if err := d.decode(data, f); err != nil {
		return nil, err
	}
	abs, err := filepath.Abs(path)
	f.Host.Protected = []string{abs}
	return f, err
}

func (d decoder) decode(data []byte, f *File) error {
	root, err := document.Parse(d.file, data)
	if err != nil {
		return err
	}
	if err := d.checkSize(root); err != nil {
		return err
	}
	return d.place(d.root(root, f), root, "the file")
}

func (d decoder) root(v *document.Value, f *File) error {
	var clients *document.Value
	err := d.object(v, map[string]setter{
		"$schema":   func(*document.Value) error { return nil }, // for editors
		"workspace": one(&f.Host.Workspace, d.parsePath),
		"shell":     one(&f.Host.Shell, d.parseProgram),
		"login":     one(&f.Host.Login, document.ParseBool),
		"limits":    func(v *document.Value) error { return d.limits(v, &f.Host.Limits) },
		"plugins":   func(v *document.Value) error { return d.plugins(v, &f.Host) },
		"clients":   func(v *document.Value) error { clients = v; return nil },
	})
	if err != nil {
		return err
	}
	// Clients come last, because they name plugins.
	return d.place(d.clients(clients, f), clients, "clients")
}

func (d decoder) limits(v *document.Value, l *host.Limits) error {
	return d.object(v, map[string]setter{
		"runningShells":   one(&l.RunningShells, parseCount),
		"finishedShells":  one(&l.FinishedShells, parseCount),
		"outputPerStream": one(&l.OutputPerStream, parseSize),
		"outputTotal":     one(&l.OutputTotal, parseSize),
		"maxWait":         one(&l.MaxWait, document.ParseDuration),
	})
}

func (d decoder) clients(v *document.Value, f *File) error {
	var loaded []string
	for _, p := range f.Host.Plugins {
		loaded = append(loaded, p.Name)
	}
	parsePlugin := func(name string) (string, error) {
		if !slices.Contains(loaded, name) {
			return "", fmt.Errorf("no plugin is called %q; this file loads [%s]", name, strings.Join(loaded, ", "))
		}
		return name, nil
	}
	return d.each(v, func(key, entry *document.Value) error {
		c := Client{Name: key.Text}
		err := d.object(entry, map[string]setter{
			"tokenEnv":  one(&c.TokenEnv, parseTokenEnv),
			"workspace": one(&c.Workspace, d.parsePath),
			"plugins":   d.list(&c.Plugins, parsePlugin),
		})
		switch {
		case err != nil:
			return err
		case c.TokenEnv == "":
			return errors.New("a client needs tokenEnv, the name of the variable that has its token")
		case slices.ContainsFunc(f.Clients, func(other Client) bool { return other.TokenEnv == c.TokenEnv }):
			return fmt.Errorf("another client has tokenEnv %s too; give each its own token", c.TokenEnv)
		}
		f.Clients = append(f.Clients, c)
		f.Host.Secrets = append(f.Host.Secrets, c.TokenEnv)
		return nil
	})
}
