package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// agent makes calls whose output names their client and their turn, so that
// output which is lost, repeated or crossed shows.
type agent struct {
	site *site
	name string
}

func (a agent) call(ctx context.Context, tool string, arguments object) (reply, error) {
	m, err := a.site.try(ctx, a.name, toolCall(1, tool, arguments))
	if err == nil && m.Error != nil {
		err = m.Error
	}
	return m.reply(), err
}

// work makes this many calls: short commands, lines through a cat, and lists.
func (a agent) work(ctx context.Context, calls int) error {
	cat, err := a.call(ctx, "shellStart", object{"command": "cat", "timeout": 0})
	for turn := 1; turn < calls-1 && err == nil; turn++ {
		var got reply
		mark := fmt.Sprintf("%s-%d", a.name, turn)
		stdout, stderr, count := mark+"\n", "", 0
		switch turn % 4 {
		case 0:
			stderr = stdout
			got, err = a.call(ctx, "shellStart", object{"command": "echo " + mark + "; echo " + mark + " >&2", "timeout": 50_000})
		case 1, 2:
			got, err = a.call(ctx, "shellMessage", object{"shellId": cat.ShellID, "stdin": mark, "waitFor": mark + "\n", "timeout": 50_000})
		case 3:
			stdout = ""
			count = 1
			got, err = a.call(ctx, "listShells", object{"status": "running"})
		}
		if err == nil && (got.Stdout != stdout || got.Stderr != stderr || got.Count != count || got.Code != "") {
			err = fmt.Errorf("%s got %+v", mark, got)
		}
	}
	if err != nil {
		return err
	}
	last, err := a.call(ctx, "shellMessage", object{"shellId": cat.ShellID, "closeStdin": true, "timeout": 50_000})
	if err == nil && (last.Stdout != "" || last.Status != abi.StatusCompleted) {
		err = fmt.Errorf("%s's cat ended with %+v", a.name, last)
	}
	return err
}

// crowd serves this many clients, and returns a function that has them all work at once.
func crowd(t testing.TB, clients int, limits host.Limits) (work func(calls int)) {
	names := make([]string, clients)
	for i := range names {
		names[i] = "agent" + strconv.Itoa(i)
	}
	s := serveSite(t, newHost(t, limits), HTTPOptions{}, names...)
	return func(calls int) {
		ctx, cancel := context.WithTimeout(t.Context(), check.Patience)
		defer cancel()
		errs := make([]error, clients)
		var working sync.WaitGroup
		for i, name := range names {
			working.Go(func() { errs[i] = agent{s, name}.work(ctx, calls) })
		}
		working.Wait()
		check.Must(t, errors.Join(errs...))
	}
}

func TestManyClientsLoseAndCrossNoOutput(t *testing.T) {
	t.Parallel()
	crowd(t, 8, host.Limits{})(30)
}

// BenchmarkLoad has 50 clients make 200 mixed calls each, and checks every reply.
func BenchmarkLoad(b *testing.B) {
	const clients, calls = 50, 200
	work := crowd(b, clients, host.Limits{})
	for b.Loop() {
		work(calls)
	}
	b.ReportMetric(float64(b.N*clients*calls)/b.Elapsed().Seconds(), "calls/s")
}

// BenchmarkLoadMemory compares the live heap after ten runs of that load with
// that after one. A run finishes 50 shells a client, and a client is to
// remember no more, so that the first run already fills its list.
func BenchmarkLoadMemory(b *testing.B) {
	work := crowd(b, 50, host.Limits{FinishedShells: 50})
	liveMiB := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc+stats.StackInuse) / (1 << 20)
	}
	work(200)
	first := liveMiB()
	for b.Loop() {
		for range 9 {
			work(200)
		}
	}
	b.ReportMetric(first, "first-MiB")
	b.ReportMetric(liveMiB()/first, "x-first")
}

