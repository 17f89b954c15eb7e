// Package hosttest tests a compiled plugin, written in any language, from Go.
//
// The plugin runs in the real host, behind its real grant and tracker. Its
// processes are scripted, unless Real is given: the programs need not be
// installed, every run is the same, and waiting costs no real time.
//
//	p := hosttest.Load(t, "git.wasm", hosttest.Allow("git status *"))
//	p.Expect("git status --porcelain=v2 -z").Stdout(fixture).Exit(0)
//	p.Want(p.Call("status", nil), `{"changes": []}`)
//
// The test fails on a command or a question that it does not expect, on an
// expectation that is not met, and on a shell that is left running.
//
// Placeholders work as in scenario files: <workspace> is the workspace's path, and <tmp>
// the TMPDIR of scripted shells; <shell1>, <shell2> and so on are the ids of the shells, in
// the order of their starts; and in what is expected, <any> is any value or any text.
package hosttest

import (
	"encoding/json"
	"maps"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest/internal/scenario"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/document"
)

// An Option changes how a plugin is loaded. Options apply in order.
type Option struct{ apply func(*scenario.Setup) error }

func option(change func(*scenario.Setup)) Option {
	return Option{func(s *scenario.Setup) error { change(s); return nil }}
}

// Allow adds rules to the plugin's grant, which at first allows nothing.
func Allow(rules ...string) Option {
	return Plugin(func(p *host.Plugin) { p.Grant.Allow = append(p.Grant.Allow, rules...) })
}

// ConfigFile takes the limits, and the plugin's grant and settings, from a
// configuration file. They replace those of earlier options.
func ConfigFile(path string) Option {
	return Option{func(s *scenario.Setup) error { return s.From(path) }}
}

// Plugin changes any of the plugin's settings.
func Plugin(change func(*host.Plugin)) Option {
	return option(func(s *scenario.Setup) { change(s.Plugin()) })
}

// Host changes the host's settings, such as Limits, or CacheDir, which is by
// default the user's. Its list of Plugins must stay as it is.
func Host(change func(*host.Config)) Option {
	return option(func(s *scenario.Setup) { change(&s.Host) })
}

// Files puts files, by path, in the temporary workspace. A path that ends in
// a slash is a folder, and a file that begins with #! is executable.
func Files(files map[string]string) Option {
	return option(func(s *scenario.Setup) {
		if s.Files == nil {
			s.Files = map[string]string{}
		}
		maps.Copy(s.Files, files)
	})
}

// Real runs real programs in the workspace, confined as the grant says.
func Real() Option { return option(func(s *scenario.Setup) { s.Real = true }) }

// compiled keeps each module's code for as long as the test binary runs. Every test has
// a host of its own, and reading the code from disk takes longer than the rest of a scripted test.
var compiled host.CodeCache

func apply(t testing.TB, setup *scenario.Setup, options []Option) {
	t.Helper()
	setup.Host.CodeCache = &compiled
	for _, o := range options {
		must(t, o.apply(setup))
	}
}

// Harness is one plugin in a host of its own. It is for the test's goroutine alone.
type Harness struct {
	t           testing.TB
	session     *scenario.Session
	leftRunning []string
	gaveUp      bool
}

// Load loads the module at path, or the tools that the configuration file at path declares.
// When the test ends, the harness checks what was still expected, ends all shells and removes the workspace.
func Load(t testing.TB, path string, options ...Option) *Harness {
	t.Helper()
	setup, err := scenario.NewSetup(path)
	must(t, err)
	apply(t, &setup, options)
	session, err := scenario.Open(t.Context(), setup)
	must(t, err)
	h := &Harness{t: t, session: session}
	t.Cleanup(func() {
		t.Helper()
		failures := session.Close(h.leftRunning)
		if !h.gaveUp {
			report(t, failures)
		}
	})
	return h
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func report(t testing.TB, failures []script.Failure) {
	t.Helper()
	for _, failure := range failures {
		t.Error(scenario.Describe(failure))
	}
}

// Workspace returns the folder in which commands run.
func (h *Harness) Workspace() string { return h.session.Workspace }

// Tools returns the plugin's tools, by the names that it gives them.
func (h *Harness) Tools() []host.Tool {
	h.t.Helper()
	tools, err := h.session.Tools(h.t.Context())
	h.check(err)
	return tools
}

// Call calls a tool, by the name that the plugin gives it. The arguments are
// nil, a json.RawMessage or a value to marshal. It stops the test if the plugin
// starts the wrong command, brings on the wrong question or sends the wrong input.
func (h *Harness) Call(tool string, arguments any) *host.Result {
	h.t.Helper()
	result, err := h.session.Call(h.t.Context(), tool, h.value(arguments))
	h.check(err)
	return result
}

// Progress returns what the plugin has reported during the last call.
func (h *Harness) Progress() []host.Progress { return h.session.Progress }

// Wait lets time pass between calls. It is real time only with Real.
func (h *Harness) Wait(d time.Duration) {
	h.t.Helper()
	h.session.Wait(h.t.Context(), d)
	h.check(nil)
}

// Want fails the test with a diff unless got has this structured content: JSON
// text in a string, or else a value to marshal. It does not look at IsError.
func (h *Harness) Want(got *host.Result, want any) {
	h.t.Helper()
	if text, ok := want.(string); ok {
		want = json.RawMessage(text)
	}
	if diff := h.session.Diff(h.value(want), h.session.Structured(got), false); diff != "" {
		h.t.Errorf("the result differs\n%s", diff)
	}
}

// LeftRunning says that these shells, by id or placeholder, must still run when the test ends.
func (h *Harness) LeftRunning(shellIDs ...string) { h.leftRunning = append(h.leftRunning, shellIDs...) }

func (h *Harness) value(v any) *document.Value {
	h.t.Helper()
	data, err := json.Marshal(v)
	h.check(err)
	value, err := document.FromJSON(data)
	h.check(err)
	return value
}

// check stops the test on err, or if a script has gone wrong: all that followed would be noise.
func (h *Harness) check(err error) {
	h.t.Helper()
	failures := h.session.Failures()
	if err != nil {
		failures = append(failures, script.Failure{Message: err.Error()})
	}
	if len(failures) > 0 {
		report(h.t, failures)
		h.gaveUp = true
		h.t.FailNow()
	}
}

// Scenarios runs a scenario file, or each one in a folder, as a subtest against
// the module at path. The options apply after each scenario's own settings.
func Scenarios(t *testing.T, path, scenarios string, options ...Option) {
	t.Helper()
	files, err := scenario.Find(scenarios)
	must(t, err)
	for _, name := range files {
		t.Run(name, func(t *testing.T) {
			file, err := scenario.Load(name, path)
			must(t, err)
			apply(t, &file.Setup, options)
			failures, err := file.Run(t.Context())
			must(t, err)
			report(t, failures)
		})
	}
}
