package hosttest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// module passes its tools' arguments straight to the host functions.
const module = "../../plugins/shell/shell.wasm"

var sharedCache hosttest.Option

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "hosttest-cache-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	sharedCache = hosttest.Host(func(c *host.Config) { c.CacheDir = dir })
	m.Run()
}

type args = map[string]any

func load(t testing.TB, options ...hosttest.Option) *hosttest.Harness {
	return hosttest.Load(t, module, append(options, sharedCache)...)
}

func TestScriptedProgramNeedNotExist(t *testing.T) {
	p := load(t, hosttest.Allow("frobnicate --in *"), hosttest.Files(map[string]string{"sub/": ""}))
	p.Expect(`frobnicate --in "a b" <any>`).In("sub").Stdout("in <workspace>").Stderr("\x1b[31mred\x1b[0m").Exit(3)
	p.Want(p.Call("shellStart", args{"argv": []string{"frobnicate", "--in", "a b", "c"}, "cwd": "sub"}),
		`{"shellId": "<shell1>", "mode": "sync", "status": "error", "completed": true, "exitCode": 3, "stdout": "in <workspace>", "stderr": "red"}`)

	denied := p.Call("shellStart", args{"command": "frobnicate --out"})
	p.Want(denied, args{"code": "denied", "error": "<any>frobnicate --in *"})
}

func TestHoursOfScriptedTime(t *testing.T) {
	p := load(t, hosttest.Allow("*"), hosttest.Plugin(func(p *host.Plugin) { p.MaxWait = 2 * time.Minute }))
	p.Expect("make").Stdout("begun\n").Sleep(3 * time.Hour).Stdout("done\n")
	p.Want(p.Call("shellStart", args{"command": "make", "timeout": 600000}),
		`{"shellId": "<shell1>", "mode": "async", "status": "running", "completed": false, "callExpiring": true, "stdout": "begun\n", "stderr": ""}`)
	p.Wait(5 * time.Hour)
	p.Want(p.Call("listShells", nil), `{"count": 1, "total": 1, "processes": [{"id": "<shell1>", "status": "completed", "exitCode": 0,
		"command": "make", "plugin": "plugin", "pid": "<any>", "runtime": 10800,
		"startTime": "2025-01-01T00:00:00.000Z", "endTime": "2025-01-01T03:00:00.000Z"}]}`)
}

func TestEveryRunIsTheSame(t *testing.T) {
	p := load(t, hosttest.Allow("*"))
	for range 100 {
		p.Expect("repl").Stdout("> ").Stdin("1+1\n").Sleep(time.Second).Stdout("2\n").Stdout("> ").Signal(syscall.SIGINT).EOF().Exit(0)
		var started struct{ ShellID string }
		check.Must(t, json.Unmarshal(p.Call("shellStart", args{"command": "repl"}).StructuredContent, &started))
		id := started.ShellID
		p.Want(p.Call("shellMessage", args{"shellId": id, "stdin": "1+1", "waitFor": "2"}),
			args{"shellId": id, "status": "running", "completed": false, "matched": true, "stdout": "2\n", "stderr": ""})
		p.Want(p.Call("shellMessage", args{"shellId": id, "signal": "int", "closeStdin": true}),
			args{"shellId": id, "status": "completed", "completed": true, "exitCode": 0, "signaled": true, "stdout": "> ", "stderr": ""})
	}
}

func TestScriptedMishaps(t *testing.T) {
	p := load(t, hosttest.Allow("*"))
	p.Expect("absent").Fail("not installed")
	p.Want(p.Call("shellStart", args{"command": "absent"}), `{"code": "spawn_failed", "shellId": "<shell1>", "error": "<any>not installed"}`)

	p.Expect("crash").Die(syscall.SIGSEGV)
	p.Want(p.Call("shellStart", args{"command": "crash"}),
		`{"shellId": "<shell2>", "mode": "sync", "status": "error", "completed": true, "signaled": true, "signal": "SIGSEGV", "stdout": "", "stderr": ""}`)

	p.Expect("stubborn").Ignore(syscall.SIGTERM).Sleep(time.Second).Listen(8080).Hang()
	p.Want(p.Call("shellStart", args{"command": "stubborn", "waitForPort": 8080}),
		`{"shellId": "<shell3>", "mode": "async", "status": "running", "completed": false, "matched": true, "stdout": "", "stderr": ""}`)
	p.Want(p.Call("shellMessage", args{"shellId": "<shell3>", "terminate": true}),
		`{"shellId": "<shell3>", "status": "terminated", "completed": true, "signaled": true, "signal": "SIGKILL", "stdout": "", "stderr": ""}`)
}

