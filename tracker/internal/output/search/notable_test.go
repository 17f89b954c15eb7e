package search

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const noise = `gcc -Wall -Werror -c error.c -o error.o
compiling internal/error.go and errors/wrap.go
   Compiling thiserror v2.0.3
   Compiling quick-error v1.2.3
Found 0 errors.
test result: ok. 3 passed; 0 failed; 0 ignored
Tests run: 4, Failures: 0, Errors: 0, Skipped: 0
--- PASS: TestError (0.00s)
=== RUN   TestFail
test parse::reports an error ... ok
tests/test_a.py::test_raises_ValueError PASSED [ 10%]
 ✓ throws TypeError: on bad input
a.c:3:1: warning: cannot inline this
   12 |     puts("error: no file");
checking for error.h... yes
`

func notable(l *output.Log) (lines []string) {
	for _, f := range Notable([]text.Part{outputtest.All(l)}, never) {
		lines = append(lines, f.Text)
	}
	return lines
}

func TestNotableTellsErrorsFromNoise(t *testing.T) {
	check.Equal(t, "in noise", notable(outputtest.LogOf(t, 1<<20, noise)), nil)
	for line := range strings.Lines(`main.c:7:2: error: no such thing
a.c:1:10: fatal error: b.h: No such file or directory
error[E0308]: mismatched types
src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.
./main.go:9:2: undefined: x
  3:7  error  'a' is never used  no-unused-vars
--- FAIL: TestAdd (0.00s)
FAILED tests/test_a.py::test_add - assert 1 == 2
test tests::adds ... FAILED
 FAIL  a.test.ts > adds
not ok 3 - adds
Traceback (most recent call last):
ModuleNotFoundError: No module named 'x'
Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'x'
Exception in thread "main" java.lang.NullPointerException
panic: runtime error: index out of range [3] with length 2
thread 'main' panicked at src/main.rs:2:5:
a.c:(.text+0x5): undefined reference to 'f'
/usr/bin/ld: cannot find -lz
npm error code ERESOLVE
npm ERR! missing script: build
make[1]: *** [Makefile:4: all] Error 1
[ERROR] /src/A.java:[3,1] cannot find symbol
fatal: not a git repository
run.sh: line 3: jq: command not found
Segmentation fault (core dumped)
the upload failed, giving up
`) {
		got := Notable([]text.Part{outputtest.All(outputtest.LogOf(t, 1<<20, noise, "\x1b[31m", line, noise, line))}, never)
		want := Match{int64(strings.Count(noise, "\n") + 1), int64(len(noise)), strings.TrimSuffix(line, "\n")}
		check.Equal(t, line, got, []Finding{{0, want}})
	}
}

func TestNotablePrefersCausesAndSkipsRepeats(t *testing.T) {
	l := outputtest.LogOf(t, 1<<20)
	for i := range 10 {
		l.Append(fmt.Appendf(nil, "retry %d failed\n2026-01-31 09:30:0%d ERROR no answer\n", i, i))
	}
	l.Append([]byte("a.c:1: error: first\n"))
	check.Equal(t, "lines", notable(l), []string{"2026-01-31 09:30:00 ERROR no answer", "a.c:1: error: first"})
}

func TestNotableKeepsToItsRangeAndSize(t *testing.T) {
	const outside = "error: shown already\n"
	l := outputtest.LogOf(t, 64<<20, outside)
	for i := range 9 {
		l.Append(fmt.Appendf(nil, "%s: error: number %d %s\n", strings.Repeat("é", 10<<(2*i)), i, strings.Repeat("é", 400)))
	}
	found, size := Notable([]text.Part{{Source: outputtest.SourceAt(l, int64(len(outside))), End: l.Len()}}, never), 0
	for i, f := range found {
		size += len(f.Text) + notableCost
		if !strings.Contains(f.Text, fmt.Sprint("error: number ", i)) || !utf8.ValidString(f.Text) {
			t.Errorf("got %+v", f)
		}
	}
	check.Equal(t, "lines", len(found), maxNotable)
	check.Equal(t, "they fit", size <= notableBytes, true)
	check.Equal(t, "before the end", len(Notable([]text.Part{{Source: outputtest.SourceAt(l, 0), End: int64(len(outside))}}, never)), 1)
}

func TestNotableStopsWhenTold(t *testing.T) {
	l := outputtest.LogOf(t, 64<<20, strings.Repeat(noise, 20_000))
	Notable([]text.Part{outputtest.All(l)}, always)
	check.Equal(t, "it read a small part", l.BytesRead() < l.Len()/4, true)
}

func BenchmarkNotable(b *testing.B) {
	l := outputtest.LogOf(b, 64<<20, strings.Repeat("gcc -Wall -Werror -c src/error.c -o build/error.o: 0 errors\n", 1e6), "a.c:1: error: x\n")
	b.SetBytes(l.Len())
	for b.Loop() {
		check.Equal(b, "lines", len(notable(l)), 1)
	}
}
