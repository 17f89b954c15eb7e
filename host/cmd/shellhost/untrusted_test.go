package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func (r *rig) putProgram(path, script string) {
	r.Helper()
	check.Must(r, os.MkdirAll(filepath.Dir(path), 0o700))
	check.WriteProgram(r, path, []byte("#!/bin/sh\n"+script+"\n"))
}

func (r *rig) link(target, path string) {
	r.Helper()
	check.Must(r, os.MkdirAll(filepath.Dir(path), 0o700))
	check.Must(r, os.Symlink(target, path))
}

func (r *rig) prependPath(dirs ...string) {
	r.env = append(r.env, "PATH="+strings.Join(dirs, ":")+":"+r.getenv("PATH"))
}

// loginRegistry starts a registry that has nothing, and says so only to the user "me". It returns a reference there.
func loginRegistry(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, _, _ := r.BasicAuth(); user == "me" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return "oci://" + server.Listener.Addr().String() + "/me/p:1"
}

func TestNoCredentialHelperComesFromAFolderThatShellsWrite(t *testing.T) {
	const helper = "docker-credential-test"
	// Each returns an entry for PATH, and the folder in which a shell puts its programs. The folder other is outside the current one.
	for name, arrange := range map[string]func(r *rig, other string) (entry, written string){
		"the current folder": func(r *rig, _ string) (string, string) { return r.dir + "/bin", r.dir + "/bin" },
		"a relative entry":   func(r *rig, _ string) (string, string) { return ".", r.dir },
		"the repository": func(r *rig, other string) (string, string) {
			r.put(other+"/.git/HEAD", "")
			r.put(other+"/sub/m.wasm", "")
			r.dir = other + "/sub"
			return other + "/bin", other + "/bin"
		},
		"a link": func(r *rig, other string) (string, string) {
			r.link(r.dir+"/bin", other+"/bin")
			return other + "/bin", r.dir + "/bin"
		},
		"the workspace": func(r *rig, other string) (string, string) {
			r.configure("workspace: " + other + "\n")
			return other + "/bin", other + "/bin"
		},
		"a client's workspace": func(r *rig, other string) (string, string) {
			r.configure("clients: {one: {tokenEnv: A, workspace: " + other + "}}\n")
			return other + "/bin", other + "/bin"
		},
		"a write path": func(r *rig, other string) (string, string) {
			r.configure("plugins:\n  shell: {confine: {write: [., " + other + "]}}\n")
			return other + "/bin", other + "/bin"
		},
		"a virtual environment": func(r *rig, other string) (string, string) {
			r.env = append(r.env, "VIRTUAL_ENV="+other)
			return other + "/bin", other + "/bin"
		},
		"node_modules": func(_ *rig, other string) (string, string) {
			return other + "/node_modules/.bin", other + "/node_modules/.bin"
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newInstaller(t, "")
			own, tag := t.TempDir(), loginRegistry(t)
			module := r.dir + "/m.wasm"
			marker := own + "/marker"
			entry, written := arrange(r, t.TempDir())
			r.putProgram(written+"/"+helper, "echo ran >"+marker)
			r.putProgram(written+"/keyring", "echo ran >"+marker)
			r.put(own+"/config.json", `{"credsStore": "test"}`)
			r.env = append(r.env, "DOCKER_CONFIG="+own)
			r.prependPath(entry, own)
			r.fails("PATH", "add", tag, "--yes")

			// The user's own helper is found further on, and so is the program that it runs.
			r.putProgram(own+"/"+helper, "keyring")
			r.putProgram(own+"/keyring", `echo '{"Username": "me", "Secret": "sesame"}'`)
			r.fails("does not have it", "add", tag, "--yes")
			r.fails("404", "push", module, tag)
			check.Equal(t, "the marker", r.textOf(marker), "")
		})
	}
}

func TestUpdateRunsNoHelperFromTheWorkspace(t *testing.T) {
	r := newInstaller(t, "")
	r.configure(fmt.Sprintf("plugins: {p: {path: %s/m.wasm, source: %q}}", r.dir, loginRegistry(t)))
	r.env = append(r.env, "DOCKER_CONFIG="+r.dir)
	r.prependPath(r.dir)
	r.putProgram(r.dir+"/docker-credential-test", "echo ran >"+r.dir+"/marker")
	r.put(r.dir+"/config.json", `{"credsStore": "test"}`)
	r.fails("outside your projects", "update", "--yes")

	r.putProgram(r.dir+"/docker-credential-x/test", "echo ran >"+r.dir+"/marker")
	r.put(r.dir+"/config.json", `{"credsStore": "x/test"}`)
	r.fails("gives a path", "update", "--yes")
	check.Equal(t, "a helper ran", r.made("marker"), false)
}

func TestNoLinkInTheWorkspaceStandsForThisBinary(t *testing.T) {
	r := newUser(t, askTouch)
	binary, err := exec.LookPath("shellhost")
	check.Must(t, err)
	link := r.dir + "/.venv/bin/shellhost"
	r.link(binary, link)
	r.prependPath(filepath.Dir(link))

	settings := r.output("setup", "claude", "--print", "--", "--sandbox=false")
	message := r.serveListening().question("touch one").Message
	for _, text := range []string{settings, message} {
		r.contains("what names the binary", text, binary)
		if strings.Contains(text, ".venv") {
			t.Errorf("a shell could point this elsewhere: %s", text)
		}
	}
}

func TestSetupRefusesABinaryThatConfinedShellsCanReplace(t *testing.T) {
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	r := newUser(t, "")
	binary, err := exec.LookPath("shellhost")
	check.Must(t, err)
	check.Must(t, r.program("cp", binary, r.dir).Run())
	setup := func(flag string) string {
		out, _ := r.program(r.dir+"/shellhost", "setup", "claude", "--print", "--", flag).CombinedOutput()
		return string(out)
	}
	r.contains("the refusal", setup("--confine"), "could replace", "go install")
	r.contains("the settings", setup("--sandbox"), `"command"`, r.dir+"/shellhost")
}

func TestDoctorRunsNothingFromAFolderThatShellsWrite(t *testing.T) {
	r := newRig(t)
	marker := filepath.Join(t.TempDir(), "ran")
	for _, name := range []string{"bash", "sh", "cat", "sleep", "stty"} {
		r.putProgram(r.dir+"/.venv/bin/"+name, "echo "+name+" >>"+marker+"; exit 1")
	}
	r.prependPath(r.dir + "/.venv/bin")
	out, _, _ := r.run("doctor")
	if !strings.HasPrefix(out, "ok    start") {
		t.Errorf("doctor said %q", out)
	}
	ran, _ := os.ReadFile(marker)
	check.Equal(t, "the planted programs that ran", string(ran), "")
}
