package sandbox_test

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// privateFiles are some of the places where people and their programs keep what is private.
var privateFiles = strings.Fields(`.bash_history .zsh_history .python_history .bashrc .profile .env .netrc .pgpass .claude.json notes.txt
	.ssh/id_ed25519 .ssh/config .gnupg/private-keys-v1.d/a.key .aws/sso/cache/a.json .kube/config .docker/config.json .thunderbird/p/logins.json
	.mozilla/firefox/p/cookies.sqlite .config/chromium/Default/Cookies .config/gh/hosts.yml .config/Slack/storage/a .config/unknown/token .config/git/credentials
	.gemini/oauth_creds.json .codex/auth.json .claude/projects/a/b.jsonl .cache/huggingface/token .cache/unknown/session .cache/thumbnails/a.png
	.local/share/keyrings/login.keyring .local/share/fish/fish_history .local/share/Trash/files/a .local/state/unknown/log .local/notes
	.cargo/credentials.toml .npm/_logs/a.log .m2/settings-security.xml .gradle/daemon/a.log .yarn/notes .bun/notes go/src/other/.env
	.cache/pre-commit/patch1700000000-12 .cache/pre-commit/pre-commit.log .cache/ms-playwright/mcp-chrome-1a2b/Cookies .cache/ms-playwright/daemon/a.session
	Documents/taxes.pdf Downloads/a src/other/.env src/other/.git/config src/.env ../beside/.env ../.env`)

func TestNothingPrivateCanBeRead(t *testing.T) {
	for name, isolate := range map[string]bool{"isolated": true, "confined": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "/var/tmp", host.Confine{})
			s.cfg.Plugins[0].Grant.Confine.Isolate = &isolate
			workingIn("home/src/project")(s)
			dummy := "dummy" + rand.Text()
			var all []string
			for _, name := range privateFiles {
				s.write(t, "home/"+name, dummy)
				all = append(all, filepath.Join(s.home, name))
			}
			for name, text := range map[string]string{
				".gitconfig": "[http]\nextraHeader = Authorization: Bearer @\n", ".npmrc": "//r.test/:_authToken=@\n", ".config/go/env": "GOPROXY=https://me:@%40r.test\n",
				".config/pip/pip.conf": "[global]\nindex-url = https://me:@%40r.test/simple\n", ".cargo/config.toml": "[registry]\ntoken = \"@\"\n",
				".m2/settings.xml": "<settings><servers><server><id>a</id><password>@</password></server></servers></settings>", ".gradle/gradle.properties": "repoPassword=@\n",
			} {
				s.write(t, "home/"+name, strings.NewReplacer("@", dummy, "%40", "@").Replace(text))
				all = append(all, filepath.Join(s.home, name))
			}
			s.outside(t, "cd ~ && mkdir -p src/project .local/bin .cargo/{bin,registry} .npm/_cacache .m2/repository .gradle/caches go/{bin,pkg/mod} && echo "+dummy+" >src/project/found")
			s.cfg.Environ[0] += ":" + s.home + "/.local/bin:" + s.home + "/.cargo/bin:" + s.home + "/go/bin:" + s.home
			s.cfg.Environ = append(s.cfg.Environ, "GH_PAT="+dummy, "DATABASE_URL=postgres://me:"+dummy+"@db.test/a")
			// The system's folders and the tester's toolchains are large, and have none of these.
			search := fmt.Sprintf("grep -rlsaF -D skip -f found $TMPDIR $PWD %s /proc/[0-9]*/{environ,cmdline} %s", s.root, strings.Join(all, " "))
			if isolate {
				search += " /tmp /var/tmp /run /dev/shm"
			}
			check.Equal(t, "what has it", s.open(t).may(t, search+" | sort -u"), s.cfg.Workspace+"/found")
		})
	}
}

