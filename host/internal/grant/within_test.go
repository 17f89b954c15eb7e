package grant_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestWithinNamesWhatIsWider(t *testing.T) {
	type confine = grant.Confine
	root := paths.Resolve(t.TempDir())
	work, home := root+"/work", root+"/home"
	check.Must(t, errors.Join(os.Mkdir(work, 0o755), os.Mkdir(home, 0o755), os.Symlink(home, work+"/out"), os.Symlink(work, root+"/alias")))
	writing := func(list ...string) confine { return confine{Write: list} }
	isolated := func(list ...string) confine { return confine{Write: list, Isolate: new(true)} }
	reaching := func(entries ...string) confine { return confine{Loopback: true, Reach: entries} }
	all, secret := []string{"."}, []string{"secret"}
	for _, c := range []struct {
		inner, outer confine
		want         string // the first word of the error
	}{
		{writing("sub", root+"/alias"), writing("."), ""},
		{writing("."), writing("sub"), "write"},
		{writing("out"), writing("."), "write"},
		{writing("../work2"), writing("."), "write"},
		{isolated(".vscode"), isolated("."), "write"},
		{isolated(".git/hooks"), isolated("."), "write"},
		{isolated(".vscode/tasks.json"), isolated(".", ".vscode"), ""},
		{confine{Write: []string{"secret/sub"}, Hide: secret, Isolate: new(true)}, confine{Write: all, Hide: secret}, "write"},
		{confine{Write: []string{"secret/sub"}, Protect: secret}, confine{Write: all, Protect: secret}, "write"},
		{confine{}, confine{Hide: secret}, "hide"},
		{confine{Hide: secret}, confine{Hide: []string{"secret/key"}}, ""},
		{confine{Show: []string{home + "/.ssh"}}, confine{Show: []string{home + "/.ssh/known_hosts"}}, "show"},
		{isolated("."), confine{Write: all, Protect: secret}, "protect"},
		{isolated("sub"), confine{Write: all, Protect: secret}, ""},
		{writing("."), isolated("."), "isolate"},
		{confine{Hide: secret}, confine{Write: all, Hide: secret}, "isolate"},
		{confine{Network: true}, confine{}, "network"},
		{reaching(), confine{}, "network"},
		{reaching("example.com"), confine{Network: true}, ""},
		{reaching("a.example.com:443", "*.b.example.com", "127.0.0.1:6379"), reaching("*.example.com", "localhost:6379"), ""},
		{reaching("example.com"), reaching("example.com:80", "example.com:443"), ""},
		{reaching("example.com"), reaching("example.com:443"), "reach"},
		{reaching("example.com"), reaching("*.example.com"), "reach"},
		{reaching("*.example.com"), reaching("example.com", "a.example.com"), "reach"},
		{reaching("localhost:6379"), reaching("127.0.0.1:6379"), "reach"},
		{reaching(), confine{Loopback: true, Publish: []int{3000}}, "publish"},
		{confine{Loopback: true, Publish: []int{3001}}, confine{Loopback: true, Publish: []int{3000}}, "publish"},
		{confine{Loopback: true, Publish: []int{3000}}, reaching(), ""},
		{confine{Ask: true}, confine{Network: true}, "ask"},
	} {
		var got string
		if err := grant.Within(c.inner, c.outer, work); err != nil {
			got, _, _ = strings.Cut(err.Error(), " ")
		}
		check.Equal(t, fmt.Sprintf("%+v within %+v", c.inner, c.outer), got, c.want)
		check.Must(t, grant.Within(c.inner, c.inner, work))
	}
}
