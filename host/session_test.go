package host_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// inSession runs a line to its end in the session s.
func (a *agent) inSession(line string, more ...args) reply {
	a.t.Helper()
	return a.start(line, append([]args{{"session": "s", "timeout": patient}}, more...)...)
}

// forEachConfinement runs a test with shells that are unconfined, confined and isolated.
func forEachConfinement(t *testing.T, test func(t *testing.T, cfg host.Config)) {
	t.Run("unconfined", func(t *testing.T) { test(t, host.Config{}) })
	for name, isolate := range map[string]bool{"confined": false, "isolated": true} {
		t.Run(name, func(t *testing.T) {
			_, err := tracker.Unstable.ConfinementSupport()
			if err == nil && isolate {
				err = tracker.Unstable.IsolationSupport()
			}
			if err != nil {
				check.Lack(t, err)
			}
			plugin := host.Builtin()
			plugin.Grant.Confine = &host.Confine{Isolate: &isolate}
			test(t, host.Config{Plugins: []host.Plugin{plugin}})
		})
	}
}

// sessionFiles returns the files in the cache that carry a session's state.
func sessionFiles() (found []string) {
	_ = filepath.WalkDir(shared, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), ".session-") {
			found = append(found, path)
		}
		return nil
	})
	return found
}

func TestSession(t *testing.T) {
	forEachConfinement(t, func(t *testing.T, cfg host.Config) {
		a := newAgent(t, cfg)
		sub := filepath.Join(a.dir, "sub")
		hasFields(t, "the first", a.inSession(`mkdir sub && cd sub && export A='x y' && f() { echo f$A; } && exit 3`), args{"exitCode": 3, "cwd": sub})
		hasFields(t, "the next", a.inSession(`printenv A; f`), args{"stdout": "x y\nfx y\n", "stderr": "", "cwd": sub, "warning": nil})
		hasFields(t, "in none", a.start(`echo $PWD/$A`), args{"stdout": a.dir + "/\n", "cwd": nil})
		hasFields(t, "in another", a.inSession(`echo $PWD/$A`, args{"session": "t"}), args{"stdout": a.dir + "/\n"})
		hasFields(t, "another client's", a.another("other", host.ClientOptions{}).inSession(`echo $PWD/$A`), args{"stdout": a.dir + "/\n"})
		hasFields(t, "on a terminal", a.inSession(`echo $TERM $A`, args{"tty": true}), args{"stdout": "xterm-256color x y\n"})
		hasFields(t, "and off it", a.inSession(`printenv TERM COLUMNS`), args{"stdout": ""})

		const view = `trap -p; ls /proc/self/fd; echo $LINENO $SHLVL $TMPDIR; nosuch`
		none := a.start(view, args{"timeout": patient})
		hasFields(t, "what it sees", a.inSession(view), args{"stdout": none.Stdout, "stderr": none.Stderr, "exitCode": 127})

		hasFields(t, "cwd and env", a.inSession(`echo $PWD $A`, args{"cwd": ".", "env": args{"A": "top"}}), args{"stdout": a.dir + " top\n"})
		hasFields(t, "after them", a.inSession(`echo $PWD $A`), args{"stdout": a.dir + " top\n"})

		a.inSession(`cd sub; rmdir ../sub`)
		refused(t, a.inSession(`pwd`), abi.CodeSpawnFailed, sub)
		hasFields(t, "after its folder went", a.inSession(`echo $PWD $A`), args{"stdout": a.dir + " top\n"})
	})
}

func TestSessionKeepsItsStateFromACommandThatIsKilledOrLate(t *testing.T) {
	forEachConfinement(t, func(t *testing.T, cfg host.Config) {
		a := newAgent(t, cfg)
		a.inSession(`A=old`)
		killed := a.inSession(`A=killed; cd /; echo up; sleep 300`, args{"waitFor": "up"})
		hasFields(t, "while it runs", killed, args{"cwd": nil})
		hasFields(t, "terminated", a.message(killed, args{"terminate": true}), args{"status": "terminated", "cwd": a.dir})

		server := a.inSession(`A=late; cd /; echo up; read -r`, args{"waitFor": "up"})
		hasFields(t, "beside it", a.inSession(`echo $A`), args{"stdout": "old\n"})
		a.message(server, args{"stdin": "go"})
		hasFields(t, "its end", a.message(server, args{"timeout": patient}), args{"exitCode": 0, "cwd": a.dir})
		hasFields(t, "after it", a.inSession(`echo $A`), args{"stdout": "old\n"})

		const crash = `cd / && sh -c 'kill -USR1 $$'`
		none := a.start(crash, args{"timeout": patient})
		hasFields(t, "a crash", a.inSession(crash), args{"signal": "SIGUSR1", "exitCode": none.ExitCode, "stderr": none.Stderr, "cwd": a.dir})
	})
}

