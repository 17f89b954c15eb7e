//go:build polyglot

package pytest

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

var everyOutcome = files{
	"json.py":         "raise SystemExit('the project shadowed the standard library')",
	"test_broken.py":  "import nowhere",
	"test_syntax.py":  "def test(:",
	"test_skipped.py": "import pytest\npytest.importorskip('nowhere')",
	"test_good.py":    "import pytest\ndef test_confined():\n    with pytest.raises(OSError): open('x', 'w')\ndef test_tmp(tmp_path): (tmp_path / 'x').touch()",
	"test_mixed.py": `
import pytest
@pytest.fixture
def before(): raise ValueError("no database")
@pytest.fixture
def after():
    yield
    raise ValueError("cannot clean up")
def test_fails(): print("a clue"); assert [1, 2] == [1, 3]
def test_setup(before): pass
def test_teardown(after): pass
def test_unknown(nofixture): pass
@pytest.mark.skip
def test_skip(): pass
@pytest.mark.xfail
def test_xfail(): assert 0
@pytest.mark.xfail(run=False)
def test_xfail_unrun(): pass
@pytest.mark.xfail
def test_xpass(): pass
@pytest.mark.xfail(strict=True)
def test_strict(): pass
def test_subtests(subtests):
    for i in range(4):
        with subtests.test(i=i):
            if i == 2: pytest.skip()
            if i == 3: pytest.xfail()
            assert i != 1
def test_unwanted(): assert 0
`,
}

func testOutcomes(t *testing.T, r rig) {
	p := r.open(t, everyOutcome)
	got := call(t, p, "run", object{"keyword": "not unwanted"})
	check.Equal(t, "status", got.Status+got.Output, "failed")
	check.Equal(t, "files", got.Files, counts{"passed": 1, "failed": 3, "skipped": 1})

	own := exec.CommandContext(t.Context(), r.venv+"/bin/pytest", "--continue-on-collection-errors", "-k", "not unwanted and not confined")
	own.Dir = p.Workspace()
	out, _ := own.Output() // Tests fail.
	want := counts{}
	lastLine := string(out[strings.LastIndex(strings.TrimSpace(string(out)), "\n")+1:])
	for _, count := range regexp.MustCompile(`(\d+) (x?passed|x?failed|skipped|errors|deselected)`).FindAllStringSubmatch(lastLine, -1) {
		want[count[2]], _ = strconv.Atoi(count[1])
	}
	want["passed"]++ // test_confined passes only under the plugin.
	want["deselected"]--
	check.Equal(t, "the counts, against pytest's own", got.Tests, want)

	outputs := map[string]string{}
	for _, f := range append(got.CollectionErrors, got.Failures...) {
		outputs[strings.TrimSpace(f.File+strings.TrimPrefix(f.Test, f.File)+" "+f.Phase)] += f.Output
	}
	wantOutputs := map[string][]string{
		"test_broken.py":                        {"No module named 'nowhere'"},
		"test_syntax.py":                        {"SyntaxError"},
		"test_mixed.py::test_fails":             {"test_mixed.py:9", "assert [1, 2] == [1, 3]", "a clue"},
		"test_mixed.py::test_setup setup":       {"no database"},
		"test_mixed.py::test_teardown teardown": {"cannot clean up"},
		"test_mixed.py::test_unknown setup":     {"fixture 'nofixture' not found"},
		"test_mixed.py::test_strict":            {"XPASS(strict)"},
		"test_mixed.py::test_subtests":          {"(i=1)", "assert 1 != 1", "contains 1 failed subtest"},
	}
	for name, want := range wantOutputs {
		contains(t, name, outputs[name], want...)
	}
	check.Equal(t, "how many failed", len(outputs), len(wantOutputs))
}

// testIDs passes each id back, from a folder below pytest's rootdir.
func testIDs(t *testing.T, r rig) {
	p := r.open(t, files{
		"pytest.ini": "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true",
		"sub/test_a.py": `
import pytest
@pytest.mark.parametrize("x", ["a b::c/../d", "é😀 \"'[", "-k\n", "fine"])
def test_x(x): assert x == "fine"`,
		"sub/-p/test_b.py": "def test_b(): pass",
		"sub/@c/test_c.py": "def test_c(): pass",
	})
	got := call(t, p, "run", object{"dir": "sub", "tests": "test_a.py"})
	var ids []string
	for _, f := range got.Failures {
		ids = append(ids, f.Test)
	}
	check.Equal(t, "ids", ids, []string{"test_a.py::test_x[a b::c/../d]", "test_a.py::test_x[é😀 \"'[]", "test_a.py::test_x[-k\n]"})
	again := call(t, p, "run", object{"dir": "sub", "tests": append(ids, "-p", "@c")})
	check.Equal(t, "counts", again.Tests, counts{"passed": 2, "failed": 3, "skipped": 0})
}

