package host_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// fanScript makes some connections, a batch at a time, and prints how many were greeted.
// It closes none before the end, unless it is told to.
const fanScript = `
import socket, sys
name, total, batch, closes = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4] == "true"
address, kept, served = (socket.gethostbyname(name), 5432), [], 0
for _ in range(total // batch):
    sockets = [socket.socket() for _ in range(batch)]
    for s in sockets:
        s.setblocking(False)
        s.connect_ex(address)
    for s in sockets:
        s.setblocking(True)
        try:
            s.sendall(b"hello")
            served += bool(s.recv(99))
        except OSError:
            pass
        s.close() if closes else kept.append(s)
print(served)
`

// A fan is the arguments of fanScript.
type fan struct {
	name         string
	total, batch int
	closes       bool
}

// newFanningAgent may reach listed.test, and 127.0.0.2, where nothing listens. The user says always to always.test, and no to bad.test.
func newFanningAgent(t testing.TB) *networkedAgent {
	check.Need(t, "python3")
	confine := host.Confine{Ask: true, Reach: []string{"listed.test:5432", "127.0.0.2:5432"}}
	a := newSerialNetworkedAgent(t, confine, func(ctx context.Context, q host.Question) (host.Answer, error) {
		if strings.HasPrefix(q.Destination, "always") {
			return host.AnswerAlways, nil
		}
		return allowingAllButBad(ctx, q)
	})
	check.Must(t, os.WriteFile(filepath.Join(a.dir, "fan.py"), []byte(fanScript), 0o644))
	for _, name := range []string{"always.test", "once.test", "bad.test"} {
		a.finish(greetingOf(name))
	}
	return a
}

// fanOut returns how many objects the host allocated meanwhile. That counts its work, whatever the machine's load.
func (a *networkedAgent) fanOut(f fan) (r reply, work float64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r = a.finish(fmt.Sprintf("python3 -S fan.py %s %d %d %t; exit 1", f.name, f.total, f.batch, f.closes))
	runtime.ReadMemStats(&after)
	return r, float64(after.Mallocs - before.Mallocs)
}

func TestFailedConnectionsCostLinearWork(t *testing.T) {
	a := newFanningAgent(t)
	a.start("sleep 1000", args{"timeout": 0})
	for name, hint := range map[string]string{"127.0.0.2": "could not reach it", "bad.test": "said no"} {
		_, least := a.fanOut(fan{name, 400, 10, true})
		for _, batch := range []int{1, 400} {
			r, work := a.fanOut(fan{name, 400, batch, false})
			check.Equal(t, "served", r.Stdout, "0\n")
			contains(t, r.Hint, hint)
			if work > 2*least {
				t.Errorf("%s, %d at a time: %.0f allocations with every socket open, and %.0f with ten", name, batch, work, least)
			}
		}
	}
}

func TestAnAnswerServesAsTheListDoes(t *testing.T) {
	a := newFanningAgent(t)
	for i := range 20 { // A longer file would show if it were read for each connection.
		a.finish(greetingOf(fmt.Sprintf("always%d.test", i)))
	}
	_, listed := a.fanOut(fan{"listed.test", 400, 400, false})
	for _, name := range []string{"once.test", "always.test"} {
		r, work := a.fanOut(fan{name, 400, 400, false})
		hasFields(t, name, r, args{"stdout": "400\n", "hint": nil})
		if work > 1.3*listed {
			t.Errorf("%s: %.0f allocations, and %.0f for a listed name", name, work, listed)
		}
	}
}

func TestConnectionsPastTheLimitAreRefused(t *testing.T) {
	r, _ := newFanningAgent(t).fanOut(fan{"listed.test", 600, 100, false})
	check.Equal(t, "served", r.Stdout, "512\n")
	contains(t, r.Hint, "already has 512 connections")
}

// BenchmarkFan makes 400 connections at once. The CPU is the host's, with that of the mock upstream proxy.
func BenchmarkFan(b *testing.B) {
	cpu := func() time.Duration {
		var used syscall.Rusage
		check.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
		return time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	for _, c := range [][2]string{{"down", "127.0.0.2"}, {"no", "bad.test"}, {"listed", "listed.test"}, {"once", "once.test"}, {"always", "always.test"}} {
		b.Run(c[0], func(b *testing.B) {
			a := newFanningAgent(b)
			before := cpu()
			for b.Loop() {
				a.fanOut(fan{c[1], 400, 400, false})
			}
			b.ReportMetric(float64((cpu()-before).Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}
