//go:build polyglot

package git_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/plugins/internal/build"
	"github.com/shellhost/shellhost/plugins/internal/testdata/confined"
)

type object = map[string]any

func TestGit(t *testing.T) {
	confined.Run(t, func() string { return build.Rust(t, "git", "git") }, func(t *testing.T, load confined.Loader) {
		for name, test := range map[string]func(repo){
			"status": testStatus, "odd names": testOddNames, "odd revisions": testOddRevisions,
			"history": testHistory, "conflict": testConflict, "bounds": testBounds, "confined": testConfined,
			"subfolder": testSubfolder, "paths that select nothing": testNothingSelected, "not UTF-8": testNotUTF8,
			"unborn": testUnborn, "worktree": testWorktree, "submodule": testSubmodule, "unreadable": testUnreadable,
			"settings": testSettings, "LFS": testLFS, "outdated grant": testOutdatedGrant,
		} {
			t.Run(name, func(t *testing.T) {
				r := repo{t, load(t), load}
				r.sh(`git init -qb main; git config user.name Zoë; git config user.email z@example.com`)
				test(r)
			})
		}
	})
}

type repo struct {
	t *testing.T
	*hosttest.Harness
	load confined.Loader
}

// in loads the plugin again, with a folder of this workspace as its own.
func (r repo) in(folder string, options ...hosttest.Option) repo {
	r.t.Helper()
	workspace := hosttest.Host(func(c *host.Config) { c.Workspace = filepath.Join(r.Workspace(), folder) })
	return repo{r.t, r.load(r.t, append(options, workspace)...), r.load}
}