func TestAHomeOfItsOwn(t *testing.T) {
	playAll(t, []trial{
		{name: "it lasts", script: `
			private mkdir -p ~/go/bin ~/.local/bin && printf '#!/bin/sh\necho hi' | tee ~/go/bin/a >~/.local/bin/b && chmod +x ~/go/bin/a ~/.local/bin/b
			close
			private a && b && [ "$(awk -F: -v id=$(id -u) '$3 == id { print $6; exit }' /etc/passwd)" = ~ ]`},
		{name: "the user gets a folder that it has", adjust: func(s *site) { s.cfg.Environ[0] += ":" + s.home + "/go/bin" }, script: `
			private mkdir -p ~/go/bin && touch ~/go/bin/own
			outside mkdir -p ~/go/bin && touch ~/go/bin/users
			private ls ~/go/bin/{own,users}`},
		{name: "beside the workspace", adjust: workingIn("home/src/a/project"), script: `
			outside mkdir -p ~/src/a/project ~/src/b
			may     touch f
			denied  mkdir ../sibling
			denied  mkdir ~/src/c
			denied  mv ~/src ~/moved
			unseen  ls ~/src/b`},
		{name: "a workspace among Go's folders", adjust: workingIn("home/go/src/project"), script: `
			outside mkdir -p ~/go/src/project
			private mkdir -p ~/go/bin
			denied  mkdir ../sibling
			denied  mv ~/go ~/moved`},
		{name: "settings", script: `
			private git config --global user.name inside
			close
			may     [ $(git config user.name) = inside ]
			outside git config --global user.name outside
			may     [ $(git config user.name) = outside ]
			outside rm ~/.gitconfig
			may     ! git config user.name`},
		{name: "settings whose keys are not known", script: `
			outside printf ':sources:\n- https://me:SECRET@gems.test/\n' >~/.gemrc && mkdir -p ~/.nuget/NuGet
			outside echo '<add key="ClearTextPassword" value="SECRET" />' >~/.nuget/NuGet/NuGet.Config
			may     grep gems.test ~/.gemrc && grep 'cannot copy' ~/.nuget/NuGet/NuGet.Config && ! grep -r SECRET ~/.gemrc ~/.nuget`},
		{name: "a version manager elsewhere", adjust: func(s *site) { s.cfg.Environ[0] += ":" + s.root + "/manager/shims" }, script: `
			outside mkdir -p ../manager/{shims,versions} && echo 1 >../manager/version
			private grep 1 ../manager/version && touch ../manager/shims/lock`},
		{name: "no home", adjust: func(s *site) { s.cfg.Environ[1] = "HOME=/" }, script: `
			may     touch ~/f && [ ~ != / ]`},
	})
}

func TestShow(t *testing.T) {
	playAll(t, []trial{
		{name: "the whole home", confine: host.Confine{Show: []string{"../home"}, Hide: []string{"../home/notes/key"}}, script: `
			outside cd && mkdir -p notes .ssh .config/{gh,other} && echo a | tee note notes/a .config/other/a && ln -s notes link
			outside cd && echo SECRET | tee .ssh/id .config/gh/hosts.yml notes/key && echo //r.test/:_authToken=SECRET >.npmrc
			may     cat ~/note ~/notes/a ~/link/a ~/.config/other/a && ! grep -rs SECRET ~/
			denied  echo b >~/note
			denied  touch ~/notes/new
			denied  touch ~/.config/other/new
			private mkdir -p ~/go/bin ~/.cache/{tool,go-build} && touch ~/.cache/go-build/f
			outside cd && echo b >draft && mv draft note && echo c >later && rm -r .config/other && mkdir .aws && echo SECRET >.aws/key
			may     grep b ~/note && grep c ~/later && [ ! -e ~/.config/other ] && ! grep -rs SECRET ~/
			unseen  ls ~/.local/state/shellhost/sandboxes`},
		{name: "a file among credentials", confine: host.Confine{Show: []string{"../home/.ssh/known_hosts"}}, script: `
			outside mkdir ~/.ssh && echo a >~/.ssh/known_hosts && echo SECRET >~/.ssh/id
			may     grep a ~/.ssh/known_hosts
			unseen  cat ~/.ssh/id`},
		{name: "everything", confine: host.Confine{Show: []string{".."}}, script: `
			outside mkdir ~/.ssh && echo a | tee ../beside ~/note && echo SECRET >~/.ssh/id
			may     cat ../beside ~/note && touch f && ! grep -rs SECRET ..
			denied  touch ../new`},
	})
}

// An empty folder that stood for the user's would take what is written to it, and say nothing.
func TestAPathThatIsNoLongerShownLeavesNoTrace(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{Write: []string{".", "../home/a/out"}, Show: []string{"../home/note"}})
	s.play(t, `
		outside mkdir -p ~/a/out && touch ~/note
		may     touch ~/a/out/f && cat ~/note
		close`)
	s.cfg.Plugins[0].Grant.Confine = &host.Confine{Isolate: new(true)}
	s.play(t, "may [ ! -e ~/a -a ! -e ~/note ]")
}

