//go:build polyglot

package daywork

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const token = "not-a-real-token"

// dayTools returns the folder in which .ci/toolchains has put uv, pnpm, both Yarns and the version managers.
func dayTools(t *testing.T) string {
	dir := os.Getenv("SHELLHOST_DAY_TOOLS")
	if dir == "" {
		t.Fatal("SHELLHOST_DAY_TOOLS is not set; run . .ci/toolchains first")
	}
	return dir
}

// ask returns what one of the tester's own programs prints.
func ask(t *testing.T, argv ...string) string {
	out, err := exec.Command(argv[0], argv[1:]...).Output()
	check.Must(t, err)
	return strings.TrimSpace(string(out))
}

// toolchains returns folders whose programs work with any home folder, as the shims of the tester's version managers do not.
func toolchains(t *testing.T) []string {
	return []string{
		ask(t, "go", "env", "GOROOT") + "/bin",
		ask(t, "rustc", "--print", "sysroot") + "/bin",
		filepath.Dir(ask(t, "node", "-p", "process.execPath")),
		dayTools(t) + "/bin",
	}
}

// A developer has a home folder whose settings name the registries, but which has no stores yet.
type developer struct {
	*registries
	root, home, binary string
	path, env          []string
	user               *syscall.Credential // nil for the tester
}

func newDeveloper(t *testing.T) *developer {
	// A real home is not in /tmp, which the sandbox treats apart.
	root, err := os.MkdirTemp("/var/tmp", "daywork-")
	check.Must(t, err)
	d := &developer{registries: newRegistries(t), root: root, home: root + "/home", binary: binary(t)}
	d.path = slices.Concat([]string{d.home + "/go/bin", d.home + "/.npm-global/bin", d.home + "/.local/bin"}, toolchains(t), []string{"/usr/bin", "/bin"})
	d.env = []string{"HOME=" + d.home, "LANG=C.UTF-8", "SHELL=/bin/bash", "http_proxy=" + d.proxy, "https_proxy=" + d.proxy, "no_proxy=localhost"}
	check.Must(t, os.Mkdir(root+"/run", 0o700))
	d.env = append(d.env, "XDG_RUNTIME_DIR="+root+"/run")
	// Without this, Yarn 1 keeps the cache of root outside its home.
	d.env = append(d.env, "XDG_CACHE_HOME="+d.home+"/.cache")
	// Most of the test's time goes on compiling Go's standard library and on starting Java, which these hasten.
	d.env = append(d.env, "GOGC=800", "GOFLAGS='-gcflags=all=-N -l -dwarf=false'", "MAVEN_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	t.Cleanup(func() { d.outside(t, "/", "chmod -R u+rwX "+root+" && rm -r "+root) }) // Go's modules are read-only.
	check.Must(t, os.CopyFS(d.home, files{
		".gitconfig":           "[user]\nname = Developer\nemail = developer@example.com\n",
		".config/go/env":       "GOPROXY=http://go.test\nGOSUMDB=off\nGOTOOLCHAIN=local\n",
		".npmrc":               "registry=http://npm.test/\n//npm.test/:_authToken=" + token + "\naudit=false\nupdate-notifier=false\nprefix=~/.npm-global\n",
		".yarnrc":              "registry \"http://npm.test/\"\ndisable-self-update-check true\n",
		".yarnrc.yml":          "npmRegistryServer: http://npm.test\nnpmAuthToken: " + token + "\nunsafeHttpWhitelist: [npm.test]\nenableTelemetry: false\n",
		".config/pip/pip.conf": "[global]\nindex-url = http://" + d.local + "/simple\ntrusted-host = localhost\ndisable-pip-version-check = true\n",
		".config/uv/uv.toml":   "python-downloads = \"never\"\n[[index]]\nurl = \"http://" + d.local + "/simple\"\ndefault = true\n",
		".m2/settings.xml": `<settings>
			<mirrors><mirror><id>mock</id><mirrorOf>*</mirrorOf><url>http://` + d.local + `/maven</url></mirror></mirrors>
			<servers><server><id>mock</id><username>developer</username><password>` + token + `</password></server></servers>
		</settings>`,
	}.fs()))
	// Go's telemetry starts a process that would write to the home folder at a time of its own.
	d.outside(t, root, "go telemetry off")
	return d
}

// becomeOrdinary has root give all of the developer's files to another user, who runs the later commands.
func (d *developer) becomeOrdinary(t *testing.T) {
	d.outside(t, d.root, "install '"+d.binary+"' shellhost && chown -R 4242:4242 .")
	d.binary = d.root + "/shellhost"
	d.user = &syscall.Credential{Uid: 4242, Gid: 4242}
}

func (d *developer) command(dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: d.user}
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=" + strings.Join(d.path, ":")}, d.env...)
	return cmd
}

// outside runs a line as the developer would, with no shellhost.
func (d *developer) outside(t *testing.T, dir, line string) string {
	t.Helper()
	out, err := d.command(dir, "bash", "-c", line).CombinedOutput()
	if err != nil {
		t.Fatalf("outside, %s: %v: %s", line, err, out)
	}
	return string(out)
}

// homeFiles describes all in the home folder, but for shellhost's own folders and those that lead to them.
func (d *developer) homeFiles(t *testing.T) map[string]string {
	all := map[string]string{}
	home := os.DirFS(d.home)
	check.Must(t, fs.WalkDir(home, ".", func(name string, entry fs.DirEntry, err error) error {
		parents := []string{".", ".cache", ".local", ".local/share", ".local/state"}
		switch {
		case err != nil || slices.Contains(parents, name):
			return err
		case entry.Name() == "shellhost" && slices.Contains(parents, filepath.Dir(name)):
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() && info.Size() < 1<<20 { // A compiler would take seconds.
			content, err = fs.ReadFile(home, name)
		}
		all[name] = fmt.Sprintf("%v %v %.8x", info.Mode(), info.ModTime(), sha256.Sum256(content))
		return err
	}))
	return all
}
