package tools_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/tools"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// A rig is a user with a home and a workspace in one folder. In the texts that its methods take, @/ stands for that folder.
type rig struct {
	tools.User
	t    testing.TB
	root string
}

func newRig(t testing.TB, env ...string) *rig {
	t.Helper()
	root := paths.Resolve(t.TempDir())
	r := &rig{t: t, root: root, User: tools.User{Home: root + "/home", Workspace: root + "/work", Untrusted: paths.Untrusted{root + "/work"}, Isolated: true}}
	check.Must(t, os.Mkdir(r.Home, 0o755))
	check.Must(t, os.Mkdir(r.Workspace, 0o755))
	r.set("HOME=@/home", "PATH=/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1")
	r.set(env...)
	return r
}

func (r *rig) expand(text string) string { return strings.ReplaceAll(text, "@/", r.root+"/") }

func (r *rig) set(env ...string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(r.expand(entry), "=")
		r.Environ = environ.Set(r.Environ, name, value)
	}
}

// write makes a file, which can be executed.
func (r *rig) write(name, text string) {
	r.t.Helper()
	path := filepath.Join(r.root, name)
	check.Must(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.WriteProgram(r.t, path, []byte(r.expand(text)))
}

func (r *rig) link(name, text string) {
	r.t.Helper()
	path := filepath.Join(r.root, name)
	check.Must(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.Must(r.t, os.Symlink(r.expand(text), path))
}

func (r *rig) find() *tools.Kit {
	r.t.Helper()
	kit, err := tools.Find(r.User)
	check.Must(r.t, err)
	return kit
}

// setting returns the copy of a file.
func (r *rig) setting(kit *tools.Kit, name string) tools.Setting {
	r.t.Helper()
	i := slices.IndexFunc(kit.Settings, func(s tools.Setting) bool { return s.Path == filepath.Join(r.root, name) })
	if i < 0 {
		r.t.Fatalf("no copy of %s among %+v", name, kit.Settings)
	}
	return kit.Settings[i]
}

// shows checks that shells can read each of some space-separated files of the user's, and none of others.
func (r *rig) shows(kit *tools.Kit, shown, hidden string) {
	r.t.Helper()
	var all []string
	for _, path := range slices.Concat(kit.Toolchains, kit.Roots, kit.Stores, kit.Named) {
		all = append(all, path, paths.Resolve(path))
	}
	for name := range strings.FieldsSeq(shown) {
		check.Equal(r.t, name+" is shown", paths.WithinAny(all, filepath.Join(r.root, name)), true)
	}
	for name := range strings.FieldsSeq(hidden) {
		check.Equal(r.t, name+" is shown", paths.WithinAny(all, filepath.Join(r.root, name)), false)
	}
}

// enter makes the user's files and variables what shells would find. If those are isolated, each copy takes
// the place of its file. If not, the copies go in a folder, and the files that shells cannot read are removed.
func (r *rig) enter() {
	r.t.Helper()
	kit := r.find()
	for _, v := range kit.Env {
		if v.Append {
			v.Value = environ.Get(r.Environ, v.Name) + ":" + v.Value
		}
		r.set(v.Name + "=" + v.Value)
	}
	for _, s := range kit.Settings {
		name, ok := strings.CutPrefix(s.Path, r.root)
		switch {
		case !ok || s.Same:
		case r.Isolated:
			r.write(name, s.Text)
		default:
			check.Must(r.t, os.Remove(s.Path))
			r.write("copies/"+s.Name, s.Text)
			for _, variable := range s.Variables {
				r.set(variable + "=@/copies/" + s.Name)
			}
		}
	}
}

// run returns the output of a line that is run in the workspace with the tester's programs.
func (r *rig) run(line string) (string, error) {
	sh := exec.Command("sh", "-c", r.expand(line))
	sh.Dir = r.Workspace
	sh.Env = environ.Set(slices.Clone(r.Environ), "PATH", environ.Get(r.Environ, "PATH")+":"+os.Getenv("PATH"))
	out, err := sh.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (r *rig) must(line string) string {
	r.t.Helper()
	out, err := r.run(line)
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

func variable(kit *tools.Kit, name string) string {
	var values []string
	for _, v := range kit.Env {
		if v.Name == name {
			values = append(values, v.Value)
		}
	}
	return strings.Join(values, ":")
}