func testAddopts(t *testing.T, r rig) {
	p := r.open(t, files{"test_a.py": "def test_1(): pass\ndef test_2(): assert {1: 'a'} == {1: 'b'}\ndef test_3(): pass"})
	all := counts{"passed": 2, "failed": 1, "skipped": 0}
	for addopts, want := range map[string]counts{
		"-qq --tb=no --color=yes -s --pdb":             all,
		"-p no:terminal":                               all,
		"-p no:cacheprovider --strict-config -W error": all,
		"--ff -W error":                                all,
		"-n 2":                                         all,
		"-x":                                           {"passed": 1, "failed": 1, "skipped": 0, "notRun": 1},
	} {
		check.Must(t, os.WriteFile(filepath.Join(p.Workspace(), "pytest.ini"), []byte("[pytest]\naddopts = "+addopts), 0o600))
		got := call(t, p, "run", nil)
		if !maps.Equal(got.Tests, want) || got.Output != "" || len(got.Failures) != 1 || strings.Contains(got.Failures[0].Output, "\x1b") {
			t.Fatalf("with %s: %+v", addopts, got)
		}
		contains(t, addopts, got.Failures[0].Output, "test_a.py:2", "E   Assertion")
	}
}

// testEndings has runs that do not pass, though no assertion fails.
func testEndings(t *testing.T, r rig) {
	const first = "import ctypes, os, pytest\ndef test_1(): pass\n"
	p := r.open(t, files{
		"empty/test_a.py":      "",
		"segv/test_b.py":       first + "def test_2(): ctypes.string_at(0)\ndef test_3(): pass",
		"exits/test_c.py":      first + "def test_2(): os._exit(0)",
		"quits/test_d.py":      first + "def test_2(): pytest.exit('enough', returncode=0)",
		"imports/test_e.py":    "import os\nos._exit(0)",
		"conftest/conftest.py": "import nowhere",
		"usage/pytest.ini":     "[pytest]\naddopts = --no-such-option",
		"lists/pytest.ini":     "[pytest]\naddopts = --collect-only",
		"lists/test_f.py":      first,
		"worker/pytest.ini":    "[pytest]\naddopts = -n 1",
		"worker/test_g.py":     first + "def test_2(): os._exit(0)",
	})
	for _, c := range []struct {
		arguments object
		blamed    string
		output    []string
	}{
		{object{"dir": "segv"}, "test_b.py::test_2", []string{"died of SIGSEGV", "Segmentation fault", "line 3 in test_2"}},
		{object{"dir": "exits"}, "test_c.py::test_2", []string{"exited with code 0"}},
		{object{"dir": "quits"}, "test_d.py::test_2", []string{"enough"}},
		{object{"dir": "imports"}, "test_e.py", []string{"exited with code 0"}},
		{object{"dir": "conftest"}, "", []string{"No module named 'nowhere'"}},
		{object{"dir": "usage"}, "", []string{"unrecognized arguments: --no-such-option"}},
		{object{"dir": "worker"}, "test_g.py::test_2", nil},
		{object{"dir": "exits", "tests": "test_c.py::missing"}, "", []string{"not found"}},
		{object{"dir": "exits", "markers": "a and"}, "", []string{"Wrong expression passed to '-m'"}},
	} {
		got, blamed := call(t, p, "run", c.arguments), ""
		for _, f := range append(got.CollectionErrors, got.Failures...) {
			blamed += f.File + strings.TrimPrefix(f.Test, f.File)
		}
		if got.Status != "failed" || blamed != c.blamed {
			t.Errorf("%v: want %q to fail, got %+v", c.arguments, c.blamed, got)
		}
		contains(t, "the output", got.Output, c.output...)
	}
	for why, arguments := range map[string]object{
		"no tests ran": {"dir": "empty"}, "1 test collected": {"dir": "lists"}, "2 deselected": {"dir": "exits", "keyword": "-pnothing"},
	} {
		got := call(t, p, "run", arguments)
		check.Equal(t, "the status with "+why, got.Status, "no_tests")
		contains(t, "the output", got.Output, why)
	}
}

