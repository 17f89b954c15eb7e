package wasm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/abi"
)

// runaways are the probe's tools that never return.
var runaways = []string{"spin", "recurse", "fill", "random", "poll", "pollByTable", "sleep",
	"pester", "manyBlocks", "logForever", "printForever"}

// wantFailure checks that a tool fails with its cause, that its instance is dropped, and that the next call works.
func wantFailure(t *testing.T, p *Pool, tool, cause string) {
	t.Helper()
	_, err := p.Call(t.Context(), tool, nil, answer("{}"))
	wantError(t, err, cause)
	wantEqual(t, p.module.liveInstances(), 0)
	if _, err := p.Call(t.Context(), "nothing", nil, nil); err != nil && !strings.Contains(err.Error(), "ran out of time") {
		t.Fatalf("the next call failed: %v", err) // under a tight limit, a busy machine may cost it its time
	}
}

func TestRunawaysStop(t *testing.T) {
	source := probe()
	source.ComputeTime = 30 * time.Millisecond
	p := mustLoad(t, source).NewPool(Client{})
	for _, tool := range runaways {
		t.Run(tool, func(t *testing.T) { wantFailure(t, p, tool, "ran out of time: its computeTime is 30ms") })
	}
}

func TestRunawaysDelayNothingAndCanBeCancelled(t *testing.T) {
	source := probe()
	source.ComputeTime = math.MaxInt64
	p := mustLoad(t, source).NewPool(Client{})
	for _, tool := range []string{"spin", "recurse", "sleep", "pester"} {
		t.Run(tool, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			failed := make(chan error)
			go func() {
				_, err := p.Call(ctx, tool, nil, answer("{}"))
				failed <- err
			}()
			for range 5 {
				runtime.GC() // needs every goroutine to stop, so it would hang on a guest that never left Wasm
				wantEqual(t, structured(t, p, "relay", `{"a":1}`, echo), `{"a":1}`)
			}
			cancel()
			if err := <-failed; !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v, want the context's error", err)
			}
		})
	}
}

func TestFailures(t *testing.T) {
	source := probe()
	source.Memory = 40 << 20
	const noMemory = "ran out of memory: its memory is 40MiB"
	p := mustLoad(t, source).NewPool(Client{})
	for tool, cause := range map[string]string{
		"dive":         "stack overflow",
		"grow":         noMemory,
		"hoard":        noMemory,
		"hugeBlock":    noMemory,
		"hoardVars":    "Extism variables",
		"hugeReply":    "replied with 33MiB, but the limit is 32MiB",
		"badLoad":      "bad offset",
		"badOutput":    "bad offset",
		"badAddress":   "bad address",
		"corrupt":      "outside any block",
		"overrun":      "outside any block",
		"useAfterFree": "outside any block",
		"http":         "is not allowed",
		"trap":         "trapped: unreachable, in call_tool",
		"exit":         "exited with code 0",
		"code":         "returned the error code 7",
		"error":        "failed: no such branch",
	} {
		t.Run(tool, func(t *testing.T) { wantFailure(t, p, tool, cause) })
	}
}

func TestGoGuestFailures(t *testing.T) {
	source := goGuest(t)
	source.Memory = 64 << 20
	p := newPool(t, source)
	for tool, cause := range map[string]string{
		"panic": "printed: panic: the sky fell at goguest/main.go:38; it then trapped: unreachable, in main.callTool",
		"exit":  "exited with code 3",
		"fail":  "failed: no such branch",
		"hoard": "ran out of memory: its memory is 64MiB",
	} {
		t.Run(tool, func(t *testing.T) { wantFailure(t, p, tool, cause) })
	}
	source.ComputeTime = 100 * time.Millisecond
	p = newPool(t, source)
	for _, tool := range []string{"spin", "sleep"} {
		t.Run(tool, func(t *testing.T) { wantFailure(t, p, tool, "ran out of time") })
	}
}

func TestWaitingIsNotComputing(t *testing.T) {
	t.Parallel()
	source := probe()
	source.ComputeTime = 500 * time.Millisecond
	wait := func(context.Context, string, []byte) []byte {
		time.Sleep(source.ComputeTime + 100*time.Millisecond)
		return []byte(`{"waited":true}`)
	}
	wantEqual(t, structured(t, mustLoad(t, source).NewPool(Client{}), "relay", "{}", wait), `{"waited":true}`)
}

func TestStartSection(t *testing.T) {
	// The fixture traps unless its start section ran once, and before _initialize.
	mustLoad(t, Source{Wasm: startWasm, Config: map[string]string{"t": oneTool}})
	t.Run("endless", func(t *testing.T) {
		t.Parallel()
		_, err := Load(t.Context(), Source{Wasm: startWasm, Config: map[string]string{"s": "yes"}, ComputeTime: 1})
		wantError(t, err, "ran out of time")
	})
}

