//go:build polyglot

package git_test

import (
	"fmt"
	"os"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/plugins/internal/testdata/confined"
)

// roundTrip checks that every tool selects by path the one file that was committed as "old" and
// then its tag, and that has since been changed. Results must call it shown.
func (r repo) roundTrip(repository, path, shown, tag string) {
	r.t.Helper()
	only := object{"repository": repository, "paths": []string{path}}
	r.Want(r.Call("status", only), object{
		"branch": "<any>", "commit": "<any>", "unstaged": []object{{"path": shown, "change": "modified"}},
		"staged": []any{}, "conflicted": []any{}, "untracked": []any{},
	})
	r.Want(r.Call("diff", only), object{"files": []object{
		{"path": shown, "change": "modified", "additions": 1, "deletions": 1, "patch": "@@ -1 +1 @@\n-old" + tag + "\n+new\n"},
	}})
	r.Want(r.Call("log", only), `{"commits": [`+commit("one", "")+`], "more": false}`)
	r.Want(r.Call("show", only), commit("one", fmt.Sprintf(`, "body": "", "files": [
		{"path": %q, "change": "added", "additions": 1, "deletions": 0, "patch": "@@ -0,0 +1 @@\n+old%s\n"}]`, shown, tag)))
	r.Want(r.Call("show", object{"repository": repository, "file": path}), object{"content": "old" + tag + "\n"})
}

func testSubfolder(r repo) {
	r.sh(`mkdir -p pkg/pkg other; set -- f pkg/f pkg/pkg/f pkg/g other/h
		for f; do echo "old $f" >$f; done; seq 20 >before; git add .; git commit -qm one; for f; do echo new >$f; done`)
	pkg := r.in("pkg")
	// Three files are called f, so a path read from the wrong folder would select another.
	for path, full := range map[string]string{"f": "pkg/f", "pkg/f": "pkg/pkg/f", "../f": "f", "../other/h": "other/h"} {
		pkg.roundTrip("", path, path, " "+full)
		r.roundTrip("pkg", path, path, " "+full)
	}
	for _, typed := range []string{"./g", "pkg/g", "../pkg//g"} {
		pkg.roundTrip("", typed, "g", " pkg/g")
	}
	pkg.roundTrip("pkg", "pkg/f", "f", " pkg/pkg/f")
	pkg.Want(pkg.Call("show", object{"file": "other/h"}), `{"content": "old other/h\n", "warning": "<any>\"../other/h\" was taken."}`)
	pkg.fails("diff", object{"paths": "../../f"}, "stay inside the repository")
	pkg.fails("diff", object{"paths": pkg.Workspace()}, "must be relative")
	pkg.fails("diff", object{"paths": "./other/h"}, "no file is at")

	r.sh(`git checkout -q .; git mv before pkg/after; mkdir fresh; touch fresh/x; echo new >f`)
	pkg.Want(pkg.Call("status", nil), `{"branch": "main", "commit": "<any>", "staged": [{"path": "after", "change": "renamed", "from": "../before"}],
		"unstaged": [{"path": "../f", "change": "modified"}], "conflicted": [], "untracked": ["../fresh/"]}`)
	pkg.Want(pkg.Call("diff", object{"staged": true, "paths": []string{"after", "../before"}}),
		`{"files": [{"path": "after", "change": "renamed", "from": "../before", "additions": 0, "deletions": 0}]}`)
	pkg.Want(pkg.Call("diff", object{"paths": "."}), `{"files": []}`)
	pkg.Want(pkg.Call("diff", object{"paths": ".."}), `{"files": [{"path": "../f", "change": "modified", "additions": 1, "deletions": 1, "patch": "<any>"}]}`)
	pkg.Want(pkg.Call("status", object{"paths": "../fresh/"}), `{"branch": "main", "commit": "<any>", "staged": [], "unstaged": [], "conflicted": [], "untracked": ["../fresh/"]}`)
}

