package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/plugins/shell"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestIsolatedFiles(t *testing.T) {
	playAll(t, []trial{
		{name: "the rest is read-only or absent", script: `
			outside echo SECRET | tee ~/note ../beside
			may     mkdir d && echo a >d/f && chmod 600 d/f && touch -d 2001-01-01 d/f && mv d/f f
			outside grep a f
			unseen  cat ~/note
			unseen  cat ../beside
			unseen  ls /mnt /media /srv
			private echo b >~/note && mkdir ~/d && chmod 777 ~/note ~
			denied  mkdir ../sibling
			denied  touch /new
			denied  touch /etc/new
			denied  chmod 777 /dev/null
			denied  touch /proc/sys/kernel/core_pattern
			may     ! grep -q : /etc/shadow && [ "$(ls /run | xargs)" = "lock postgresql user" ] && [ -d /var/run/user ]
			denied  unshare --user --mount --propagation unchanged true`},
		{name: "private folders", script: `
			outside echo a >$ROOT/beside
			private echo a >/tmp/$(basename $ROOT).f && echo a >/dev/shm/$(basename $ROOT)
			may     grep a /tmp/$(basename $ROOT).f && grep a /dev/shm/$(basename $ROOT)
			may     [ $(stat -f -c %i /tmp) = $(stat -f -c %i ~) ] || [[ $ROOT = /tmp/* ]]
			may     [ ! -e $ROOT/beside ]
			outside [ ! -e /tmp/$(basename $ROOT).f -a ! -e /dev/shm/$(basename $ROOT) ]
			may     echo a >$TMPDIR/f && echo $TMPDIR >temp && [ ${#TMPDIR} -lt 30 ]
			outside grep a $(<temp)/f
			close
			outside [ ! -L $(<temp) ]
			may     [ ! -e /tmp/$(basename $ROOT).f -a ! -e /dev/shm/$(basename $ROOT) ]`},
		{name: "paths that stay visible", confine: host.Confine{Write: []string{".", "../out", "../later/out"}}, script: `
			outside mkdir ../out ../bin && printf '#!/bin/sh\necho hi' >../bin/greet && chmod +x ../bin/greet
			may     greet && touch ../out/f && cat ~/.gitconfig
			private touch ../bin/f
			outside mkdir -p ../later/out
			may     touch ../later/out/f
			outside ls ../out/f ../later/out/f
			outside cd .. && rm -r out work && mkdir out work
			may     touch g ../out/g
			outside ls g ../out/g`},
		{name: "through links", confine: host.Confine{Write: []string{".", "../to-out"}}, adjust: workingIn("to-work"), script: `
			outside cd .. && mkdir out tools && mv home real-home && ln -s real-home home && ln -s work to-work && ln -s $ROOT/out to-out && ln -s tools bin
			outside printf '#!/bin/sh\necho hi' >../bin/greet && chmod +x ../bin/greet && mkdir ~/.ssh && echo SECRET >~/.ssh/id
			may     greet && touch f $ROOT/to-work/g $ROOT/to-out/f && cat ~/.gitconfig
			may     ! cat ~/.ssh/id && ! cat $ROOT/real-home/.ssh/id && touch ~/f $ROOT/real-home/g && ls ~/g
			outside ls f g ../out/f`},
		{name: "the way to the workspace", script: `
			denied  mv $ROOT $ROOT.moved
			may     touch $ROOT/work/f`},
		{name: "a workspace that is not writable", confine: host.Confine{Write: []string{}}, adjust: workingIn("home/.cache/work"), script: `
			outside mkdir -p ~/.cache/work && repo ~/.cache/work
			may     git log && git status
			denied  touch f
			denied  git commit --allow-empty -m two`},
		{name: "nested stores", script: `
			outside mkdir -p ~/.cache/go-build && echo a >~/.cache/go-build/f
			private grep a ~/.cache/go-build/f && echo b >~/.cache/go-build/f`},
		{name: "a store that is made anew", script: `
			outside mkdir -p ~/go/pkg/mod
			private touch ~/go/pkg/mod/f
			outside rm -r ~/go/pkg && mkdir -p ~/go/pkg/mod && touch ~/go/pkg/mod/new
			private ls ~/go/pkg/mod/new && touch ~/go/pkg/mod/g`},
		{name: "a store that the user gets later", script: `
			private mkdir -p ~/go/pkg/mod && touch ~/go/pkg/mod/f
			outside mkdir -p ~/go/pkg/mod && touch ~/go/pkg/mod/new
			private ls ~/go/pkg/mod/{new,f} && touch ~/go/pkg/mod/g`},
	})
}

