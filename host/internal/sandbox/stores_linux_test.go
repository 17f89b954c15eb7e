package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestStoresAreWarmAndStayUnchanged(t *testing.T) {
	t.Parallel()
	// In these, @ is the folder that contains the home. inside is where the tool looks, and real is the user's store.
	for _, c := range []struct{ name, variable, file, text, link, inside, real string }{
		{name: "cache", inside: "${XDG_CACHE_HOME:-~/.cache}", real: "home/.cache"},
		{name: "go", inside: "${GOMODCACHE:-${GOPATH:-~/go}/pkg/mod}", real: "home/go/pkg/mod"},
		{name: "GOPATH", variable: "GOPATH=@/a:@/b", inside: "${GOMODCACHE:-${GOPATH%%:*}/pkg/mod}", real: "a/pkg/mod"},
		{name: "go env -w", file: "home/.config/go/env", text: "GOMODCACHE=@/a\n", inside: "$GOMODCACHE", real: "a"},
		{name: "linked cargo", link: "home/.cargo", inside: "$CARGO_HOME", real: "a"},
		{name: "linked registry", link: "home/.cargo/registry", inside: "$CARGO_HOME/registry", real: "a"},
		{name: "npmrc", variable: "A=@/a", file: "home/.npmrc", text: "cache=${A}/npm", inside: "$npm_config_cache", real: "a/npm"},
		{name: "capitals", variable: "NPM_CONFIG_CACHE=@/a", inside: "$NPM_CONFIG_CACHE", real: "a"},
		{name: "pnpm", file: "home/.config/pnpm/rc", text: "store-dir=@/a\n", inside: "$pnpm_config_store_dir", real: "a"},
		{name: "pip", file: "home/.config/pip/pip.conf", text: "[global]\ncache-dir = @/a\n", inside: "$PIP_CACHE_DIR", real: "a"},
		{name: "uv", file: "home/.config/uv/uv.toml", text: `cache-dir = "@/a" # here`, inside: "$UV_CACHE_DIR", real: "a"},
		{name: "maven", variable: "MAVEN_OPTS=-Xss1m -Dmaven.repo.local=@/a", inside: "${MAVEN_OPTS##*=}", real: "a"},
		{name: "gradle", variable: "GRADLE_USER_HOME=@/a", inside: "$GRADLE_USER_HOME", real: "a"},
	} {
		for state, want := range map[string]string{"present": "old\nnew", "absent": "new"} {
			t.Run(c.name+"/"+state, func(t *testing.T) {
				e := newFolders(t)
				cfg := e.config(confinedTo(host.Confine{Loopback: true}))
				if c.variable != "" {
					cfg.Environ = append(cfg.Environ, strings.ReplaceAll(c.variable, "@", e.root))
				}
				if c.file != "" {
					e.write(t, c.file, strings.ReplaceAll(c.text, "@", e.root))
				}
				if state == "present" {
					e.write(t, c.real+"/f", "old\n")
					if c.link != "" {
						check.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(e.root, c.link)), 0o755))
						e.link(t, c.link, filepath.Join(e.root, c.real))
					}
				}
				client := newClient(t, confiningHost(t, cfg), "ann")
				check.Equal(t, "inside", client.may(t, "d="+c.inside+" && mkdir -p $d && echo new >> $d/f && cat $d/f"), want)
				outside, _ := os.ReadFile(filepath.Join(e.root, c.real, "f"))
				check.Equal(t, "outside", string(outside), strings.TrimSuffix(want, "new"))
			})
		}
	}
}

func TestAClosedGrantIsToldOfAChosenStore(t *testing.T) {
	t.Parallel()
	e := newFolders(t)
	e.write(t, "home/.cache/elsewhere/f", "old")
	cfg := e.config(host.Grant{Allow: []string{"printenv *"}, Confine: &host.Confine{Loopback: true}})
	cfg.Environ = append(cfg.Environ, "UV_CACHE_DIR="+e.home+"/.cache/elsewhere")
	check.Equal(t, "UV_CACHE_DIR", newClient(t, confiningHost(t, cfg), "ann").may(t, "printenv UV_CACHE_DIR"), e.home+"/.cache/elsewhere")
}

// The kernel makes no overlay of a folder in /proc.
func TestAStoreThatCannotBeCopiedIsReplaced(t *testing.T) {
	t.Parallel()
	cfg := newFolders(t).config(confinedTo(host.Confine{Loopback: true}))
	cfg.Environ = append(cfg.Environ, "CARGO_HOME=/proc/self")
	c := newClient(t, confiningHost(t, cfg), "ann")
	check.Equal(t, "the store", c.may(t, "touch $CARGO_HOME/f && ls $CARGO_HOME"), "f")
	if status, out := c.finish(t, abi.StartRequest{Command: fmt.Sprintf("echo renamed > /proc/%d/comm", os.Getpid())}); status != abi.StatusError {
		t.Errorf("the real folder is writable: %s", out)
	}
}

func TestNpmReadsTheSameSettingsInside(t *testing.T) {
	t.Parallel()
	check.Need(t, "npm")
	e := newFolders(t)
	e.write(t, "home/.npmrc", strings.Join([]string{
		"\uFEFFregistry = 'https://r.test/feed@Local/' ", "//r.test/:_authToken=SECRET", `"@a:registry"=https://${HOST}/a/ # SECRET`,
		"[a]=[b]", "ignore-scripts", `tag=a\;b;c`, "omit[]=dev", `omit[]="peer"`, "update-notifier=false", "[section]", "save-exact=true",
	}, "\r\n"))
	const line = "npm config get registry @a:registry ignore-scripts tag omit save-exact 2>/dev/null"
	for _, confine := range []host.Confine{{}, {Loopback: true}} {
		cfg := e.config(confinedTo(confine))
		cfg.Environ = append(cfg.Environ, "HOST=h.test")
		outside := exec.Command("sh", "-c", line)
		outside.Dir = e.work
		outside.Env = cfg.Environ
		want, err := outside.Output()
		check.Must(t, err)
		check.Equal(t, "npm has read the file", strings.Contains(string(want), "https://h.test/a/"), true)
		c := newClient(t, confiningHost(t, cfg), "ann")
		check.Equal(t, "the settings", c.may(t, line), strings.TrimSpace(string(want)))
		c.may(t, "! cat ~/.npmrc && grep registry $npm_config_userconfig && ! grep SECRET $npm_config_userconfig")
	}
}
