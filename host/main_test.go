package host_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.uber.org/goleak"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/schema"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// shared has what is costly to make for each test: compiled plugins.
var shared string

func TestMain(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "host-test-"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(shared)
		os.Exit(code)
	}))
}

var relayWasm = sync.OnceValue(func() string {
	path := filepath.Join(shared, "relay.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-o", path, "./testdata/relay")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	return path
})

func relay(name string) host.Plugin {
	return host.Plugin{Name: name, Path: relayWasm(), Grant: host.Grant{Allow: []string{"*"}}}
}

type args = map[string]any

// patient is a timeout for what should happen at once.
const patient = 30_000

// An agent is a client whose replies are checked against the schemas.
type agent struct {
	*host.Client
	t    testing.TB
	host *host.Host
	dir  string
}

// newAgent loads the built-in plugin, unless cfg names plugins.
func newAgent(t testing.TB, cfg host.Config) *agent {
	t.Helper()
	cfg.Workspace = t.TempDir()
	cfg.CacheDir = shared
	home := cfg.Workspace
	if slices.ContainsFunc(cfg.Plugins, func(p host.Plugin) bool { return p.Grant.Confine != nil }) {
		home = t.TempDir() // Confined shells cannot have it for a workspace.
	}
	if !slices.ContainsFunc(cfg.Environ, func(entry string) bool { return strings.HasPrefix(entry, "HOME=") }) {
		cfg.Environ = append(cfg.Environ, "HOME="+home)
	}
	cfg.Environ = append(cfg.Environ, "PATH="+os.Getenv("PATH"), "LANG=C.UTF-8", "PAGER=less", "EDITOR=vi")
	cfg.Approvals = cmp.Or(cfg.Approvals, host.Approvals(filepath.Join(t.TempDir(), "approvals.json")))
	if cfg.Plugins == nil {
		cfg.Plugins = []host.Plugin{host.Builtin()}
	}
	h, err := host.New(t.Context(), cfg)
	check.Must(t, err)
	t.Cleanup(func() { check.Equal(t, "closing", h.Close(), nil) })
	return (&agent{t: t, host: h, dir: cfg.Workspace}).another("agent", host.ClientOptions{})
}

func (a *agent) another(name string, opts host.ClientOptions) *agent {
	a.t.Helper()
	c, err := a.host.Client(name, opts)
	check.Must(a.t, err)
	return &agent{c, a.t, a.host, cmp.Or(opts.Workspace, a.dir)}
}

// A reply is any of the replies, or a refusal.
type reply struct {
	abi.ShellReply
	abi.ListReply
	Error, ApprovalID string
	Code              abi.Code
	Replies           []reply // of the relay plugin
}

var outputSchemas = sync.OnceValue(func() map[string]*jsonschema.Resolved {
	resolved := map[string]*jsonschema.Resolved{}
	for tool, text := range map[string]string{"shellStart": schema.ShellReply, "shellMessage": schema.ShellReply, "listShells": schema.ListReply} {
		var s jsonschema.Schema
		err := json.Unmarshal([]byte(text), &s)
		if err == nil {
			resolved[tool], err = s.Resolve(nil)
		}
		if err != nil {
			panic(err)
		}
	}
	return resolved
})

func (a *agent) call(tool string, arguments any) (r reply) {
	a.t.Helper()
	result, err := a.Call(a.t.Context(), tool, arguments)
	check.Must(a.t, err)
	var value any
	if err := cmp.Or(json.Unmarshal([]byte(result.Text()), &value), json.Unmarshal(result.StructuredContent, &r)); err != nil {
		a.t.Fatal(err)
	}
	if s := outputSchemas()[tool]; s != nil {
		check.Equal(a.t, "the schema's verdict", s.Validate(value), nil)
	}
	check.Equal(a.t, "isError", result.IsError, r.Code != "")
	return r
}

func with(more []args, key string, value any) args {
	all := args{key: value}
	for _, m := range more {
		maps.Copy(all, m)
	}
	return all
}

func (a *agent) start(command string, more ...args) reply {
	a.t.Helper()
	return a.call("shellStart", with(more, "command", command))
}

func (a *agent) message(shell reply, more ...args) reply {
	a.t.Helper()
	return a.call("shellMessage", with(more, "shellId", shell.ShellID))
}

func (a *agent) list(arguments args) reply {
	a.t.Helper()
	return a.call("listShells", arguments)
}

func (a *agent) made(name string) bool {
	_, err := os.Stat(filepath.Join(a.dir, name))
	return err == nil
}

// hasFields compares the JSON fields of got that want names. Nil stands for an absent one.
func hasFields(t testing.TB, what string, got any, want args) {
	t.Helper()
	decoded := func(value any) (fields args) {
		text, err := json.Marshal(value)
		check.Must(t, cmp.Or(err, json.Unmarshal(text, &fields)))
		return fields
	}
	all, named := decoded(got), args{}
	for name := range want {
		named[name] = all[name]
	}
	check.Equal(t, what, named, decoded(want))
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

func refused(t testing.TB, r reply, code abi.Code, naming string) {
	t.Helper()
	check.Equal(t, "code", r.Code, code)
	contains(t, r.Error, naming)
}