func testNoise(t *testing.T, r rig) {
	p := r.open(t, files{"test_a.py": `
import os, pytest
def test_mimics(capfd):
    with capfd.disabled():
        os.write(1, b'\n{"event": "result", "test": "x.py::y", "outcome": "failed"}\nFAILED x.py::y\n=== 9 failed in 1s ===\n\xff')
def dive(n): return dive(n - 1) + 1 if n else {}["the needle"]
def test_noisy():
    for i in range(20000): print("línea", i, "語" * 20)
    dive(60)
@pytest.mark.parametrize("n", range(25))
def test_many(n): assert 0, "語" * 5000`})
	got := call(t, p, "run", nil)
	check.Equal(t, "counts", got.Tests, counts{"passed": 1, "failed": 26, "skipped": 0})
	check.Equal(t, "listed and not", []int{len(got.Failures), got.NotListed}, []int{20, 6})
	contains(t, "test_noisy", got.Failures[0].Output, "KeyError: 'the needle'", "línea 19999")
	for _, f := range got.Failures {
		if len(f.Output) > 1200 || strings.Contains(f.Output, "\uFFFD") {
			t.Fatalf("%s has %d bytes of output: %s", f.Test, len(f.Output), f.Output)
		}
	}
	more := call(t, p, "resume", object{"shellId": got.ShellID, "only": "noisy", "maxOutput": 20000})
	contains(t, "more of test_noisy", more.Failures[0].Output, "in test_noisy", "línea 19950")
}

func testEnvironments(t *testing.T, r rig) {
	p := r.open(t, files{
		"bare/test_a.py": "", "broken/.venv/bin/": "", "deep/helper.py": "",
		"deep/tests/test_a.py": "import helper, shutil\ndef test_path(): assert '.venv' in shutil.which('python')",
	})
	check.Equal(t, "status below the .venv", call(t, p, "run", object{"dir": "deep"}).Status, "passed")

	command(t, p.Workspace(), "/usr/bin/python3", "-m", "venv", "--without-pip", "bare/venv")
	check.Must(t, os.Symlink("gone", filepath.Join(p.Workspace(), "broken/.venv/bin/python")))
	for dir, want := range map[string]string{"bare": "pytest is not installed for <any>bare/venv/bin/python", "broken": "<any>python cannot be run"} {
		result := p.Call("run", object{"dir": dir})
		check.Equal(t, dir+" is an error", result.IsError, true)
		p.Want(result, `{"code": "failed", "error": "`+want+`<any>"}`)
	}
}

// testGrant runs the line of the grant with another script.
func testGrant(t *testing.T, _ rig) {
	grant, err := os.ReadFile("shellhost.yaml")
	check.Must(t, err)
	line := regexp.MustCompile(`(?s)-c '(.*?)' \*`).FindSubmatch(grant)[1]
	cmd := exec.CommandContext(t.Context(), "python3", "-I", "-c", strings.Join(strings.Fields(string(line)), " "))
	cmd.Stdin = strings.NewReader("print('ran')")
	out, err := cmd.CombinedOutput()
	if err == nil || string(out) != "not the runner\n" {
		t.Errorf("got %v: %s", err, out)
	}
}

func testStop(t *testing.T, r rig) {
	hasty := hosttest.Plugin(func(p *host.Plugin) { p.MaxWait = 200 * time.Millisecond })
	p := r.open(t, files{"test_a.py": "import time\ndef test_1(): pass\ndef test_2(): time.sleep(600)"}, hasty)
	got := call(t, p, "run", nil)
	want := []failure{{File: "test_a.py", Test: "test_a.py::test_2"}}
	for got.Status == "running" && (len(got.Unfinished) == 0 || got.Unfinished[0] != want[0]) {
		got = call(t, p, "resume", object{"shellId": got.ShellID})
	}
	got = call(t, p, "stop", object{"shellId": got.ShellID})
	check.Equal(t, "the report", []any{got.Status, got.Tests["passed"], got.Unfinished}, []any{"stopped", 1, want})
}

func testNetwork(t *testing.T, r rig) {
	p := r.open(t, files{"test_a.py": `
import socket
def test_listens():
    with socket.create_server(("127.0.0.1", 0)) as server: socket.create_connection(server.getsockname()).close()
def test_connects(): socket.create_connection(("db.test", 5432))`})
	got := call(t, p, "run", nil)
	check.Equal(t, "counts", got.Tests, counts{"passed": 1, "failed": 1, "skipped": 0})
	contains(t, "the hint", got.Hint, "db.test:5432", "confine.network")
}
