package main

import "strings"

const (
	hintExitCode = "go test itself exited with 0: a TestMain drops the result of m.Run, or a test ends the process."
	hintNoTests  = "No test ran, or none that matches all of run. Check packages and tags, and that run and skip are regular expressions " +
		"for names such as TestSum/negative. GOFLAGS counts too."

	hintDownload = "The project needs modules or a Go toolchain that are not in the module cache, and this plugin's grant does not let it download them. " +
		"Run `go mod download` in the module's folder with another tool, or ask the user to; then run again. " +
		"A sandboxed shell downloads to a cache of its own, which this plugin does not see. " +
		"Or the user can list the module proxy under confine.network in this plugin's entry."
	hintNoModule  = "There is no go.mod in this folder or above it. Set dir to the module's folder."
	hintWorkspace = `This folder has a go.work but is in none of its modules. Set dir to one of them, or from Go 1.25 set packages to ["work"] for all.`
	hintRelative  = "A package that is given by its folder begins with ./, as in ./parser."
	hintNetwork   = "A test was refused a socket, as this plugin's grant gives no network. " +
		"For servers such as httptest's, the user can set confine.network to loopback in its entry."
	hintFiles = "A file was refused, perhaps by this plugin's grant, under which tests write only to t.TempDir and TMPDIR. " +
		"The user can add folders to confine.write in its entry: . is the workspace."
)

// explain returns the hint for a run that failed, or "".
func explain(r *report) string {
	setup := r.Output + outputs(r.BuildErrors)
	tests := outputs(r.Failures)
	refused := []string{"permission denied", "operation not permitted", "read-only file system"}
	unfetched := containsAny(setup, refused...) || containsAny(setup, `Get "`, "dial tcp", "lookup disabled", "toolchain not available")
	switch {
	case unfetched && containsAny(setup, "go: download", "module cache", "/cache/download", "lookup disabled", `.mod": `):
		return hintDownload
	case containsAny(setup, "go.mod file not found", "does not contain main module"):
		return hintNoModule
	case outsideModules(r) || strings.Contains(setup, "package work is not in"):
		return hintWorkspace
	case missesDot(r):
		return hintRelative
	case containsAny(tests, "socket: permission denied", "socket: operation not permitted"):
		return hintNetwork
	case containsAny(setup+tests, refused...):
		return hintFiles
	}
	return ""
}

// outsideModules reports whether the go command ran at the root of a workspace that is no module itself.
func outsideModules(r *report) bool {
	return strings.Contains(outputs(r.BuildErrors)+r.Output, "does not contain modules listed in go.work")
}

// missesDot reports whether an argument was looked for in the standard library.
// The same complaint about an import begins with its place in the source.
func missesDot(r *report) bool {
	for _, f := range r.BuildErrors {
		if strings.HasPrefix(f.Output, "package "+f.Package+" is not in std") {
			return true
		}
	}
	return false
}

func outputs(failures []failure) string {
	var b strings.Builder
	for _, f := range failures {
		b.WriteString(f.Output)
	}
	return b.String()
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
