package main

import (
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// On a laptop the workspace, the cache and perhaps /tmp are all on one disk.
func TestAFullDiskCanBeClearedFromTheSandbox(t *testing.T) {
	check.Need(t, "unshare", "git")
	needSandbox(t)
	const fillBytes, fillFiles = "cat /dev/zero >junk/0", "i=0; while touch junk/$i; do i=$((i+1)); done"
	for name, fill := range map[string]string{
		"of bytes":     fillBytes,
		"of files":     fillFiles,
		"and /tmp too": `export TMPDIR=$HOME/tmp; mkdir "$TMPDIR"; ` + fillBytes,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "XDG_RUNTIME_DIR="+t.TempDir())
			out, err := r.program("unshare", "--map-root-user", "--mount", "sh", "-ec", `
				mkdir disk; mount -t tmpfs -o size=4m,nr_inodes=200 none disk
				export HOME=$PWD/disk XDG_CACHE_HOME=$PWD/disk/.cache
				mkdir -p "$XDG_CACHE_HOME" disk/work/junk; cd disk/work; git init -q
				{ `+fill+`; } 2>/dev/null || :
				shellhost call --sandbox shellStart '{"command": "rm -r junk && echo cleared | tee note"}'`).CombinedOutput()
			if err != nil || !strings.Contains(string(out), `"stdout":"cleared\n"`) {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
}