func TestHiddenFiles(t *testing.T) {
	playAll(t, []trial{
		{name: "in the workspace", confine: host.Confine{Hide: []string{".env", "a/b/key", "vault", "link"}}, script: `
			outside mkdir -p a/b vault && ln -s a/real link && echo SECRET | tee .env a/b/key vault/key a/real
			denied  cat .env
			denied  cat a/b/key
			denied  cat vault/key
			denied  ls vault
			denied  cat link
			denied  cat a/real
			denied  echo b >.env
			denied  touch vault/new
			denied  chmod 777 .env
			denied  rm .env
			denied  rm link
			denied  ln .env other
			denied  mv .env other
			denied  mv vault other
			denied  mv a other
			denied  mv a/b a/other
			may     ! cat /proc/$PPID/root$PWD/.env
			may     ln -s .env alias && touch a/b/f && mv a/b/f f
			denied  cat alias`},
		{name: "replaced or made from outside", confine: host.Confine{Hide: []string{".env", "a/key", "later/key"}}, script: `
			outside mkdir a && echo SECRET | tee .env a/key
			denied  cat .env
			outside echo SECRET >new && mv new .env && mv a old && mkdir a later ~/.aws && echo SECRET | tee a/key later/key ~/.aws/key
			denied  cat .env
			denied  cat a/key
			denied  cat later/key
			unseen  cat ~/.aws/key`},
		{name: "in copies of stores", confine: host.Confine{Hide: []string{"../home/.cache/pip/a/token"}}, script: `
			outside mkdir -p ~/.cargo/registry ~/.cache/pip/a && echo SECRET | tee ~/.cargo/credentials.toml ~/.cache/pip/a/token
			unseen  cat ~/.cargo/credentials.toml
			denied  cat ~/.cache/pip/a/token
			denied  mv ~/.cache/pip/a ~/.cache/pip/moved
			private ! cat ~/.cache/pip/moved/token
			unseen  ls ~/.cache/shellhost/confined
			outside echo SECRET >~/.cache/pip/a/new && mv ~/.cache/pip/a/{new,token}
			private ! cat ~/.cache/pip/a/token`},
		{name: "credentials in the workspace", adjust: func(s *site) { s.cfg.Environ = append(s.cfg.Environ, "HF_HOME="+s.work+"/models") }, script: `
			outside mkdir models ssh && ln -s $PWD/ssh ~/.ssh && echo SECRET | tee models/token ssh/id
			denied  cat models/token
			denied  cat ssh/id
			may     touch models/weights`},
		{name: "shown", confine: host.Confine{Show: []string{"../home/.kube"}}, script: `
			outside mkdir ~/.kube ~/.ssh && echo a >~/.kube/config && echo SECRET >~/.ssh/id
			may     grep a ~/.kube/config
			denied  echo b >~/.kube/config
			unseen  cat ~/.ssh/id`},
	})
}

func TestOtherClientsFoldersAreHidden(t *testing.T) {
	atEachSite(t, host.Confine{}, func(t *testing.T, s *site) {
		h := confiningHost(t, s.cfg)
		ann, bob := newClient(t, h, "ann"), newClient(t, h, "bob")
		bob.may(t, "true") // Its mounts are older than ann's folders.
		temp := ann.may(t, "echo SECRET | tee /tmp/f $TMPDIR/f ~/.cache/f >/dev/shm/f && echo $TMPDIR")
		files := strings.Fields(s.outside(t, "find "+s.cache+" -name f 2>/dev/null; true"))
		check.Equal(t, "the number of ann's files on the disk", len(files), 3)
		for _, file := range append(files, "/tmp/f", "/dev/shm/f", "~/.cache/f", temp+"/f") {
			bob.may(t, "! cat "+file)
		}
	})
}