func testNothingSelected(r repo) {
	r.sh(`mkdir dir; echo a >dir/a.go; echo gone >gone; echo ignored >.gitignore; git add .; git commit -qm one; git rm -q gone; git commit -qm two
		echo lost >lost; git add lost; git commit -qm three; git reset -q --hard HEAD~; touch fresh ignored`)
	for _, tool := range []string{"status", "diff", "log", "show"} {
		r.fails(tool, object{"paths": []string{"dir", "missing"}}, `no file is at \"missing\"`)
		r.fails(tool, object{"paths": "dir/*.go"}, "Paths are literal")
	}
	r.Want(r.Call("diff", object{"paths": []string{"dir/", "gone"}}), `{"files": []}`)
	r.Want(r.Call("log", object{"paths": "gone"}), `{"commits": [`+commit("two", "")+`, `+commit("one", "")+`], "more": false}`)
	r.Want(r.Call("log", object{"paths": "lost", "revision": "HEAD..ORIG_HEAD"}), `{"commits": [`+commit("three", "")+`], "more": false}`)
	r.Want(r.Call("show", object{"file": "gone", "revision": "HEAD~"}), `{"content": "gone\n"}`)
	r.Want(r.Call("diff", object{"paths": "fresh"}), `{"files": [], "warning": "git does not track [\"fresh\"]<any>"}`)
	r.Want(r.Call("log", object{"paths": "fresh"}), `{"commits": [], "more": false, "warning": "git does not track<any>"}`)
	r.Want(r.Call("status", object{"paths": "ignored"}),
		`{"branch": "main", "commit": "<any>", "staged": [], "unstaged": [], "conflicted": [], "untracked": [], "warning": "git ignores [\"ignored\"]."}`)
	r.fails("show", object{"file": "dir"}, "not a folder")
	r.fails("show", object{"file": "fresh"}, "not in 'HEAD'")
}

func testNotUTF8(r repo) {
	r.sh(`mkdir $'d\xe2\x82'; set -- $'caf\xe9*' $'d\xe2\x82/f' 'cafe*' $'real\xef\xbf\xbd'
		for f; do echo old >"$f"; done; git add .; git commit -qm one; for f; do echo new >"$f"; done`)
	for _, path := range []string{"caf\ufffd*", "d\ufffd\ufffd/f", "real\ufffd"} {
		r.roundTrip("", path, path, "")
	}
	r.Want(r.Call("diff", object{"paths": "d\ufffd\ufffd"}), `{"files": [{"path": "d\ufffd\ufffd/f", "change": "modified", "additions": 1, "deletions": 1, "patch": "<any>"}]}`)
	r.sh(`echo twin >$'caf\xe8*'; git add .; git commit -qm two`)
	r.fails("show", object{"file": "caf\ufffd*"}, "no single file")
}

func testUnborn(r repo) {
	r.sh(`echo a >a; git add a; touch b`)
	r.Want(r.Call("diff", object{"staged": true, "paths": "a"}), `{"files": [{"path": "a", "change": "added", "additions": 1, "deletions": 0, "patch": "@@ -0,0 +1 @@\n+a\n"}]}`)
	r.Want(r.Call("status", object{"paths": "b"}), `{"branch": "main", "staged": [], "unstaged": [], "conflicted": [], "untracked": ["b"]}`)
	r.fails("status", object{"paths": "c"}, "no file is at")
	r.fails("log", nil, "does not have any commits yet")
	r.fails("show", nil, "does not have any commits yet")
}

func testWorktree(r repo) {
	r.sh(`mkdir pkg; echo old >pkg/f; git add .; git commit -qm one; git worktree add -q second; echo new >second/pkg/f; git clone -q --bare . bare`)
	r.in("second").roundTrip("", "pkg/f", "pkg/f", "")
	r.in("second/pkg").roundTrip("", "f", "f", "")
	r.Want(r.Call("show", object{"repository": "bare", "file": "pkg/f"}), `{"content": "old\n"}`)
	r.fails("log", object{"repository": "bare", "paths": "missing"}, "no file is at")
}

func testSubmodule(r repo) {
	r.sh(`echo old >f; git add .; git commit -qm one; git -c protocol.file.allow=always submodule -q add "$PWD" sub; git commit -qm two
		git -C sub branch --unset-upstream; echo new >sub/f`)
	r.Want(r.Call("diff", object{"paths": "sub"}), `{"files": [{"path": "sub", "change": "modified", "additions": 0, "deletions": 0, "patch": "<any>-dirty\n"}]}`)
	r.fails("diff", object{"paths": "sub/f"}, "set repository to the submodule")
	r.roundTrip("sub", "f", "f", "")
	r.roundTrip("sub", "sub/f", "f", "")
	r.in("sub").roundTrip("", "f", "f", "")
}

func testUnreadable(r repo) {
	if os.Geteuid() == 0 {
		return // Root reads everything; the run as an ordinary user covers this.
	}
	r.sh(`mkdir -m0 locked`)
	r.Want(r.Call("status", nil), `{"branch": "main", "staged": [], "unstaged": [], "conflicted": [], "untracked": [], "warning": "<any>locked/<any>"}`)
}

func testOutdatedGrant(r repo) {
	r.sh(`echo old >f; git add .; git commit -qm one; echo new >f`)
	old := r.in(".", confined.Grant("testdata/outdated.yaml")...)
	for _, tool := range []string{"status", "diff", "log", "show"} {
		old.fails(tool, nil, "shellhost update git")
	}

	other := r.in(".", hosttest.Plugin(func(p *host.Plugin) { p.Grant.Allow = []string{"git status"} }))
	other.fails("status", nil, "shellhost update git")
}
