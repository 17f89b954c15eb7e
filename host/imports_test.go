package host_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const module = "github.com/shellhost/shellhost/"

// imports returns what each package of the module imports, on any system and
// outside its tests. The module's own packages are written as ./host.
//
// It reads the files itself, because go test reuses a result unless a file
// that the test process opened has changed. What go list opens does not count.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	graph := map[string][]string{}
	check.Must(t, fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "testdata", "node_modules", "target"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		check.Must(t, err)
		pkg := "./" + path.Dir(name)
		for _, spec := range file.Imports {
			graph[pkg] = append(graph[pkg], strings.Replace(strings.Trim(spec.Path.Value, `"`), module, "./", 1))
		}
		return nil
	}))
	return graph
}

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

// Imports point the way a call goes: command, mcpserver, host, call, launch, sandbox, tracker, proc.
func TestImportGraph(t *testing.T) {
	// The packages of this module that each part may import. The first match counts.
	layers := []struct {
		part string
		may  []string
	}{
		{"./abi", []string{"./abi"}},
		{"./tracker", []string{"./tracker/internal"}},
		{"./plugins/sdk", []string{"./plugins/sdk"}},
		{"./plugins", []string{"./plugins", "./abi"}},
		{"./host/internal/wasm", []string{"./abi", "./host/internal/wasm"}},
		// All of host/internal lies below host, and all else in its folder uses it.
		{"./host/internal", []string{"./abi", "./tracker", "./host/internal"}},
		{"./host/cmd", []string{"."}},
		{"./host/config", []string{"./abi", "./host", "./plugins/declared"}},
		{"./host/hosttest", []string{"./abi", "./tracker", "./host"}},
		{"./host/mcpserver", []string{"./abi", "./tracker", "./host"}},
		{"./host", []string{"./abi", "./tracker", "./plugins/shell", "./host/internal"}},
		{"./examples", []string{"."}},
	}
	// The only packages that may import each library.
	libraries := map[string][]string{
		"github.com/extism":               {"./host/internal/wasm"},
		"github.com/tetratelabs":          {"./host/internal/wasm"},
		"github.com/modelcontextprotocol": {"./host/mcpserver"},
		"github.com/creack/pty":           {"./tracker/internal/proc"},
		"go.yaml.in":                      {"./host/internal/document", "./abi/internal"},
		"github.com/spf13/cobra":          {"./host/cmd"},
		"golang.org/x/net":                {"./host/internal/sandbox/egress"},
		"github.com/tailscale/hujson":     {"./host/cmd/shellhost/internal/setup"},
		"github.com/pelletier":            {"./host/cmd/shellhost/internal/setup", "./host/internal/sandbox/tools"},
		"oras.land":                       {"./host/cmd/shellhost/internal/registry"},
		"github.com/segmentio":            {"./host/internal/wasm"},
	}
	// The only packages that may import each step on the way to a process.
	steps := map[string][]string{
		"./host/internal/call":    {"./host"},
		"./host/internal/launch":  {"./host", "./host/internal/call", "./host/hosttest/internal/scenario"},
		"./host/internal/sandbox": {"./host", "./host/internal/launch"},
		"./host/internal/session": {"./host/internal/launch"},
	}
	allowed := func(pkg, imported string) bool {
		if users, ok := steps[imported]; ok {
			return slices.Contains(users, pkg)
		}
		for library, users := range libraries {
			if under(imported, library) && !under(pkg, users...) {
				return false
			}
		}
		for _, layer := range layers {
			if under(pkg, layer.part) && under(imported, ".") {
				return under(imported, layer.may...)
			}
		}
		first, _, _ := strings.Cut(imported, "/")
		switch {
		case under(pkg, "./abi") && !under(pkg, "./abi/internal"): // Plugins import it, so it needs only the standard library.
			return !strings.Contains(first, ".")
		case pkg == "./host/internal/policy": // It touches no files.
			return first != "os"
		}
		return !under(imported, ".")
	}

	graph := imports(t)
	check.Equal(t, "host is seen to import tracker", slices.Contains(graph["./host"], "./tracker"), true)
	for pkg, all := range graph {
		for _, imported := range all {
			if !allowed(pkg, imported) {
				t.Errorf("%s must not import %s", pkg, imported)
			}
		}
	}
}

// This is what has a supervisor take over before other packages initialize.
func TestSupervisorDoesNotNeedPackageOS(t *testing.T) {
	list := exec.Command("go", "list", "-deps", module+"tracker/internal/proc/supervisor")
	list.Env = append(os.Environ(), "GOOS=linux")
	out, err := list.Output()
	check.Must(t, err)
	deps := strings.Fields(string(out))
	check.Equal(t, "it needs syscall", slices.Contains(deps, "syscall"), true)
	check.Equal(t, "it needs os or time", slices.Contains(deps, "os") || slices.Contains(deps, "time"), false)
}