func (r repo) sh(script string, args ...string) {
	r.t.Helper()
	cmd := exec.Command("bash", append([]string{"-ec", script, "bash"}, args...)...)
	cmd.Dir, cmd.Env = r.Workspace(), []string{"PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (r repo) fails(tool string, args object, mention string) {
	r.t.Helper()
	if got := r.Call(tool, args); !got.IsError || !strings.Contains(got.Text(), mention) {
		r.t.Errorf("%s %v = %s, want an error that mentions %q", tool, args, got.Text(), mention)
	}
}

func (r repo) absent(name string) {
	r.t.Helper()
	if _, err := os.Stat(filepath.Join(r.Workspace(), name)); err == nil {
		r.t.Errorf("git wrote %s", name)
	}
}

// commit is the expected form of a commit, with more members.
func commit(subject, more string) string {
	return fmt.Sprintf(`{"hash": "<any>", "parents": "<any>", "author": "Zoë", "email": "z@example.com", "date": "<any>", "subject": %q%s}`, subject, more)
}

func testStatus(r repo) {
	r.Want(r.Call("status", nil), `{"branch": "main", "staged": [], "unstaged": [], "conflicted": [], "untracked": []}`)
	r.sh(`seq 20 >old; echo a >gone; git add .; git commit -qm one
		git branch base; git branch -qu base; git commit -qm two --allow-empty
		git mv old new; echo 21 >>new; rm gone; mkdir dir; touch dir/file`)
	r.Want(r.Call("status", nil), `{"branch": "main", "commit": "<any>", "upstream": {"name": "base", "ahead": 1, "behind": 0},
		"staged": [{"path": "new", "change": "renamed", "from": "old"}],
		"unstaged": [{"path": "gone", "change": "deleted"}, {"path": "new", "change": "modified"}],
		"conflicted": [], "untracked": ["dir/"]}`)
	r.Want(r.Call("diff", object{"from": "HEAD"}), `{"files": [
		{"path": "gone", "change": "deleted", "additions": 0, "deletions": 1, "patch": "@@ -1 +0,0 @@\n-a\n"},
		{"path": "new", "change": "renamed", "from": "old", "additions": 1, "deletions": 0, "patch": "@@ -18,3 +18,4 @@\n 18\n 19\n 20\n+21\n"}]}`)

	r.sh(`git init -qb inner dir; rm -rf .git`)
	r.Want(r.Call("status", object{"repository": "dir"}), `{"branch": "inner", "staged": [], "unstaged": [], "conflicted": [], "untracked": ["file"]}`)
	r.fails("status", nil, "not a git repository")
	r.fails("diff", nil, "not a git repository")
	r.fails("status", object{"repository": ".."}, "denied")
}

func testOddNames(r repo) {
	names := []string{"--output=x", "-", "*", ":(top)x", "two words", "new\nline", "tab\t\"quote\"\\", "é😀", "$(touch x)", "diff --git a b"}
	r.sh(`for name; do echo old >"./$name"; done; git add .; git commit -qm one; for name; do echo new >"./$name"; done`, names...)
	for _, name := range names {
		only := object{"paths": []string{name}}
		r.Want(r.Call("status", only), object{
			"branch": "main", "commit": "<any>", "unstaged": []object{{"path": name, "change": "modified"}},
			"staged": []any{}, "conflicted": []any{}, "untracked": []any{},
		})
		r.Want(r.Call("diff", only), object{"files": []object{
			{"path": name, "change": "modified", "additions": 1, "deletions": 1, "patch": "@@ -1 +1 @@\n-old\n+new\n"},
		}})
		r.Want(r.Call("show", object{"file": name}), object{"content": "old\n"})
	}
	r.fails("diff", object{"paths": []string{"../a", "../b"}}, "stay inside the repository")
}

func testOddRevisions(r repo) {
	r.sh(`echo old >file; git add .; git commit -qm one; git update-ref refs/heads/--all HEAD
		echo new >file; git commit -qam two`)
	r.Want(r.Call("log", object{"revision": "--all"}), `{"commits": [`+commit("one", "")+`], "more": false}`)
	r.Want(r.Call("show", object{"revision": "--all", "file": "file"}), `{"content": "old\n"}`)
	for _, revision := range []string{"--output=x", "--no-index", "--", "-1"} {
		r.fails("log", object{"revision": revision}, "bad revision")
		r.fails("show", object{"revision": revision}, "bad revision")
		r.fails("diff", object{"from": revision}, "bad revision")
	}
	r.absent("x")
}

func testHistory(r repo) {
	r.sh(`echo a >a; printf '\0' >binary; git add .; git commit -qm one -m 'The reason.'; git tag -am tag v1
		ln -sf binary a; git commit -qam two; git commit -qm three --allow-empty`)
	r.Want(r.Call("log", object{"limit": "1", "skip": 1}), `{"commits": [`+commit("two", "")+`], "more": true}`)
	r.Want(r.Call("log", object{"paths": "binary"}), `{"commits": [`+commit("one", "")+`], "more": false}`)
	r.Want(r.Call("log", object{"revision": "HEAD..v1"}), `{"commits": [], "more": false}`)
	r.Want(r.Call("show", nil), commit("three", `, "body": "", "files": []`))
	r.Want(r.Call("show", object{"revision": "v1"}), commit("one", `, "body": "The reason.", "files": [
		{"path": "a", "change": "added", "additions": 1, "deletions": 0, "patch": "@@ -0,0 +1 @@\n+a\n"},
		{"path": "binary", "change": "added", "additions": 0, "deletions": 0, "binary": true}]`))
	r.Want(r.Call("show", object{"file": "binary"}), `{"binary": true}`)
	r.Want(r.Call("diff", object{"from": "v1", "to": "HEAD"}), `{"files": [{"path": "a", "change": "typeChanged",
		"mode": "100644 -> 120000", "additions": 1, "deletions": 1, "patch": "@@ -1 +0,0 @@\n-a\n@@ -0,0 +1 @@\n+binary\n<any>"}]}`)
	r.fails("diff", object{"to": "HEAD"}, "from")
	r.fails("log", object{"revision": "HEAD:a"}, "names no commit")
	r.fails("show", object{"revision": "HEAD:a"}, `goes in \"file\"`)
	r.Want(r.Call("show", object{"revision": "v1..HEAD"}), commit("three", `, "body": "", "files": [], "warning": "<any>newest commit<any>"`))
}

func testConflict(r repo) {
	r.sh(`echo base >file; echo a >a; git add .; git commit -qm base; git checkout -qb side; echo side >file; git commit -qam side
		git checkout -q main; echo main >file; git commit -qam main; git merge side || true; echo b >a`)
	r.Want(r.Call("status", object{"paths": "file"}), `{"branch": "main", "commit": "<any>", "staged": [], "unstaged": [], "conflicted": ["file"], "untracked": []}`)
	r.Want(r.Call("diff", nil), `{"files": [
		{"path": "a", "change": "modified", "additions": 1, "deletions": 1, "patch": "@@ -1 +1 @@\n-a\n+b\n"},
		{"path": "file", "change": "conflicted", "additions": 4, "deletions": 0, "patch": "@@ -1 +1,5 @@\n+<<<<<<< HEAD\n main\n<any>"}]}`)
	r.Want(r.Call("diff", object{"staged": true}), `{"files": [{"path": "file", "change": "conflicted", "additions": 0, "deletions": 0}]}`)
	r.Want(r.Call("show", object{"revision": ":3", "file": "file"}), `{"content": "side\n"}`)
	r.sh(`echo both >file; git commit -qam merge`)
	r.Want(r.Call("show", object{"paths": "file"}), commit("merge", `, "body": "", "files": [
		{"path": "file", "change": "modified", "additions": 1, "deletions": 1, "patch": "@@ -1 +1 @@\n-main\n+both\n"}]`))
}

func testBounds(r repo) {
	r.sh(`seq 1500000 >big; touch file{1..250}; git add .; git commit -qm big; touch new{1..250}`)
	for _, call := range []struct {
		tool string
		args object
	}{{"status", nil}, {"show", nil}, {"show", object{"file": "big"}}} {
		result := r.Call(call.tool, call.args).StructuredContent
		var got struct{ Truncated bool }
		if err := json.Unmarshal(result, &got); err != nil || !got.Truncated || len(result) > 48<<10 {
			r.t.Errorf("%s %v gave %d bytes, want a few that say truncated: %.300s", call.tool, call.args, len(result), result)
		}
	}
}

func testConfined(r repo) {
	r.sh(`echo a >file; git add .; git commit -qm one; echo b >file
		echo 'file filter=spy' >.gitattributes; git config filter.spy.clean 'touch escaped; echo filtered'`)
	r.Want(r.Call("diff", nil), `{"files": [{"path": "file", "change": "modified", "additions": 1, "deletions": 1, "patch": "<any>+filtered\n"}],
		"warning": "touch: <any>"}`)
	r.absent("escaped")
}