func TestRealProcesses(t *testing.T) {
	p := load(t, hosttest.Allow("*"), hosttest.Real(), hosttest.Files(map[string]string{"bin/run": "#!/bin/sh\npwd >out; cat out"}))
	p.Want(p.Call("shellStart", args{"command": "bin/run"}),
		`{"shellId": "<shell1>", "mode": "sync", "status": "completed", "completed": true, "exitCode": 0, "stdout": "<workspace>\n", "stderr": ""}`)
	if _, err := os.Stat(filepath.Join(p.Workspace(), "out")); err != nil {
		t.Error(err)
	}
	if tools := p.Tools(); len(tools) != 3 || tools[0].Name != "shellStart" {
		t.Errorf("got the tools %v", tools)
	}
}

func TestScenarios(t *testing.T) { hosttest.Scenarios(t, module, "testdata/scenarios", sharedCache) }

// spy collects the failures of a test that is meant to fail.
type spy struct {
	testing.TB
	log      strings.Builder
	cleanups []func()
}

func (s *spy) Error(args ...any)                 { fmt.Fprintln(&s.log, args...) }
func (s *spy) Errorf(format string, args ...any) { s.Error(fmt.Sprintf(format, args...)) }
func (s *spy) Fatal(args ...any)                 { s.Error(args...); s.FailNow() }
func (s *spy) FailNow()                          { runtime.Goexit() }
func (s *spy) Cleanup(f func())                  { s.cleanups = append(s.cleanups, f) }