// BenchmarkNeighbour compares one client's median latency beside a hog with the same on a quiet host.
func BenchmarkNeighbour(b *testing.B) {
	b.Run("at-its-limit", func(b *testing.B) {
		benchmarkNeighbour(b, func(ctx context.Context, hog agent, hogging func()) {
			for ctx.Err() == nil {
				if r, _ := hog.call(ctx, "shellStart", object{"command": "sleep 600", "timeout": 0}); r.Code == abi.CodeLimit {
					hogging()
				}
			}
		})
	})
	b.Run("flooding", func(b *testing.B) {
		benchmarkNeighbour(b, func(ctx context.Context, hog agent, hogging func()) {
			flood, _ := hog.call(ctx, "shellStart", object{"command": "yes", "timeout": 0, "killAfter": check.Patience.Milliseconds()})
			for ctx.Err() == nil {
				if r, _ := hog.call(ctx, "shellMessage", object{"shellId": flood.ShellID}); r.Stdout != "" {
					hogging()
				}
			}
		})
	})
}

// benchmarkNeighbour measures from when misbehave first calls hogging.
func benchmarkNeighbour(b *testing.B, misbehave func(ctx context.Context, hog agent, hogging func())) {
	s := serveSite(b, newHost(b, host.Limits{}), HTTPOptions{}, "hog", "neighbour")
	var took []time.Duration
	measure := func() {
		began := time.Now()
		if r := s.call(b, "neighbour", "shellStart", object{"command": "echo hi"}); r.Stdout != "hi\n" {
			b.Fatalf("got %+v", r)
		}
		took = append(took, time.Since(began))
	}
	median := func() float64 {
		defer func() { took = nil }()
		slices.Sort(took)
		return took[len(took)/2].Seconds()
	}
	for range 300 {
		measure()
	}
	quiet := median()

	ctx, cancel := context.WithTimeout(b.Context(), check.Patience)
	var hog sync.WaitGroup
	defer hog.Wait()
	defer cancel()
	hogging := make(chan struct{})
	hog.Go(func() { misbehave(ctx, agent{s, "hog"}, sync.OnceFunc(func() { close(hogging) })) })
	select {
	case <-hogging:
	case <-ctx.Done():
		b.Fatal("the hog never got going")
	}
	for b.Loop() {
		measure()
	}
	b.ReportMetric(median()/quiet, "x-quiet")
}

// BenchmarkStdio measures what MCP on stdio adds to a call: each case runs over
// pipes and straight on the host's client, in turn.
func BenchmarkStdio(b *testing.B) {
	for name, size := range map[string]int{"small": 64, "20KB": 17_000} {
		b.Run(name, func(b *testing.B) {
			p := initialized(b)
			shell := p.ask(toolCall(1, "shellStart", object{"command": "seq 20000"})).reply()
			arguments := object{"shellId": shell.ShellID, "offset": 0, "maxOutput": size}
			line := toolCall(1, "shellMessage", arguments)
			var served, direct time.Duration
			b.ReportAllocs()
			for b.Loop() {
				began := time.Now()
				p.send(line)
				answer, err := p.lines.ReadSlice('\n')
				served += time.Since(began)
				if err != nil || !strings.Contains(string(answer[:min(len(answer), 1000)]), `1\\n2\\n3`) {
					b.Fatalf("got %.200s, %v", answer, err)
				}
				began = time.Now()
				_, err = p.client.Call(b.Context(), "shellMessage", arguments)
				direct += time.Since(began)
				check.Must(b, err)
			}
			b.ReportMetric(float64(served.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64((served-direct).Nanoseconds())/float64(b.N), "mcp-ns/op")
		})
	}
}

// BenchmarkReadyToAsk measures what it costs a call that asks nothing to be one that could be parked.
func BenchmarkReadyToAsk(b *testing.B) {
	// Both declare a capability, so that the SDK has as much to decode.
	for name, capabilities := range map[string]object{"cannot": {"sampling": object{}}, "can": formCapabilities} {
		b.Run(name, func(b *testing.B) {
			p := servePipes(b, newClient(b, newHost(b, host.Limits{}), "agent"))
			line := request(1, methodCallTool, object{"name": "listShells", "_meta": metaWith(capabilities)})
			b.ReportAllocs()
			for b.Loop() {
				p.send(line)
				if answer, err := p.lines.ReadSlice('\n'); err != nil || !bytes.Contains(answer, []byte(`"count":0`)) {
					b.Fatalf("got %.200s, %v", answer, err)
				}
			}
		})
	}
}