func TestWhatTheRepositoryNeeds(t *testing.T) {
	playAll(t, []trial{
		{name: "the rest of the work tree", adjust: workingIn("work/sub"), script: `
			outside repo . && mkdir sub
			may     cat ../a && [ -z "$(git status -s)" ]
			denied  touch ../b`},
		{name: "a repository at home", adjust: workingIn("home/project"), script: `
			outside mkdir ~/project && echo SECRET >~/note && git init -q ~
			unseen  cat ~/note ~/.git/HEAD`},
		{name: "alternates", script: `
			outside repo ../origin && repo ../other && rm README && git clone -q --shared ../origin .
			may     git log -p && echo $ROOT/other/.git/objects >>.git/objects/info/alternates
			unseen  cat ../origin/a
			close
			may     git log -p
			unseen  ls ../other/.git/objects`},
		{name: "an include", script: `
			outside repo . && printf '[user]\nname = work\n[http]\nextraHeader = SECRET\n' >~/work.inc
			may     [ $(git config user.name) = a ]
			outside git config include.path '~/work.inc'
			may     [ $(git config user.name) = work ] && ! grep SECRET ~/work.inc`},
		{name: "the user's settings are the project", script: `
			outside repo . && mkdir ~/hooks && printf '#!/bin/sh\nexit 1' >~/hooks/pre-commit && chmod +x ~/hooks/* && git config --global core.hooksPath '~/hooks'
			outside mv ~/.gitconfig gitconfig && ln -s $PWD/gitconfig ~/.gitconfig
			may     ! git commit --allow-empty -m two && git commit -n --allow-empty -m two`},
		{name: "hooks elsewhere", script: `
			outside repo . && mkdir ../hooks && printf '#!/bin/sh\nexit 1' >../hooks/pre-commit && chmod +x ../hooks/* && git config core.hooksPath $ROOT/hooks
			may     ! git commit --allow-empty -m two && git commit -n --allow-empty -m two`},
	})
}

func TestTheSandboxsFilesAreNotTakenForTheUsers(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{})
	s.cfg.Environ[0] += ":" + s.home + "/bin"
	s.outside(t, "repo . && mkdir -p ~/bin ~/.config/app ~/notes && touch ~/.bashrc ~/.bash_history ~/.config/app/rc")
	c := s.open(t)
	c.hints(t, map[string]string{
		"echo a >>~/.bashrc":                                 ".bashrc|user's is unchanged|/sandboxes/",
		"cd && echo a >report":                               "report|no such file|/home/report",
		"git config --global user.name b":                    ".gitconfig|unchanged",
		"git worktree add -q /tmp/tree":                      "/tmp/tree|goes when it closes",
		"echo a >/tmp/chart.png":                             "/tmp/chart.png",
		"mkdir -p ~/.config/app && echo a >~/.config/app/rc": ".config/app/rc|unchanged",
		"echo a >~/bin/tool":                                 "bin/tool|/upper/tool",
		"ls ~":                                               "sandbox's own",
		"[ -d ~/notes ]":                                     "notes|confine.show",

		"echo a >/tmp/scratch.$$; mktemp -d": "", "cd && echo a >>.bash_history && mkdir .tool": "", "ls /usr /tmp ~/.cache": "", "echo ~/notes": "",
	})
	hint := c.ask(t, "shellStart", abi.StartRequest{Command: "echo found >~/out.txt", Options: patient}).Hint
	outside := regexp.MustCompile(`outside it is (\S+)\. `).FindStringSubmatch(hint)
	if outside == nil || s.outside(t, "cat "+outside[1]) != "found" {
		t.Errorf("the hint does not lead to the file: %s", hint)
	}
}

func TestAConfinedShellFindsCopiesInItsConfigHome(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{})
	s.cfg.Plugins[0].Grant.Confine.Isolate = nil
	s.play(t, `
		outside repo . && mkdir -p ~/.config/{pnpm,git,uv} && echo ignored >~/.config/git/ignore && touch ignored
		outside printf 'registry=https://r.test/\n//r.test/:_authToken=SECRET\n' >~/.config/pnpm/rc
		may     grep r.test $XDG_CONFIG_HOME/pnpm/rc && ! grep -s SECRET $XDG_CONFIG_HOME/pnpm/rc ~/.config/pnpm/rc && git check-ignore ignored
		outside echo 'index-url = "https://me:SECRET@r.test/"' >~/.config/uv/uv.toml
		may     grep r.test $XDG_CONFIG_HOME/uv/uv.toml && ! grep SECRET $XDG_CONFIG_HOME/uv/uv.toml
		outside grep SECRET ~/.config/uv/uv.toml`)
}

func TestAWriteBesideAWorkspaceAtTheTopOfTempHasAHint(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/tmp", host.Confine{})
	s.cfg.Workspace = newSite(t, "/tmp", host.Confine{}).root
	s.open(t).hints(t, map[string]string{"mkdir ../beside.$$ ../sibling": "/tmp/sibling|goes when it closes"})
}
