package wasm

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// The test runs again in a process of its own, since a resource limit applies to the whole process.
func TestUnderALimitOnAddressSpace(t *testing.T) {
	const inside = "WASM_TEST_LIMITED"
	if os.Getenv(inside) == "" {
		again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		// Otherwise glibc reserves 64 MiB for each new thread.
		again.Env = append(os.Environ(), inside+"=1", "MALLOC_ARENA_MAX=1")
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	var pages uint64
	statm, err := os.ReadFile("/proc/self/statm")
	check.Must(t, err)
	_, err = fmt.Sscan(string(statm), &pages)
	check.Must(t, err)
	limit := pages*uint64(os.Getpagesize()) + 500<<20
	check.Must(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}))

	source := probe()
	source.Memory = 2 << 30
	m := mustLoad(t, source)
	p := m.NewPool(Client{})
	// These make each of the two memories grow, and so move, in the middle of a call.
	reply := fmt.Sprintf(`{"text":"%s"}`, strings.Repeat("x", 3<<20))
	large := answer(`{"structuredContent":` + reply + "}")
	wantEqual(t, structured(t, p, "verbatim", "{}", large), reply)
	structured(t, p, "fat", "{}", echo)
	for _, tool := range []string{"grow", "hoard"} {
		_, err := p.Call(t.Context(), tool, nil, echo)
		wantError(t, err, "on address space (ulimit -v)")
	}
	wantEqual(t, structured(t, p, "verbatim", "{}", large), reply)
	p.Close()
	wantEqual(t, enlarged.Load(), 0)
}
