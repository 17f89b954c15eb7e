package doctor

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestWhyInputGoesUnnoticed(t *testing.T) {
	yama := func(scope string) fstest.MapFS {
		return fstest.MapFS{"self/syscall": {}, "sys/kernel/yama/ptrace_scope": {Data: []byte(scope + "\n")}}
	}
	for want, proc := range map[string]fstest.MapFS{
		"":                  yama("1"),
		"ptrace_scope is 2": yama("2"),
		"ptrace_scope is 3": yama("3"),
		"gVisor":            {"self/stat": {}},
	} {
		if got := whyUnnoticed(proc); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