func TestFailures(t *testing.T) {
	start := func(p *hosttest.Harness, line string) {
		p.Call("shellStart", args{"command": line})
	}
	const shown = `Run: push x
          for: plugin-shellStart (plugin plugin, client test) in <workspace>
`
	tests := map[string]struct {
		test func(*hosttest.Harness)
		want string
	}{
		"no command expected": {
			func(p *hosttest.Harness) { start(p, "rm x") },
			"unexpected command\n    want: no more commands\n     got: rm x\n",
		},
		"another command": {
			func(p *hosttest.Harness) { p.Expect("ls"); p.Expect("later"); start(p, "ls -l") },
			"unexpected command\n    want: ls\n     got: ls -l\n",
		},
		"a command that looks the same": {
			func(p *hosttest.Harness) { p.Expect("cat cafe\u0301"); start(p, "cat café") },
			"unexpected command\n    want: \"cat cafe\\u0301\"\n     got: cat café\n",
		},
		"lost quotes": {
			func(p *hosttest.Harness) { p.Expect("echo '*'"); start(p, "echo *") },
			"unexpected command\n    want: echo '*'\n     got: echo *\n",
		},
		"wrong folder": {
			func(p *hosttest.Harness) { p.Expect("ls").In("sub"); start(p, "ls") },
			"ls ran in the wrong folder\n    want: sub\n     got: .\n",
		},
		"missing variable": {
			func(p *hosttest.Harness) { p.Expect("ls").Env("A", "b"); start(p, "ls") },
			"ls lacks the variable A=b\n",
		},
		"never started": {
			func(p *hosttest.Harness) { p.Expect("ls") },
			"the plugin never started ls\n",
		},
		"left running": {
			func(p *hosttest.Harness) { p.Expect("serve").Hang(); start(p, "serve") },
			"<shell1> was left running: serve\n",
		},
		"not left running": {
			func(p *hosttest.Harness) { p.Expect("serve"); start(p, "serve"); p.LeftRunning("<shell1>") },
			"<shell1> should still be running, but is not\n",
		},
		"wrong input": {
			func(p *hosttest.Harness) {
				p.Expect("ask").Stdin("yes\n")
				p.Call("shellStart", args{"command": "ask", "stdinContent": "no\n"})
			},
			"ask got the wrong input\n    want: \"yes\\n\"\n     got: \"no\\n\", then the end of input\n",
		},
		"unread input": {
			func(p *hosttest.Harness) {
				p.Expect("true")
				p.Call("shellStart", args{"command": "true", "stdinContent": "x"})
			},
			"true was sent input that it never read: \"x\"\n",
		},
		"another signal": {
			func(p *hosttest.Harness) {
				p.Expect("serve").Signal(syscall.SIGINT)
				start(p, "serve")
				p.Call("shellMessage", args{"shellId": "<shell1>", "terminate": true})
			},
			"serve still expected SIGINT when it died of SIGTERM\n",
		},
		"another result": {
			func(p *hosttest.Harness) {
				p.Want(p.Call("listShells", nil), `{"processes": [], "count": 1, "total": "<any>"}`)
			},
			"the result differs\n--- want\n+++ got\n@@ -1,3 +1,3 @@\n processes: []\n-count: 1\n+count: 0\n total: <any>\n",
		},
		"no question expected": {
			func(p *hosttest.Harness) { start(p, "push x") },
			"unexpected question\n    want: no more questions\n     got: " + shown,
		},
		"another question": {
			func(p *hosttest.Harness) { p.ExpectUnconfined("push x", host.AnswerOnce); start(p, "push x") },
			"unexpected question\n    want: push x, unconfined\n     got: " + shown,
		},
		"never asked": {
			func(p *hosttest.Harness) { p.ExpectQuestion("ls", host.AnswerOnce); p.Expect("ls"); start(p, "ls") },
			"the user was never asked about ls\n",
		},
		"refused, and so never started": {
			func(p *hosttest.Harness) {
				p.Expect("push x")
				p.ExpectQuestion("push x", host.AnswerNo)
				start(p, "push x")
			},
			"the plugin never started push x\n    the host refused: plugin may not run \"push x\": the user said no. Do not try it another way: go on without it, or ask them what they would like\n",
		},
		"a session": {
			func(p *hosttest.Harness) { p.Call("shellStart", args{"command": "ls", "session": "a"}) },
			"the plugin asked for a session, whose state only a real shell can keep: test it with real: true, or the option Real\n",
		},
		"no such tool": {
			func(p *hosttest.Harness) { p.Call("start", nil) },
			"the plugin has no tool \"start\"; it has shellStart, shellMessage, listShells\n",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := &spy{TB: t}
			done := make(chan struct{})
			go func() {
				defer close(done)
				test.test(load(s, hosttest.Allow("*"), hosttest.Ask("push")))
			}()
			<-done
			for _, cleanup := range s.cleanups {
				cleanup()
			}
			got := s.log.String()
			if strings.HasPrefix(got, "hosttest_test.go:") {
				_, got, _ = strings.Cut(got, " ")
			}
			if got != test.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, test.want)
			}
		})
	}
}

// notifier reports progress, and returns the folders that it is told of.
const notifier = "../testdata/notifier.wasm"

func TestProgressIsThatOfTheLastCall(t *testing.T) {
	p := hosttest.Load(t, notifier, hosttest.Allow("make"), sharedCache)
	p.Call("progress", args{"progress": 1, "total": 2, "message": "half"})
	check.Equal(t, "the reports", p.Progress(), []host.Progress{{Done: 1, Total: 2, Message: "half"}})
	p.Call("quiet", nil)
	check.Equal(t, "the reports of a quiet call", len(p.Progress()), 0)
}

func TestTheTemporaryFolderHasAPlaceholder(t *testing.T) {
	p := hosttest.Load(t, notifier, hosttest.Allow("make *"), sharedCache)
	p.Want(p.Call("folders", nil), args{"workspace": "<workspace>", "tmp": "<tmp>"})
	p.Expect("make -C <tmp>/build").Stdout("in <tmp>")
	p.Want(p.Call("start", args{"argv": []string{"make", "-C", "<tmp>/build"}}),
		`{"shellId": "<shell1>", "mode": "sync", "status": "completed", "completed": true, "exitCode": 0, "stdout": "in <tmp>", "stderr": ""}`)
}