func TestProtectedFiles(t *testing.T) {
	playAll(t, []trial{
		{name: "protect", confine: host.Confine{Protect: []string{"Makefile", "a/ci", "later"}, Write: []string{".", "a/ci/out"}}, script: `
			outside mkdir -p a/ci/out && touch Makefile a/ci/run
			denied  echo b >Makefile
			denied  chmod 777 Makefile
			denied  mv README Makefile
			denied  ln Makefile other
			denied  touch a/ci/new
			denied  mv a other
			may     touch a/f a/ci/out/f && mv a/f f
			outside echo a >new && mv new Makefile
			denied  echo b >Makefile
			warns   touch later
			denied  rm later`},
		{name: "agents and editors", script: `
			outside mkdir .claude .codex .gemini .cursor .vscode notes && touch .mcp.json env notes/settings && ln -s env .envrc && ln -s ../notes/settings .claude/settings.json
			denied  echo b >.mcp.json
			denied  echo b >.envrc
			denied  echo b >env
			denied  rm .envrc
			denied  echo b >notes/settings
			denied  mv notes other
			denied  mv .vscode other
			denied  touch .claude/f || touch .codex/f || touch .gemini/f || touch .cursor/f || touch .vscode/f`},
		{name: "paths that appear", script: `
			may     [ "$(ls -A)" = README ]
			outside [ "$(ls -A)" = README ]
			warns   touch .mcp.json
			denied  echo b >.mcp.json
			warns   mkdir .vscode
			denied  touch .vscode/tasks.json
			warns   ln -s /nonexistent .envrc
			warns   git init -q && ls .git
			denied  touch .git/hooks/pre-commit
			outside mkdir .claude
			close
			outside grep 'has appeared.*/.claude' ../log`},
		{name: "lifted by write", confine: host.Confine{Write: []string{".", ".vscode", ".envrc", ".git/config"}}, script: `
			outside repo . && mkdir .vscode .claude
			may     touch .vscode/f .envrc && git config a.b c && git config a.b d
			may     echo a >.envrc && git config a.b e && rm -r .vscode
			denied  touch .claude/f
			denied  touch .git/hooks/pre-commit`},
		{name: "answers, in folders that do not exist yet", adjust: func(s *site) {
			s.cfg.Environ = append(s.cfg.Environ, "XDG_STATE_HOME="+s.work+"/state", "SHELLHOST_RUN_DIR="+s.work+"/run")
		}, script: `
			denied  echo {} >state/shellhost/approvals.json
			denied  mv state other
			denied  touch run/1.sock
			denied  rmdir run
			may     touch state/other`},
		{name: "the host's own", confine: host.Confine{Write: []string{".", "audit.jsonl"}}, adjust: withOwnFiles, script: `
			outside mkdir -p conf dot/fish ~/.config/fish/conf.d ~/.local/state dot/state && touch conf/host.yaml dot/{profile,zshrc,fish/a,env} dot/state/approvals.json
			outside ln -s $PWD/dot/profile ~/.profile && ln -s ../work/dot/zshrc ~/.zshrc && ln -s $PWD/dot/fish/a ~/.config/fish/conf.d/a.fish
			outside ln -s $PWD/dot/state ~/.local/state/shellhost && ln -s conf/host.yaml host.yaml && mkdir more && ln -s $PWD/more/absent ~/.bash_profile
			denied  echo b >host.yaml
			denied  rm host.yaml
			denied  mv conf other
			denied  echo b >>audit.jsonl
			denied  rm audit.jsonl
			denied  echo b >p.wasm
			denied  echo b >dot/profile
			denied  echo b >dot/zshrc
			denied  echo b >dot/fish/a
			denied  echo b >dot/env
			denied  echo b >dot/state/approvals.json
			denied  touch more/absent
			denied  mv dot other
			may     touch dot/other
			outside ln -s $PWD/absent ~/.bashrc
			refused shells could create $ROOT/home/.bashrc`},
	})
}

func withOwnFiles(s *site) {
	s.cfg.Protected = []string{s.work + "/host.yaml"}
	s.cfg.AuditFile = s.work + "/audit.jsonl"
	s.cfg.Environ = append(s.cfg.Environ, "BASH_ENV="+s.work+"/dot/env")
	_ = os.WriteFile(s.work+"/p.wasm", shell.Wasm(), 0o644) // Without it the host does not load.
	s.cfg.Plugins = append(s.cfg.Plugins, host.Plugin{Name: "p", Path: s.work + "/p.wasm"})
}

