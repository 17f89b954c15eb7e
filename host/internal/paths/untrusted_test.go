package paths_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestUntrusted(t *testing.T) {
	home := paths.Resolve(t.TempDir())
	for _, dir := range []string{".git", "bin", "safe", "repo/.git", "repo/bin", "repo/work/bin"} {
		check.Must(t, os.MkdirAll(filepath.Join(home, dir), 0o755))
	}
	for _, name := range []string{"safe/tool", "repo/bin/tool", "repo/work/bin/tool"} {
		check.Must(t, os.WriteFile(filepath.Join(home, name), nil, 0o755))
	}
	for link, target := range map[string]string{"in": "repo/work/bin", "repo/work/out": "../../safe", "through": "repo/work/out", "bin/tool": "../repo/bin/tool"} {
		check.Must(t, os.Symlink(target, filepath.Join(home, link)))
	}
	untrusted := paths.Untrusted{}.WithProject(home+"/repo/work", home)
	search := strings.ReplaceAll("~/repo/work/bin:.::bin:~/in:~/through:~/repo/work/later/../../../safe:~/repo/bin:~/bin:~/safe", "~", home)

	check.Equal(t, "the PATH", untrusted.SearchPath(search), home+"/bin:"+home+"/safe")
	check.Equal(t, "a PATH with nothing left", untrusted.SearchPath("."), os.DevNull)
	program, _ := untrusted.LookPath("tool", search)
	check.Equal(t, "the program", program, home+"/safe/tool")
	check.Equal(t, "the folders of a project at home", len(paths.Untrusted{}.WithProject(home, home)), 0)
}
