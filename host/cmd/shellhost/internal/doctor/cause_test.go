package doctor

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/shellhost/shellhost/tracker/testdata/check"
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

func TestAppArmorMend(t *testing.T) {
	restricts := func(value string) fstest.MapFS {
		return fstest.MapFS{"sys/kernel/apparmor_restrict_unprivileged_userns": {Data: []byte(value)}}
	}
	check.Equal(t, "the mend where AppArmor does not restrict", appArmorMend(restricts("0\n"), "/bin/x")+appArmorMend(fstest.MapFS{}, "/bin/x"), "")
	if mend := appArmorMend(restricts("1\n"), "/my tools/x"); !strings.Contains(mend, `profile shellhost "/my tools/x" flags=(unconfined) {
  userns,`) {
		t.Error(mend)
	}
}