// An earlier host's shells could change whatever was not protected.
func TestWhatEarlierShellsLeave(t *testing.T) {
	playAll(t, []trial{
		{name: "a link in place of a write path", confine: host.Confine{Write: []string{".", "out", "dist"}}, script: `
			outside repo . && mkdir .claude && touch .claude/settings.json
			outside ln -s .claude/settings.json out && ln -s .git/hooks dist
			denied  echo b >.claude/settings.json
			denied  touch .git/hooks/pre-commit`},
		{name: "a link in place of a PATH entry", adjust: func(s *site) { s.cfg.Environ[0] += ":" + s.work + "/bin" }, script: `
			outside mkdir ../other && ln -s ../other bin
			may     [ ! -e ../other ]`},
		{name: "folders without permissions", confine: host.Confine{Hide: []string{"a/key"}, Protect: []string{"b/f"}}, script: `
			outside mkdir a b && echo SECRET >a/key && touch b/f && chmod 0 a b
			may     ! (chmod 700 a; cat a/key) && ! (chmod 700 b; echo b >b/f)`},
		{name: "a git folder without permissions", script: `
			outside repo . && chmod 555 .git
			may     chmod 755 .git; echo elsewhere >.git/commondir
			outside [ ! -e .git/commondir ]`},
		{name: "a git folder without HEAD", script: `
			outside repo . && mv .git/HEAD HEAD
			denied  touch .git/hooks/pre-commit
			denied  echo b >.git/config`},
		{name: "a disguised submodule", script: `
			outside repo ../lib && repo . && git submodule -q add ../lib libs/a && repo kept && git submodule -q add ./kept kept
			may     touch .git/modules/libs/config && rm .gitmodules
			close
			denied  echo b >.git/modules/libs/a/config
			denied  echo b >libs/a/.git
			denied  echo b >kept/.git/config`},
		{name: "a link in a copy", confine: host.Confine{Hide: []string{"../home/.cache/pip/a/token"}}, script: `
			private mkdir -p ~/.cache/pip && ln -s elsewhere ~/.cache/pip/a
			close
			outside mkdir -p ~/.cache/pip/a && echo SECRET >~/.cache/pip/a/token
			denied  cat ~/.cache/pip/a/token`},
		{name: "links and files in the way of mounts", adjust: func(s *site) { s.cfg.Environ[0] += ":" + s.home + "/a/bin:" + s.home + "/b/bin" }, script: `
			private ln -s $PWD ~/a && echo kept >~/b && chmod 0 ~
			close
			outside mkdir -p ~/{a,b}/bin && touch ~/{a,b}/bin/f
			private ls ~/{a,b}/bin/f && grep kept ~/b.moved-* && [ ! -e bin ]`},
		{name: "too many folders", script: `
			outside repo . && mkdir -p .git/modules/{1..5001}
			refused more than 5000
			outside rm -r .git/modules
			denied  echo b >.git/config`},
		{name: "pipes in place of settings", script: `
			outside repo . && mkfifo .gitmodules .envrc
			may     true`},
	})
}

func TestTheBinaryIsProtected(t *testing.T) {
	binary, err := os.Executable()
	check.Must(t, err)
	s := newSite(t, "/var/tmp", host.Confine{Write: []string{".", filepath.Dir(binary)}})
	s.link(t, "work/shellhost", binary)
	defer func(name string) { os.Args[0] = name }(os.Args[0])
	os.Args[0] = s.work + "/shellhost"
	s.play(t, `
		denied chmod u+x `+binary+`
		denied rm shellhost`)
}

func TestARunningShellMeetsFreshMasks(t *testing.T) {
	atEachSite(t, host.Confine{Hide: []string{".env"}}, func(t *testing.T, s *site) {
		s.outside(t, "touch .env")
		c := s.open(t)
		reply := c.ask(t, "shellStart", abi.StartRequest{Command: "read a; cat .env", Options: patient})
		s.outside(t, "echo SECRET >new && mv new .env")
		reply = c.ask(t, "shellMessage", abi.MessageRequest{ShellID: reply.ShellID, Stdin: "a", Options: patient})
		check.Equal(t, "the output", reply.Stdout+reply.Stderr, "cat: .env: Permission denied\n")

		// No call is made from here on.
		c.ask(t, "shellStart", abi.StartRequest{Command: "until [ -e replaced -a -c .env ]; do sleep 0.01; done; touch masked", Options: abi.Options{Timeout: new(int64(0))}})
		s.outside(t, "echo SECRET >new && mv new .env && touch replaced")
		check.Eventually(t, "the mask is back", func() bool { return paths.Follow(s.work + "/masked").Exists() })
	})
}

// Through the machine's /dev/null, root could change that file's mode.
func TestAClosedStdinIsOnAReadOnlyMount(t *testing.T) {
	t.Parallel()
	c := newSite(t, "/var/tmp", host.Confine{}).open(t)
	options := patient
	options.CloseStdin = true
	reply := c.ask(t, "shellStart", abi.StartRequest{Options: options,
		Command: `grep "^$(awk '/mnt_id/ { print $2 }' /proc/self/fdinfo/0) .* ro," /proc/self/mountinfo`})
	check.Equal(t, "status", reply.Status, abi.StatusCompleted)
}
