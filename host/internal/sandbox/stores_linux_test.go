package sandbox_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestStoresAreWarmAndStayUnchanged(t *testing.T) {
	t.Parallel()
	// In these, @ is the folder that contains the home. inside is where the tool looks, and real is the user's store.
	for _, c := range []struct{ name, variable, file, text, link, inside, real string }{
		{name: "go-build", inside: "~/.cache/go-build", real: "home/.cache/go-build"},
		{name: "playwright", inside: "~/.cache/ms-playwright", real: "home/.cache/ms-playwright"},
		{name: "go", inside: "~/go/pkg/mod", real: "home/go/pkg/mod"},
		{name: "GOPATH", variable: "GOPATH=@/a:@/b", inside: "${GOPATH%%:*}/pkg/mod", real: "a/pkg/mod"},
		{name: "go env -w", file: "home/.config/go/env", text: "GOMODCACHE=@/a\n", inside: "@/a", real: "a"},
		{name: "linked cargo", link: "home/.cargo", inside: "~/.cargo/registry", real: "a/registry"},
		{name: "linked registry", link: "home/.cargo/registry", inside: "~/.cargo/registry", real: "a"},
		{name: "npmrc", variable: "A=@/a", file: "home/.npmrc", text: "cache=${A}/npm", inside: "@/a/npm/_cacache", real: "a/npm/_cacache"},
		{name: "capitals", variable: "NPM_CONFIG_CACHE=@/a", inside: "$NPM_CONFIG_CACHE/_cacache", real: "a/_cacache"},
		{name: "pnpm", file: "home/.config/pnpm/rc", text: "store-dir=@/a\n", inside: "@/a", real: "a"},
		{name: "pip", file: "home/.config/pip/pip.conf", text: "[global]\ncache-dir = @/a\n", inside: "@/a", real: "a"},
		{name: "uv", file: "home/.config/uv/uv.toml", text: `cache-dir = "@/a" # here`, inside: "@/a", real: "a"},
		{name: "maven", variable: "MAVEN_OPTS=-Xss1m -Dmaven.repo.local=@/a", inside: "@/a", real: "a"},
		{name: "gradle", variable: "GRADLE_USER_HOME=@/a", inside: "$GRADLE_USER_HOME/caches", real: "a/caches"},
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
						e.link(t, c.link, e.root+"/a")
					}
				}
				client := newClient(t, confiningHost(t, cfg), "ann")
				check.Equal(t, "inside", client.may(t, "d="+strings.ReplaceAll(c.inside, "@", e.root)+" && mkdir -p $d && echo new >> $d/f && cat $d/f"), want)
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

// A file in place of its work folder stands for whatever keeps the kernel from making an overlay.
func TestAStoreThatCannotBeCopiedIsReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{})
	s.play(t, `
		outside mkdir -p ~/.cache/pip && touch ~/.cache/pip/old
		close
		outside cd `+s.cache+`/confined/*/copy-0/pip-* && rm -r work && touch work
		may     touch ~/.cache/pip/f && [ "$(ls ~/.cache/pip)" = f ]
		outside [ ! -e ~/.cache/pip/f ] && grep 'no copy of this folder' ../log`)
}

// After any order of changes to a store inside and outside, a start sees the newest of each file, and the user's own is untouched.
func TestAStartSeesTheNewestOfEachFile(t *testing.T) {
	t.Parallel()
	names := []string{"a", "b", "d/a", "d/b", "d/e/a"}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 21))
			s := newSite(t, "/var/tmp", host.Confine{})
			const list = `cd ~/.m2/repository && { grep -r . . || true; } | cut -c3- | sort`
			s.outside(t, "mkdir -p ~/.m2/repository")
			c := s.open(t)
			newest, users := map[string]string{}, map[string]string{}
			var history []string
			for step := range 40 {
				name, text := names[random.IntN(len(names))], fmt.Sprint("v", step)
				inside := random.IntN(2) == 0
				line := fmt.Sprintf("mkdir -p $(dirname %s) && echo %s >%[1]s", name, text)
				switch random.IntN(5) {
				case 0:
					line = fmt.Sprintf("mkdir -p $(dirname %s) && echo %s >draft && mv draft %[1]s", name, text)
				case 1:
					if inside || users[name] != "" {
						line = "rm -f " + name
						text = ""
					}
				}
				history = append(history, fmt.Sprint("inside: ", inside, ", ", line))
				newest[name] = text
				if inside {
					c.may(t, "cd ~/.m2/repository && "+line)
				} else {
					users[name] = text
					s.outside(t, "cd ~/.m2/repository && "+line)
				}
				if random.IntN(8) == 0 {
					history = append(history, "another host")
					check.Must(t, c.Close())
					c = s.open(t)
				}
				if random.IntN(2) == 0 || step == 39 {
					check.Equal(t, "inside, after "+strings.Join(history, "\n"), c.may(t, list), listing(newest))
				}
			}
			check.Equal(t, "the user's", s.outside(t, list), listing(users))
		})
	}
}

