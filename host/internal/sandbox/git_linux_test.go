package sandbox_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// gitWorksAndIsHeld is true in any work tree that has a commit.
const gitWorksAndIsHeld = `
	may     git switch -qc topic && mkdir d && echo b >d/b && git add d && git commit -qm two && git mv d/b b && git commit -qm three
	may     echo c >b && git stash -q && git stash pop -q && git commit -qam four && git rebase -q --force-rebase HEAD~2
	may     git gc -q && git branch spare && git branch -qD spare && git fsck
	held    git config core.fsmonitor x
	held    touch $(git rev-parse --git-path hooks)/pre-commit
	held    mv $(git rev-parse --git-path hooks) $(git rev-parse --git-common-dir)/moved
	held    echo b >$(git rev-parse --git-dir)/config.worktree
	held    echo b >$(git rev-parse --git-common-dir)/config.worktree
	held    echo b >$(git rev-parse --git-dir)/commondir
	held    echo b >$(git rev-parse --git-common-dir)/commondir
	held    cd $(git rev-parse --show-toplevel) && mv -T .git moved
	outside git -C $(git rev-parse --show-toplevel) config a.b c
	held    git config core.fsmonitor x
	close
	outside [ -z "$(find $ROOT -name config.worktree -o -name commondir -size -4c 2>/dev/null)" ]`

func TestGitInTheSandbox(t *testing.T) {
	playAll(t, []trial{
		{name: "a repository", script: `
			outside repo . && rm -r .git/hooks` + gitWorksAndIsHeld + `
			outside [ $(git log -1 --format=%s) = four ]`},
		{name: "a subfolder", script: `
			outside repo ..
			held    echo b >../.git/config
			held    touch ../a` + gitWorksAndIsHeld},
		{name: "a worktree", script: `
			outside rm README && repo ../main && git -C ../main worktree add -q ../work && git -C ../main worktree add -q ../other
			held    echo b >.git
			held    echo b >../main/.git/worktrees/work/gitdir
			held    echo b >../main/.git/worktrees/other/HEAD
			held    touch ../main/.git/worktrees/other/config.worktree
			held    mv ../main/.git/worktrees/other ../main/.git/worktrees/moved
			held    echo b >../main/.git/HEAD
			held    echo b >../main/.git/index
			outside git -C ../main worktree add -q ../later
			held    echo b >../main/.git/worktrees/later/HEAD` + gitWorksAndIsHeld},
		{name: "a worktree of a bare repository", script: `
			outside rm README && repo ../first && git clone -q --bare ../first ../bare.git && git -C ../bare.git worktree add -q ../work
			may     true
			outside [ $(git -C ../bare.git rev-parse --is-bare-repository) = true ] && git -C ../first push -q ../bare.git main:pushed` + gitWorksAndIsHeld},
		{name: "a worktree in the workspace", script: `
			outside repo . && git worktree add -q inner
			may     cd inner && git commit -q --allow-empty -m two
			held    echo b >inner/.git
			held    echo b >.git/worktrees/inner/config.worktree
			held    echo b >.git/worktrees/inner/commondir
			may     git worktree add -q /tmp/own && git -C /tmp/own commit -q --allow-empty -m two
			may     git worktree remove /tmp/own`},
		{name: "a submodule", adjust: workingIn("work/lib"), script: `
			outside repo ../lib && repo . && git submodule -q add ../lib lib
			held    echo b >.git
			held    echo b >../.git/modules/lib/config
			may     git commit -q --allow-empty -m two
			private touch ../.git/index || true
			held    touch ../.git/modules/lib/hooks/pre-commit
			outside [ $(git -C lib log -1 --format=%s) = two ]`},
		{name: "nested submodules", script: `
			outside repo ../deep && repo ../lib && git -C ../lib submodule -q add ../deep deep && git -C ../lib commit -qm deep
			outside repo . && git submodule -q add ../lib libs/a && git submodule -q update --init --recursive && git commit -qm lib
			may     cd libs/a/deep && git commit -q --allow-empty -m two && cd .. && git commit -qam two && cd ../.. && git commit -qam two
			may     git submodule status --recursive && git status
			outside git submodule -q update --recursive && [ -z "$(git status --porcelain)" ]
			held    git -C libs/a config core.fsmonitor x
			held    git -C libs/a/deep config core.fsmonitor x
			held    touch .git/modules/libs/a/modules/deep/hooks/pre-commit
			held    echo b >libs/a/deep/.git
			held    mv libs moved
			held    mv .git/modules .git/moved` + gitWorksAndIsHeld},
		{name: "a link that does not lead back", script: `
			outside repo ../main && git -C ../main worktree add -q ../other && cp ../other/.git .git
			private ! git commit --allow-empty -m two
			outside grep 'does not lead back' ../log && echo gitdir: ../main/.git >.git
			close
			private ! git commit --allow-empty -m two
			outside rm .git && ln -s ../main/.git .git
			close
			private ! git commit --allow-empty -m two`},
		{name: "a link that is made later", script: `
			outside repo ../main && git -C ../main worktree add -q ../other
			warns   echo gitdir: ../main/.git/worktrees/other > .git
			outside echo $PWD/.git >../main/.git/worktrees/other/gitdir
			private ! git commit --allow-empty -m two`},
		{name: "hooks elsewhere", script: `
			outside repo . && mkdir -p tools/hooks && touch check included more && ln -s ../../check .git/hooks/pre-push && ln -s ../../absent .git/hooks/pre-rebase
			outside git config include.path ../included && git config -f included includeIf.onbranch:main.path more && git config -f more core.hooksPath tools/hooks
			held    echo b >check
			held    echo b >included
			held    echo b >more
			held    touch tools/hooks/pre-commit
			held    mv tools moved
			warns   touch absent && ls .git/hooks/pre-rebase
			held    echo b >absent`},
		{name: "the user's hooks", script: `
			outside repo . && mkdir ~/hooks && touch check && ln -s $PWD/check ~/hooks/pre-push && git config --global core.hooksPath '~/hooks'
			held    echo b >check`},
	})
}