func TestSessionWithAVirtualEnvironment(t *testing.T) {
	check.Need(t, "python3")
	a := newAgent(t, host.Config{})
	hasFields(t, "making it", a.start(`python3 -m venv --without-pip .venv`, args{"timeout": patient}), args{"exitCode": 0})
	before := a.inSession(`env | sort; declare -F`)
	a.inSession(`source .venv/bin/activate`)
	hasFields(t, "active", a.inSession(`command -v python3`), args{"stdout": a.dir + "/.venv/bin/python3\n"})
	a.inSession(`deactivate`)
	after := a.inSession(`unset PS1; env | sort; declare -F`)
	hasFields(t, "afterwards", after, args{"stdout": before.Stdout})
}

func TestSessionLimitsAndRefusals(t *testing.T) {
	a := newAgent(t, host.Config{})
	a.inSession(`A=old`)
	contains(t, a.inSession(`A=$(printf %01100000d 1)`).Warning, "1 MiB")
	hasFields(t, "after too much", a.inSession(`echo $A`), args{"stdout": "old\n"})
	for i := range 63 {
		hasFields(t, "within the limit", a.inSession(`true`, args{"session": fmt.Sprint(i)}), args{"exitCode": 0})
	}
	refused(t, a.inSession(`true`, args{"session": "more"}), abi.CodeLimit, "64")
	refused(t, a.call("shellStart", args{"argv": []string{"true"}, "session": "s"}), abi.CodeInvalid, "session")

	closed := host.Builtin()
	closed.Grant = host.Grant{Allow: []string{"pwd"}, Unconfined: true}
	refused(t, newAgent(t, host.Config{Plugins: []host.Plugin{closed}}).inSession(`pwd`), abi.CodeDenied, "session")
}

func TestSessionStateIsNeitherLoggedNorLeftBehind(t *testing.T) {
	forEachConfinement(t, func(t *testing.T, cfg host.Config) {
		var log bytes.Buffer
		cfg.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		cfg.AuditFile = filepath.Join(t.TempDir(), "audit")
		a := newAgent(t, cfg)
		a.inSession(`export A=hid; A+=den`)
		a.inSession(`cd . && sleep 300`, args{"timeout": 0})
		check.Equal(t, "files while one runs", len(sessionFiles()), 1)
		check.Must(t, a.host.Close())
		check.Equal(t, "files after Close", sessionFiles(), nil)
		audit, err := os.ReadFile(cfg.AuditFile)
		check.Must(t, err)
		contains(t, string(audit), "sleep 300")
		for _, private := range []string{"hidden", ".session-"} {
			check.Equal(t, private+" is recorded", strings.Contains(string(audit)+log.String(), private), false)
		}
	})
}

func TestAConfinedShellCannotReachAnotherSessionsState(t *testing.T) {
	forEachConfinement(t, func(t *testing.T, cfg host.Config) {
		confined := cfg.Plugins != nil
		a := newAgent(t, cfg)
		others := []*agent{a.another("other", host.ClientOptions{}), newAgent(t, host.Config{})}
		for _, other := range others {
			other.inSession(`sleep 300`, args{"timeout": 0})
		}
		files := sessionFiles()
		check.Equal(t, "their files", len(files), len(others))
		for _, path := range files {
			for _, line := range []string{`: <"$FILE"`, `: >>"$FILE"`} {
				got := a.inSession(line, args{"env": args{"FILE": path}})
				check.Equal(t, line+" fails", got.Status == abi.StatusError, confined)
			}
		}
	})
}