func listing(files map[string]string) string {
	var lines []string
	for name, text := range files {
		if text != "" {
			lines = append(lines, name+":"+text)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestAStartSeesWhatARunningShellHasAnOlderVersionOf(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{})
	s.cfg.Environ[0] += ":" + s.home + "/.cargo/bin"
	s.outside(t, "mkdir -p ~/.cargo/bin ~/.rustup/stable && cp /bin/cat ~/.cargo/bin/tool && echo old >~/.rustup/stable/version")
	c := s.open(t)
	running := c.ask(t, "shellStart", abi.StartRequest{Command: "cd ~/.cargo/bin; exec 3<~/.rustup/stable/version; tool; cat <&3; echo own >made", Options: patient})
	s.outside(t, "cp /bin/echo new && mv new ~/.cargo/bin/tool && rm -r ~/.rustup/stable && mkdir ~/.rustup/stable && echo new | tee ~/.rustup/stable/{version,more}")
	check.Equal(t, "a new shell's", c.may(t, "tool upgraded; cat ~/.rustup/stable/*"), "upgraded\nnew\nnew")
	const count = "grep -c overlay /proc/self/mountinfo"
	check.Equal(t, "overlays after another start", c.may(t, count), c.may(t, count))
	options := patient
	options.CloseStdin = true
	reply := c.ask(t, "shellMessage", abi.MessageRequest{ShellID: running.ShellID, Options: options})
	check.Equal(t, "the running shell's", reply.Stdout+reply.Stderr, "old\n")
	check.Equal(t, "what that has made", c.may(t, "cat ~/.cargo/bin/made"), "own")
}

func TestAReloadKeepsTheCopies(t *testing.T) {
	b := newBench(t)
	b.write(t, "home/.cache/pip/user", "")
	g := grant.Confine{Write: []string{"."}, Loopback: true}
	first := b.renew(nil, b.sandboxes(g), g)
	b.run(first, "touch ~/.cache/pip/before")
	running := b.start(first, "until [ -e go ]; do sleep 0.01; done; echo changed >>~/.cache/pip/user; ls ~/.cache/pip")
	g.Hide = []string{"a"}
	second := b.renew(first, b.sandboxes(g), g)
	check.Equal(t, "the new sandbox's", b.run(second, "touch ~/.cache/pip/after && ls ~/.cache/pip && touch go"), "after\nbefore\nuser")
	check.Equal(t, "the running shell's", b.output(running), "after\nbefore\nuser")
	check.Must(t, first.Close())
	check.Equal(t, "once the old one has gone", b.run(second, "echo more >>~/.cache/pip/user && cat ~/.cache/pip/user"), "changed\nmore")
}

func TestCopiesExpireAndHomesDoNot(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{})
	s.outside(t, "mkdir ../gone ../old")
	const use = "ls ~/kept ~/.cache/pip/cached; mkdir -p ~/.cache/pip; touch ~/kept ~/.cache/pip/cached"
	visit := func(name string) string {
		workingIn(name)(s)
		c := s.open(t)
		defer c.Close()
		return c.may(t, "{ "+use+"; } 2>/dev/null | xargs -rn1 basename | sort | xargs")
	}
	visit("old")
	s.outside(t, "touch -d '31 days ago' "+s.cache+"/confined/*/workspace")
	visit("gone")
	s.outside(t, "rmdir ../gone")
	visit("work")
	s.outside(t, "mkdir ../gone")
	check.Equal(t, "what stays", []string{visit("old"), visit("gone"), visit("work")}, []string{"kept", "kept", "cached kept"})
	check.Eventually(t, "the expired ones are removed", func() bool { return s.outside(t, "ls "+s.cache+"/confined/trash") == "" })

	_, _, err := host.CleanCache(s.cache)
	check.Must(t, err)
	check.Equal(t, "after a plain clean", visit("work"), "kept")
	removed, inUse, err := sandbox.CleanHomes(s.cfg.Environ)
	check.Equal(t, "removed, in use and error", []any{removed, inUse, err}, []any{3, 0, nil})
	check.Equal(t, "once the homes are cleaned", visit("work"), "cached")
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
		c.may(t, "! grep SECRET ~/.npmrc && f=${npm_config_userconfig:-~/.npmrc} && grep registry $f && ! grep SECRET $f")
	}
}
