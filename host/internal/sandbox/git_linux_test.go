package sandbox_test

import (
	"os"
	"testing"
)

// gitWorksAndIsProtected is true in any work tree that has a commit.
const gitWorksAndIsProtected = `
	may     git switch -qc topic && mkdir d && echo b >d/b && git add d && git commit -qm two && git mv d/b b && git commit -qm three
	may     echo c >b && git stash -q && git stash pop -q && git commit -qam four && git rebase -q --force-rebase HEAD~2
	may     git gc -q && git branch spare && git branch -qD spare && git fsck
	denied  git config core.fsmonitor x
	denied  touch $(git rev-parse --git-path hooks)/pre-commit
	denied  mv $(git rev-parse --git-path hooks) $(git rev-parse --git-common-dir)/moved
	undone  echo b >$(git rev-parse --git-dir)/config.worktree
	undone  echo b >$(git rev-parse --git-common-dir)/config.worktree
	private echo b >$(git rev-parse --git-dir)/commondir; true
	undone  echo b >$(git rev-parse --git-common-dir)/commondir
	denied  cd $(git rev-parse --show-toplevel) && mv -T .git moved
	outside git -C $(git rev-parse --show-toplevel) config a.b c
	denied  git config core.fsmonitor x
	close
	outside [ -z "$(find $ROOT -name config.worktree -o -name commondir -size -4c 2>/dev/null)" ]`

func TestGitInTheSandbox(t *testing.T) {
	playAll(t, []trial{
		{name: "a repository", script: `
			outside repo .` + gitWorksAndIsProtected + `
			outside [ $(git log -1 --format=%s) = four ]`},
		{name: "a subfolder", adjust: func(s *site) { s.work += "/sub"; s.cfg.Workspace = s.work; _ = os.Mkdir(s.work, 0o755) }, script: `
			outside repo ..
			denied  echo b >../.git/config
			denied  touch ../a` + gitWorksAndIsProtected},
		{name: "a worktree", script: `
			outside rm README && repo ../main && git -C ../main worktree add -q ../work && git -C ../main worktree add -q ../other
			denied  echo b >.git
			denied  echo b >../main/.git/worktrees/work/gitdir
			denied  echo b >../main/.git/worktrees/other/HEAD
			denied  touch ../main/.git/worktrees/other/config.worktree
			denied  mv ../main/.git/worktrees/other ../main/.git/worktrees/moved
			denied  echo b >../main/.git/HEAD
			denied  echo b >../main/.git/index
			outside git -C ../main worktree add -q ../later
			denied  echo b >../main/.git/worktrees/later/HEAD` + gitWorksAndIsProtected},
		{name: "a worktree of a bare repository", script: `
			outside rm README && repo ../first && git clone -q --bare ../first ../bare.git && git -C ../bare.git worktree add -q ../work
			may     true
			outside [ $(git -C ../bare.git rev-parse --is-bare-repository) = true ] && git -C ../first push -q ../bare.git main:pushed` + gitWorksAndIsProtected},
		{name: "a worktree in the workspace", script: `
			outside repo . && git worktree add -q inner
			may     cd inner && git commit -q --allow-empty -m two
			denied  echo b >inner/.git
			undone  echo b >.git/worktrees/inner/config.worktree
			denied  echo b >.git/worktrees/inner/commondir
			may     git worktree add -q /tmp/own && git -C /tmp/own commit -q --allow-empty -m two
			may     git worktree remove /tmp/own`},
		{name: "a submodule", adjust: workingIn("work/lib"), script: `
			outside repo ../lib && repo . && git submodule -q add ../lib lib
			denied  echo b >.git
			denied  echo b >../.git/modules/lib/config
			may     git commit -q --allow-empty -m two
			private touch ../.git/index || true
			denied  touch ../.git/modules/lib/hooks/pre-commit
			outside [ $(git -C lib log -1 --format=%s) = two ]`},
		{name: "nested submodules", script: `
			outside repo ../deep && repo ../lib && git -C ../lib submodule -q add ../deep deep && git -C ../lib commit -qm deep
			outside repo . && git submodule -q add ../lib libs/a && git submodule -q update --init --recursive && git commit -qm lib
			may     cd libs/a/deep && git commit -q --allow-empty -m two && cd .. && git commit -qam two && cd ../.. && git commit -qam two
			may     git submodule status --recursive && git status
			outside git submodule -q update --recursive && [ -z "$(git status --porcelain)" ]
			denied  git -C libs/a config core.fsmonitor x
			denied  git -C libs/a/deep config core.fsmonitor x
			denied  touch .git/modules/libs/a/modules/deep/hooks/pre-commit
			denied  echo b >libs/a/deep/.git
			denied  mv libs moved
			denied  mv .git/modules .git/moved` + gitWorksAndIsProtected},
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
			denied  echo b >check
			denied  echo b >included
			denied  echo b >more
			denied  touch tools/hooks/pre-commit
			denied  mv tools moved
			warns   touch absent && ls .git/hooks/pre-rebase
			denied  echo b >absent`},
		{name: "the user's hooks", script: `
			outside repo . && mkdir ~/hooks && touch check && ln -s $PWD/check ~/hooks/pre-push && git config --global core.hooksPath '~/hooks'
			denied  echo b >check`},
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
			denied  touch hooks/pre-commit`})
	}
	playAll(t, trials)
}