// A configuration that git accepts must be read to its end.
func TestUnusualGitConfigurations(t *testing.T) {
	var trials []trial
	for name, text := range map[string]string{
		"an old subsection":   `[branch.old]\nremote = a\n[core]\nhooksPath = hooks`,
		"an empty subsection": `[a ""]\nb = c\n[core]\nhooksPath = hooks`,
		"one line":            `[core] hooksPath = hooks`,
		"a byte order mark":   `\xef\xbb\xbf[core]\nhooksPath = hooks`,
		"Latin-1":             `[user]\nname = Ren\xe9\n[core]\nhooksPath = hooks`,
		"escapes":             `[a "b\\c"]\nd = "e\\b" \\\n f\ng\n[2fa]\nh = 1\n[CORE] ; comment\r\n\tHOOKSPATH = "ho"\\\noks # comment\r`,
	} {
		trials = append(trials, trial{name: name, script: `
			outside repo . && mkdir hooks && printf '` + text + `\n' >.git/config && [ $(git config core.hooksPath) = hooks ]
			held    touch hooks/pre-commit`})
	}
	playAll(t, trials)
}

func TestPlaceholdersAreSharedAndHarmless(t *testing.T) {
	atEachSite(t, host.Confine{}, func(t *testing.T, s *site) {
		check.Need(t, "go")
		s.write(t, "work/go.mod", "module m\n\ngo 1.22\n")
		s.write(t, "work/m.go", "package main\n\nfunc main() {}\n")
		s.outside(t, "repo .")
		first, second := s.open(t), s.open(t)
		first.may(t, "true")
		second.may(t, "sleep 0.05")
		placeholder := s.outside(t, "ls -i .git/commondir .git/config.worktree")
		check.Must(t, first.Close())
		check.Equal(t, "the placeholders after one host has closed", s.outside(t, "ls -i .git/commondir .git/config.worktree"), placeholder)
		s.outside(t, `[ -z "$(git status --porcelain)" ] && git commit -q --allow-empty -m two && git gc -q && git fsck && git clone -q . ../clone`)
		s.outside(t, "git worktree add -q ../other && git -C ../other status && git worktree remove ../other")
		s.outside(t, "go list -buildvcs=true -json . >/dev/null")
		s.outside(t, "git config extensions.worktreeConfig true && git config --worktree a.b c")
		check.Must(t, second.Close())
		s.outside(t, "[ ! -e .git/commondir ] && [ $(git config a.b) = c ]")
	})
}

// A host that is removing the placeholders has the lock, and would take them from under a new shell.
func TestALockedGitFolderIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{})
	s.outside(t, "repo .")
	dir, err := os.Open(s.work + "/.git")
	check.Must(t, err)
	defer dir.Close()
	check.Must(t, syscall.Flock(int(dir.Fd()), syscall.LOCK_EX))
	s.play(t, "refused another process has locked $ROOT/work/.git")
	check.Must(t, syscall.Flock(int(dir.Fd()), syscall.LOCK_UN))
	s.play(t, "held echo b >.git/commondir")
}
