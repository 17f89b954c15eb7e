package host_test

import (
	"fmt"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestEachShell(t *testing.T) {
	t.Parallel()
	check.Need(t, "python3")
	p := host.Builtin()
	p.EachShell = tracker.Limits{Memory: 100 << 20, Processes: 12}
	a := newAgent(t, host.Config{Plugins: []host.Plugin{p}})
	patient := args{"timeout": check.Patience.Milliseconds(), "waitFor": "never"}
	python := func(code string) string { return fmt.Sprintf(`python3 -c "import mmap, os, time; %s"`, code) }

	for line, exceeded := range map[string]string{
		python("a = b'x' * (200 << 20); time.sleep(600)"):                                                     "memory",
		python("time.sleep(0.5); a = b'x' * (200 << 20); time.sleep(600)"):                                    "memory",
		python("os.fork(); os.fork(); a = b'x' * (40 << 20); time.sleep(600)"):                                "memory",
		python("m = mmap.mmap(-1, 200 << 20); [m.write(b'x' * 4096) for _ in range(50000)]; time.sleep(600)"): "memory",
		"for i in {1..20}; do setsid sleep 600 & done; wait":                                                  "processes",
	} {
		reply := a.start(line, patient)
		hasFields(t, line, reply, args{"status": "terminated", "exceeded": exceeded})
		contains(t, reply.Hint, "eachShell."+exceeded)
	}
	// Those that outlive a shell are limited too.
	orphans := a.start("(until [ -e go ]; do sleep 0.01; done; for i in {1..20}; do sleep 600 & done; wait) &")
	a.start("touch go")
	hasFields(t, "background processes", a.message(orphans, patient), args{"status": "completed", "exceeded": "processes", "background": nil})

	for _, line := range []string{
		// Eight processes share 40 MiB.
		python("a = b'x' * (40 << 20); os.fork(); os.fork(); os.fork(); time.sleep(0.5)"),
		// The kernel can drop the pages of a file at any time.
		"truncate -s 200M file; " + python("m = mmap.mmap(os.open('file', 0), 0, prot=mmap.PROT_READ); m.find(b'x'); time.sleep(0.5)"),
		"for i in {1..40}; do sleep 0.001; done",
	} {
		hasFields(t, line, a.start(line, patient), args{"status": "completed", "exceeded": nil, "hint": nil})
	}
}
