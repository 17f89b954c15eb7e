package install

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/manifest"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/registry"
	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/wasm"
	"github.com/shellhost/shellhost/plugins/bundled"
)

// ErrFetch marks the failure of a registry, which is no fault of the command line.
var ErrFetch = errors.New("cannot fetch")

// A Module is what a source contains.
type Module struct {
	// Source finds it again from any folder. It is empty for a pipe.
	Source string
	// Manifest is nil if it has none.
	Manifest *manifest.Manifest
	SHA256   string
	wasm     []byte
}

// IsBundled reports whether a source is one of the plugins in this program. That name
// never means a file, so that a cloned repository cannot put its own in the way.
func IsBundled(source string) bool { return slices.Contains(bundled.Names(), source) }

// Fetch gets the module from a bundled name, a registry or a file. A relative file starts at dir, which is absolute.
func Fetch(ctx context.Context, source, dir string, untrusted paths.Untrusted) (*Module, error) {
	m := &Module{Source: source}
	var err error
	switch {
	case IsBundled(source):
		m.wasm, err = packBundled(source)
	case strings.Contains(source, "://"):
		m.wasm, err = download(ctx, source, untrusted)
	default:
		m.Source, m.wasm, err = readFile(source, dir)
	}
	if err != nil {
		return nil, err
	}
	if m.Manifest, err = manifest.Read(m.wasm); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	m.SHA256 = digest(m.wasm)
	return m, nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// packBundled gives a bundled module its manifest, from which an update learns what the operator has since edited.
func packBundled(name string) ([]byte, error) {
	module, moduleErr := bundled.Module(name)
	text, configErr := bundled.Config(name)
	if err := errors.Join(moduleErr, configErr); err != nil {
		return nil, err
	}
	m, _, err := manifest.FromConfig("/"+name+"/shellhost.yaml", text)
	if err != nil {
		return nil, err
	}
	return m.Pack(module)
}

func download(ctx context.Context, source string, untrusted paths.Untrusted) ([]byte, error) {
	ref, err := registry.Parse(source)
	if err != nil {
		return nil, err
	}
	module, err := ref.Fetch(ctx, wasm.MaxSize, untrusted)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrFetch, source, err)
	}
	return module, nil
}

func readFile(source, dir string) (path string, module []byte, err error) {
	path = locate(source, dir)
	info, err := os.Stat(path)
	if source == "" || errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("there is no file %q; a source is a file, %sREGISTRY/NAME:TAG, or one of %s", source, registry.Scheme, strings.Join(bundled.Names(), ", "))
	} else if err != nil {
		return "", nil, err
	}
	module, err = bounded.ReadFile(path, "a module", wasm.MaxSize)
	if !info.Mode().IsRegular() || path == "/dev/stdin" || paths.Within("/dev/fd", path) { // It would be something else next time.
		path = ""
	}
	return path, module, err
}

// locate makes a path absolute, as the configuration's loader would.
func locate(path, dir string) string {
	if first, rest, _ := strings.Cut(path, "/"); first == "~" || first == "$HOME" || first == "${HOME}" {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return paths.Abs(dir, path)
}
