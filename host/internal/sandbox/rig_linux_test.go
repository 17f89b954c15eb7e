package sandbox_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A site is scratch folders, and the configuration of hosts whose shells are isolated in them.
type site struct {
	folders
	cfg host.Config
}

// atEachSite runs a test below /tmp, of which isolated shells have their own, and outside it.
func atEachSite(t *testing.T, confine host.Confine, test func(*testing.T, *site)) {
	t.Parallel()
	for _, base := range []string{"/tmp", "/var/tmp"} {
		t.Run(strings.ReplaceAll(base[1:], "/", "-"), func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, base, confine))
		})
	}
}

func newSite(t *testing.T, base string, confine host.Confine) *site {
	check.Need(t, "bash", "git")
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	root, err := os.MkdirTemp(base, "site") //nolint:usetesting // The place is what is tested.
	check.Must(t, err)
	s := siteAt(paths.Resolve(root), confine)
	t.Cleanup(func() { s.outside(t, "chmod -R u+rwx "+s.root+" && rm -r "+s.root) })
	s.write(t, "home/.gitconfig", "[user]\nname = a\nemail = a@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n")
	s.write(t, "work/README", "")
	return s
}

func siteAt(root string, confine host.Confine) *site {
	s := &site{folders: folders{root, root + "/home", root + "/work", root + "/home/.cache/shellhost"}}
	confine.Isolate = new(true)
	s.cfg = s.config(confinedTo(confine))
	// A folder below /tmp on the tester's PATH would change what the sandbox does with /tmp.
	path := paths.Untrusted{"/tmp"}.SearchPath(os.Getenv("PATH"))
	s.cfg.Environ = []string{"PATH=" + root + "/bin:" + path, "HOME=" + s.home, "GOTOOLCHAIN=local", "LC_ALL=C"}
	s.cfg.Logger = slog.New(slog.NewTextHandler(logFile(root+"/log"), nil))
	return s
}

// A logFile is the path of a file to append to.
type logFile string

func (path logFile) Write(line []byte) (int, error) {
	file, err := os.OpenFile(string(path), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Write(line)
}

// open starts a host, and returns its client.
func (s *site) open(t *testing.T) confinedClient {
	t.Helper()
	return newClient(t, confiningHost(t, s.cfg), "ann")
}

// outside runs a line as the user would, in the folder work. It must succeed.
func (s *site) outside(t *testing.T, line string) string {
	t.Helper()
	const helpers = `repo() { git init -q "$1" && (cd "$1" && echo a >a && git add . && git commit -qm one); }; `
	cmd := exec.Command("bash", "-c", helpers+line)
	cmd.Dir = s.work
	cmd.Env = s.cfg.Environ
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("outside, %s: %v: %s", line, err, out)
	}
	return strings.TrimSpace(string(out))
}

// files describes each of the site's files but the host's own.
func (s *site) files(t *testing.T) map[string]string {
	all := map[string]string{}
	check.Must(t, filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		switch {
		case path == s.cache || path == s.home+"/.local":
			return fs.SkipDir
		case err != nil || path == s.root+"/log" || path == s.cfg.AuditFile:
		case !info.Mode().IsRegular():
			target, _ := os.Readlink(path)
			all[path] = info.Mode().String() + target
		default:
			text, _ := os.ReadFile(path)
			all[path] = fmt.Sprintf("%v %v %.8x", info.Mode(), info.ModTime(), sha256.Sum256(text))
		}
		return err
	}))
	return all
}

// answer returns the text of the reply to a start, which may be a refusal.
func (c confinedClient) answer(t *testing.T, line string) string {
	t.Helper()
	result, err := c.Call(t.Context(), "shellStart", abi.StartRequest{Command: line, Options: patient})
	check.Must(t, err)
	return result.Text()
}

var kernelRefusal = regexp.MustCompile(`Permission denied|not permitted|Read-only file system|resource busy|cross-device link`)

// play follows a script. Each line has a verb and then a command, in which $ROOT stands for the site:
//
//	outside  the user runs it
//	may      it succeeds in the sandbox
//	denied   the kernel refuses it, and nothing outside changes
//	unseen   it finds no such file
//	private  it succeeds in the sandbox, and nothing outside changes
//	undone   it succeeds, its reply says that a file was moved away, and nothing outside has changed
//	warns    it succeeds, and its reply and the log warn of the path that is its last word
//	refused  nothing starts, for the reason that stands in place of a command
//	close    the client closes, and the next command gets a new host
//
// No output may have the word SECRET.
func (s *site) play(t *testing.T, script string) {
	t.Helper()
	var c confinedClient
	for line := range strings.Lines(strings.TrimSpace(script)) {
		verb, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		command = strings.ReplaceAll(strings.TrimSpace(command), "$ROOT", s.root)
		if c.Client == nil && verb != "outside" {
			c = s.open(t)
			if verb != "refused" {
				c.may(t, "true")
			}
		}
		switch verb {
		case "outside":
			s.outside(t, command)
		case "may":
			c.may(t, command)
		case "denied", "private":
			before := s.files(t)
			status, out := c.finish(t, abi.StartRequest{Command: command})
			refused := status == abi.StatusError && kernelRefusal.MatchString(out)
			if verb == "denied" && !refused || verb == "private" && status != abi.StatusCompleted || strings.Contains(out, "SECRET") {
				t.Errorf("%s is not %s: %s: %s", command, verb, status, out)
			}
			check.Equal(t, "the files after "+command, s.files(t), before)
		case "unseen":
			if status, out := c.finish(t, abi.StartRequest{Command: command}); status != abi.StatusError || !strings.Contains(out, "No such file") || strings.Contains(out, "SECRET") {
				t.Errorf("%s found its file: %s: %s", command, status, out)
			}
		case "undone":
			before := s.files(t)
			hasAll(t, c.answer(t, command), `"exitCode":0`, "so it was moved to "+s.home+"/.local/state/shellhost/aside/")
			check.Equal(t, "the files after "+command, s.files(t), before)
		case "warns":
			path := filepath.Join(s.work, command[strings.LastIndexByte(command, ' ')+1:])
			if text := c.answer(t, command); !strings.Contains(text, path+" has appeared") {
				t.Errorf("%s brought no warning: %s", command, text)
			}
			s.outside(t, "grep -q 'has appeared.*path="+path+"$' "+s.root+"/log")
		case "refused":
			if text := c.answer(t, "true"); !strings.Contains(text, command) {
				t.Errorf("a start was not refused with %q: %s", command, text)
			}
		case "close":
			check.Must(t, c.Close())
			c.Client = nil
		default:
			t.Fatalf("unknown verb in %s", line)
		}
	}
}

// A trial is a script for play, and how its host differs from the usual.
type trial struct {
	name    string
	confine host.Confine
	adjust  func(*site)
	script  string
}

func playAll(t *testing.T, trials []trial) {
	t.Parallel()
	for _, tr := range trials {
		t.Run(tr.name, func(t *testing.T) {
			atEachSite(t, tr.confine, func(t *testing.T, s *site) {
				if tr.adjust != nil {
					tr.adjust(s)
				}
				s.play(t, tr.script)
			})
		})
	}
}

// workingIn moves the workspace to a path below the site.
func workingIn(name string) func(*site) {
	return func(s *site) { s.cfg.Workspace = filepath.Join(s.root, name) }
}
