package host_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const module = "github.com/shellhost/shellhost/"

// goList returns a line for each package, with the module's prefix left out.
func goList(t *testing.T, env []string, arguments ...string) []string {
	t.Helper()
	list := exec.Command("go", append([]string{"list"}, arguments...)...)
	list.Dir, list.Env = "..", append(list.Environ(), env...)
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list %v: %v", arguments, err)
	}
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(string(out), module, "./")), "\n")
}

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

// Imports point the way a call goes: mcpserver, host, policy, tracker, proc.
func TestImportGraph(t *testing.T) {
	// The packages of this module that each part may import. The first match counts.
	layers := []struct {
		part string
		may  []string
	}{
		{"./abi", nil},
		{"./tracker/internal", []string{"./tracker/internal"}},
		{"./tracker", []string{"./tracker/internal"}},
		{"./plugins/sdk", []string{"./plugins/sdk"}},
		{"./plugins", []string{"./plugins", "./abi"}},
		{"./host/internal/wasm", []string{"./abi", "./host/internal/wasm"}},
		{"./host/internal/policy", []string{"./abi", "./tracker"}},
		{"./host/internal/audit", []string{"./abi"}},
	}
	// The only packages that may import each library.
	libraries := map[string][]string{
		"github.com/extism":               {"./host/internal/wasm"},
		"github.com/tetratelabs":          {"./host/internal/wasm"},
		"github.com/modelcontextprotocol": {"./host/mcpserver"},
		"github.com/creack/pty":           {"./tracker/internal/proc"},
		"github.com/spf13/cobra":          {"./host/cmd"},
	}
	belowHost := []string{"./abi", "./tracker", "./plugins/shell", "./host/internal/wasm", "./host/internal/policy", "./host/internal/audit"}

	packages := goList(t, nil, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	check.Equal(t, "the tracker is among the packages", slices.ContainsFunc(packages, func(line string) bool { return strings.HasPrefix(line, "./tracker ") }), true)
	for _, line := range packages {
		words := strings.Fields(line)
		path := words[0]
		for _, imported := range words[1:] {
			allowed := true
			for library, users := range libraries {
				allowed = allowed && (!under(imported, library) || under(path, users...))
			}
			for _, layer := range layers {
				if under(path, layer.part) && under(imported, ".") {
					allowed = under(imported, layer.may...)
					break
				}
			}
			if path == "./host" && under(imported, ".") {
				allowed = under(imported, belowHost...)
			}
			if first, _, _ := strings.Cut(imported, "/"); !allowed || under(path, "./abi") && strings.Contains(first, ".") {
				t.Errorf("%s must not import %s", path, imported)
			}
		}
	}
}

// This is what has a supervisor take over before other packages initialize.
func TestSupervisorDoesNotNeedPackageOS(t *testing.T) {
	deps := goList(t, []string{"GOOS=linux"}, "-deps", "./tracker/internal/proc/supervisor")
	check.Equal(t, "it needs syscall", slices.Contains(deps, "syscall"), true)
	check.Equal(t, "it needs os or time", slices.Contains(deps, "os") || slices.Contains(deps, "time"), false)
}
