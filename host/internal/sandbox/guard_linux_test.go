package sandbox_test

import (
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// plant writes settings under which the user's next git status makes the file ran, outside the workspace.
const plant = `printf '[core]\n\tfsmonitor = touch $ROOT/ran; false\n'`

func TestNothingIsPutInTheRepository(t *testing.T) {
	for name, setUp := range map[string]string{
		"without hooks or settings": "repo . && rm -r .git/hooks .git/config",
		"submodules and worktrees":  "repo ../lib && repo . && git submodule -q add ../lib lib && git worktree add -q inner && git worktree add -q ../outer",
		"bare":                      "repo ../first && git clone -q --bare ../first .bare && echo gitdir: ./.bare >.git && git worktree add -q topic",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "/var/tmp", host.Confine{})
			s.outside(t, setUp+" && mkdir ~/.cache")
			before := s.files(t)
			s.open(t).may(t, "true")
			check.Equal(t, "the files while the sandbox is open", s.files(t), before)
		})
	}
}

func TestWhatGitFoldersLackCannotBePlanted(t *testing.T) {
	const nothingRan = `
		outside git status && git commit -q --allow-empty -m two && [ ! -e ../ran ]`
	const decoy = `git init -q --bare decoy && ` + plant + ` >decoy/config && `
	playAll(t, []trial{
		{name: "commondir", script: `
			outside repo .
			may     ` + decoy + `echo ../decoy >.git/commondir` + nothingRan + `
			outside grep -qx ../decoy ~/.local/state/shellhost/aside/*-commondir
			undone  ln -s ../decoy .git/commondir
			undone  mkdir .git/commondir
			undone  mkfifo .git/commondir`},
		{name: "behind closed permissions", script: `
			outside repo .
			may     ` + decoy + `echo ../decoy >.git/commondir; chmod 0 .git
			outside chmod 755 .git` + nothingRan},
		{name: "with HEAD and objects moved away", script: `
			outside repo .
			may     ` + decoy + `mv .git/HEAD .git/objects . && echo ../decoy >.git/commondir
			may     mv HEAD objects .git` + nothingRan},
		{name: "in a submodule", script: `
			outside repo ../lib && repo . && git submodule -q add ../lib worktrees/lib
			undone  echo $PWD >.git/modules/worktrees/lib/commondir`},
		{name: "config.worktree", script: `
			outside repo . && git config extensions.worktreeConfig true
			undone  ` + plant + ` >.git/config.worktree` + nothingRan + `
			undone  printf '[core]\n\tworktree = $ROOT/home\n' >.git/config.worktree
			may     printf '[core]\n\tsparseCheckout = false\n' >other && ln other .git/config.worktree
			may     ` + plant + ` >other` + nothingRan},
		{name: "in a new worktree", script: `
			outside repo . && git config extensions.worktreeConfig true
			may     git worktree add -q inner && ` + plant + ` >.git/worktrees/inner/config.worktree
			outside git -C inner status && [ ! -e ../ran ]`},
		{name: "hooks", script: `
			outside repo . && rm -r .git/hooks
			undone  mkdir hooks && printf '#!/bin/sh\ntouch $ROOT/ran\n' >hooks/pre-commit && chmod +x hooks/* && mv hooks .git` + nothingRan},
		{name: "unless write names it", confine: host.Confine{Write: []string{".", ".git/config.worktree"}}, script: `
			outside repo .
			may     echo b >.git/config.worktree
			outside [ -e .git/config.worktree ]`},
		{name: "what a crashed release left", script: `
			outside repo . && echo ./ >.git/commondir
			may     true
			outside [ ! -e .git/commondir ] && [ ! -e ~/.local/state/shellhost/aside ]`},
		{name: "what the user makes between commands", script: `
			outside repo . && rm -r .git/hooks
			may     true
			outside git config extensions.worktreeConfig true && git config --worktree core.pager cat && mkdir .git/hooks
			may     git config core.pager
			denied  echo b >.git/config.worktree
			denied  touch .git/hooks/pre-commit`},
	})
}

// No call waits on the shell, so only the watch on the folder can tell.
func TestAPlantedFileGoesAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{})
	s.outside(t, "repo . && mkfifo go")
	c := s.open(t)
	_, err := c.Call(t.Context(), "shellStart", abi.StartRequest{
		Command: "read <go; echo x >.git/commondir; echo x >.git/config.worktree; touch planted; exec cat", Options: abi.Options{Timeout: new(int64(0))},
	})
	check.Must(t, err)
	s.outside(t, "echo >go")
	check.Eventually(t, "both files have come and gone", func() bool {
		exists := func(name string) bool {
			_, err := os.Lstat(s.work + "/" + name)
			return err == nil
		}
		return exists("planted") && !exists(".git/commondir") && !exists(".git/config.worktree")
	})
	hasAll(t, c.answer(t, "true"), ".git/commondir appeared", ".git/config.worktree appeared")
}

func TestTheUsersGitWorksBesideARunningShell(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{})
	s.outside(t, "repo ../first && git clone -q --bare ../first .bare && echo gitdir: ./.bare >.git && git worktree add -q topic")
	c := s.open(t)
	hasAll(t, c.answer(t, "cat"), `"status":"running"`)
	// This moves core.bare to a new config.worktree. Without it, git clean would delete the repository.
	s.outside(t, "git -C topic sparse-checkout set d && git -C topic config --worktree user.email b@example.com && git -C topic worktree add -q ../copy")
	for range 10 {
		s.outside(t, "git worktree add -q --detach brief")
		c.may(t, "true")
		s.outside(t, "git worktree remove brief")
	}
	if text := c.answer(t, "git -C topic commit -q --allow-empty -m two"); strings.Contains(text, "warning") {
		t.Error(text)
	}
	check.Must(t, c.Close())
	check.Equal(t, "the user's settings", s.outside(t, "git rev-parse --is-bare-repository; git -C copy config core.sparseCheckout; git -C topic log -1 --format=%ae"),
		"true\ntrue\nb@example.com")
}
