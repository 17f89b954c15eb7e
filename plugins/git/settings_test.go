//go:build polyglot

package git_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// settings change what git prints for people, and must not change a result.
var settings = strings.Fields(`
	log.showRoot=false log.follow=true log.abbrevCommit=true log.date=relative log.decorate=full log.showSignature=true
	log.mailmap=false log.diffMerges=combined log.diffMerges=off log.excludeDecoration=refs/* log.graphColors=red log.initialDecorationSet=all
	diff.relative=true diff.orderFile=.git/order diff.orderFile=missing diff.renames=false diff.renames=copies diff.renameLimit=1
	diff.context=0 diff.interHunkContext=50 diff.algorithm=patience diff.algorithm=histogram diff.indentHeuristic=false
	diff.ignoreSubmodules=all diff.ignoreSubmodules=dirty diff.submodule=log diff.submodule=diff submodule.sub.ignore=all
	diff.suppressBlankEmpty=true diff.mnemonicPrefix=true diff.noprefix=true diff.srcPrefix=x/ diff.autoRefreshIndex=false
	diff.external=false diff.upper.textconv=rev diff.upper.command=false diff.colorMoved=zebra diff.wsErrorHighlight=all diff.dirstat=files diff.statGraphWidth=1
	status.relativePaths=false status.short=true status.branch=false status.aheadBehind=false status.renames=false status.renames=copies
	status.renameLimit=1 status.showStash=true status.showUntrackedFiles=no status.showUntrackedFiles=all status.submoduleSummary=true
	status.displayCommentPrefix=true column.ui=always
	i18n.logOutputEncoding=ISO-8859-1 i18n.logOutputEncoding=UTF-16 i18n.commitEncoding=ISO-8859-1
	core.quotePath=false core.abbrev=4 core.pager=false pager.log=false core.whitespace=tab-in-indent core.commentChar=;
	color.ui=always color.diff=always color.status=always notes.displayRef=refs/notes/* core.notesRef=refs/notes/other
	mailmap.file=.git/map mailmap.blob=refs/tags/map format.pretty=oneline alias.log=status submodule.recurse=true`)

// sensitive makes a repository in which those settings have something to act on.
const sensitive = `
	mkdir pkg; cd pkg; echo 'upper diff=upper' >.gitattributes; echo text >upper; echo same >touched; printf '\0' >touched.bin; echo é >é
	for n in 1 2 3 4; do seq ${n}00 ${n}30 >old$n; done; seq 40 | sed 's/^9$//' >hunks; echo top >../top
	printf '%s\n' a b c a b b a x y x u z >algorithm; printf '%s\n' 1 2 a '' b 3 4 >indent
	git add ..; git commit -qm é
	git -c protocol.file.allow=always submodule -q add --name sub "$PWD/.." sub; git commit -qm sub; git branch base; git branch -qu base
	git checkout -qb side; for n in 1 2; do git mv old$n new$n; echo more >>new$n; done; git commit -qam renames
	git checkout -q main; git merge -q --no-ff -m merge side; git notes add -m note; git notes --ref other add -m note
	echo stashed >>hunks; git stash -q
	for n in 3 4; do git mv old$n new$n; echo more >>new$n; done; cp hunks copy; sed -i 's/^8$/x/; s/^30$/y/' hunks; git add .
	printf '%s\n' c b a b a c u x y x z >algorithm; printf '%s\n' 1 2 a '' b a '' b 3 4 >indent
	echo more | tee -a upper é ../top sub/top; touch -d 2001-01-01 touched touched.bin; mkdir fresh; touch fresh/a
	echo pkg/upper >../.git/order; echo 'Other <z@example.com>' >../.git/map; git tag map "$(git hash-object -w ../.git/map)"
	git config include.path setting`

func testSettings(r repo) {
	r.sh(sensitive)
	calls := []struct {
		tool string
		args object
	}{
		{"status", object{}}, {"diff", object{}}, {"diff", object{"staged": true}}, {"diff", object{"from": "base"}},
		{"log", object{"paths": "new1"}}, {"log", object{"paths": "sub"}},
		{"show", object{}}, {"show", object{"revision": "base"}}, {"show", object{"revision": "base~"}}, {"show", object{"paths": "new1"}},
	}
	var plain []string
	for _, call := range calls {
		call.args["repository"] = "pkg"
		result := r.Call(call.tool, call.args)
		if result.IsError || strings.Contains(result.Text(), `"warning"`) {
			r.t.Fatalf("%s %v = %s, want a plain result", call.tool, call.args, result.Text())
		}
		plain = append(plain, result.Text())
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		dot := strings.LastIndex(key, ".")
		section, subsection, found := strings.Cut(key[:dot], ".")
		if found {
			section += fmt.Sprintf(" %q", subsection)
		}
		check.Must(r.t, os.WriteFile(filepath.Join(r.Workspace(), ".git/setting"), fmt.Appendf(nil, "[%s]\n%s = %q\n", section, key[dot+1:], value), 0o644))
		for i, call := range calls {
			if got := r.Call(call.tool, call.args).Text(); got != plain[i] {
				r.t.Errorf("with %s, %s %v\n got %s\nwant %s", setting, call.tool, call.args, got, plain[i])
			}
		}
	}
}

func testLFS(r repo) {
	check.Need(r.t, "git-lfs")
	r.sh(`git lfs install --local; git lfs track '*.bin'; echo same >touched.bin; echo old >changed.bin; git add .; git commit -qm one
		touch -d 2001-01-01 touched.bin; echo new >changed.bin; rm .git/hooks/*; find .git -type f ! -name before | sort >.git/before`)
	try := func(r repo) {
		r.t.Helper()
		r.Want(r.Call("status", nil),
			`{"branch": "main", "commit": "<any>", "staged": [], "unstaged": [{"path": "changed.bin", "change": "modified"}], "conflicted": [], "untracked": []}`)
		for _, from := range []string{"", "HEAD"} {
			r.Want(r.Call("diff", object{"from": from}),
				`{"files": [{"path": "changed.bin", "change": "modified", "additions": 1, "deletions": 1, "patch": "<any>-oid sha256:<any>+oid sha256:<any>"}]}`)
		}
	}
	try(r)
	r.sh(`find .git -type f ! -name before | sort | diff - .git/before`)
	try(r.in(".", hosttest.Plugin(func(p *host.Plugin) { p.Grant.Confine, p.Grant.Unconfined = nil, true })))
}