func TestTablesAreBounded(t *testing.T) {
	p := newPool(t, Source{Wasm: startWasm, Config: map[string]string{"t": oneTool}})
	_, err := p.Call(t.Context(), "a", nil, nil)
	wantError(t, err, "error code 1000001")
}

func TestRequestsReachTheHostAsTheyAre(t *testing.T) {
	p := newPool(t, probe())
	describe := func(_ context.Context, function string, request []byte) []byte {
		return fmt.Appendf(nil, `{"function":%q,"nil":%v,"over":%v}`, function, request == nil, len(request) > abi.MaxRequest)
	}
	wantEqual(t, structured(t, p, "badRequest", "", describe), `{"function":"shell_list","nil":true,"over":false}`)
	wantEqual(t, structured(t, p, "hugeRequest", "", describe), `{"function":"shell_list","nil":false,"over":true}`)
}

// Whatever does not fit must fail, and never arrive as offset 0 or an empty block.
func TestDataPastTheMemoryLimit(t *testing.T) {
	source := probe()
	source.Memory = 1 << 20
	large := strings.Repeat("x", 3<<20)
	source.Config["large"] = large
	p := newPool(t, source)
	for tool, args := range map[string]string{"input": `{"a":"` + large + `"}`, "verbatim": "{}", "config": `"large"`} {
		_, err := p.Call(t.Context(), tool, json.RawMessage(args), answer(large))
		wantError(t, err, "ran out of memory: its memory is 1MiB")
	}
}

func TestFloodsAreBounded(t *testing.T) {
	source := probe()
	source.ComputeTime = 200 * time.Millisecond
	log := logTo(&source)
	p := newPool(t, source)
	wantFailure(t, p, "logForever", "ran out of time")
	wantEqual(t, strings.Count(log.String(), "text=again"), maxLogLines)
	wantFailure(t, p, "printForever", "ran out of time")
	if text := log.String(); len(text) > 64<<10 || !strings.Contains(text, "dropped=") || !strings.Contains(text, "plugin output") {
		t.Fatalf("the log has %d bytes: %.1000s", len(text), text)
	}
}

func TestWhatAGuestSeesOfTheWorld(t *testing.T) {
	type world struct {
		Now            time.Time
		Random, Config string
		Environ        int
		Files, Missing bool
	}
	source := goGuest(t)
	source.Config = map[string]string{"key": "värde"}
	log := logTo(&source)
	m := mustLoad(t, source)
	began := time.Now()
	var seen [2]world
	for i := range seen {
		if err := json.Unmarshal([]byte(structured(t, m.NewPool(Client{}), "world", "", nil)), &seen[i]); err != nil {
			t.Fatal(err)
		}
		wantEqual(t, seen[i], world{Now: seen[i].Now, Random: seen[i].Random, Config: "värde"})
	}
	if seen[0].Now.Before(began) || seen[1].Now.After(time.Now()) || seen[0].Random == seen[1].Random {
		t.Fatalf("the clock or the randomness is not real: %+v", seen)
	}
	wantEqual(t, strings.Count(log.String(), `level=WARN msg="plugin log" plugin=go text=seen`), 2)
}

// The guard on stores rests on this: however a guest allocates and frees, it can
// write every byte of its blocks and leave the kernel's own records whole.
func TestBlocksNeverOverlapTheKernelsRecords(t *testing.T) {
	m := mustLoad(t, probe())
	rapid.Check(t, func(t *rapid.T) {
		in, err := m.newInstance(context.Background())
		if err != nil {
			t.Fatal(err)
		}
		defer in.close()
		churn := func(context.Context, string, []byte) []byte {
			var live []uint64
			for _, size := range rapid.SliceOf(rapid.OneOf(rapid.IntRange(-3, 300), rapid.IntRange(1, 1<<20))).Draw(t, "sizes") {
				if size > 0 {
					live = append(live, in.newBlock([]byte(strings.Repeat("\xf4", size))))
				} else if len(live) > 0 {
					i := rapid.IntRange(0, len(live)-1).Draw(t, "freed")
					in.free(live[i])
					live = append(live[:i], live[i+1:]...)
				}
			}
			for _, offset := range live {
				size, err := in.kernel.module.ExportedFunction("length").Call(context.Background(), offset)
				if data := in.block(offset); err != nil || int(size[0]) != len(data) || strings.Count(string(data), "\xf4") != len(data) {
					t.Errorf("the block at %d has %d bytes, but was overwritten or is %v to the kernel (%v)", offset, len(data), size, err)
				}
			}
			return []byte("{}")
		}
		if _, err := in.run(&call{ctx: context.Background(), host: churn, limit: time.Minute}, "call_tool", formats[0].callInput("relay", nil)); err != nil {
			t.Fatal(err)
		}
	})
}
