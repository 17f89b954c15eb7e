package rewrite

import (
	"bytes"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero/api"
	"pgregory.net/rapid"
)

const (
	opI32Add, opI32Mul, opI32RemU = 0x6a, 0x6c, 0x70

	maxSteps      = 2000
	stepCost      = 15
	functionCount = 3
)

// step counts itself in global 0, mixes its mark into global 1, and traps after maxSteps.
func step(mark int32) []byte {
	return slices.Concat(
		[]byte{opGlobalGet, 0, opI32Const, 1, opI32Add, opGlobalSet, 0},
		[]byte{opGlobalGet, 1, opI32Const, 31, opI32Mul}, appendI32([]byte{opI32Const}, mark), []byte{opI32Add, opGlobalSet, 1},
		[]byte{opGlobalGet, 0}, appendI32([]byte{opI32Const}, maxSteps), []byte{opI32GtU, opIf, typeVoid, opUnreachable, opEnd})
}

// choice pushes a number below n that depends on the path taken so far.
func choice(n int) []byte { return []byte{opGlobalGet, 1, opI32Const, byte(n), opI32RemU} }

// statements draws code that may branch to labels up to depth. Each branch and
// call follows a step, so that every program ends.
func statements(t *rapid.T, depth int) (code []byte) {
	label := func() byte { return byte(rapid.IntRange(0, depth).Draw(t, "label")) }
	for range rapid.IntRange(0, max(5-depth/2, 1)).Draw(t, "statements") {
		code = append(code, step(rapid.Int32().Draw(t, "mark"))...)
		switch kind := rapid.IntRange(0, 10).Draw(t, "kind"); {
		case kind == 0:
			code = append(code, bytes.Repeat(step(1), rapid.IntRange(10, 100).Draw(t, "steps"))...)
		case kind == 1:
			code = append(code, opCall, byte(rapid.IntRange(0, functionCount-1).Draw(t, "callee")))
		case kind == 2:
			code = append(append(code, choice(2)...), opBrIf, label())
		case kind == 3:
			code = append(append(code, choice(3)...), opBrTable, 2, label(), label(), label())
		case kind <= 6 || depth > 6:
			code = append(code, opI32Const, byte(rapid.IntRange(0, 4).Draw(t, "pc")), opLocalSet, 0, opBr, label())
		case kind == 7:
			code = slices.Concat(code, choice(2), []byte{opIf, typeVoid}, statements(t, depth+1), []byte{opElse}, statements(t, depth+1), []byte{opEnd})
		case kind == 8:
			code = slices.Concat(code, []byte{rapid.SampledFrom([]byte{opBlock, opLoop}).Draw(t, "op"), typeVoid}, statements(t, depth+1), []byte{opEnd})
		default:
			code = append(code, dispatch(t, depth)...)
		}
	}
	return code
}

// dispatch draws a function body in the shape that Go gives it.
func dispatch(t *rapid.T, depth int) []byte {
	const blocks = 3
	code := slices.Concat([]byte{opLoop, typeVoid}, bytes.Repeat([]byte{opBlock, typeVoid}, blocks), []byte{opLocalGet, 0, opBrTable, 3})
	for range 4 {
		code = append(code, byte(rapid.IntRange(0, blocks-1).Draw(t, "target")))
	}
	for open := blocks - 1; open >= 0; open-- {
		code = slices.Concat(code, []byte{opEnd}, step(int32(open)), choice(2),
			[]byte{opIf, typeVoid, opI32Const, byte(rapid.IntRange(0, 4).Draw(t, "pc")), opLocalSet, 0, opBr, byte(open + 1), opEnd},
			statements(t, depth+1+open))
	}
	return append(code, opEnd)
}

func generate() *rapid.Generator[[][]byte] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) []byte { return statements(t, 0) }), functionCount, functionCount)
}

func TestMeteredCodeDoesTheSameAndIsCheckedOften(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wasm := assemble(nil, generate().Draw(t, "functions")...)
		var guest api.Module
		var last, gap uint64
		tick := func(m api.Module) {
			steps := m.ExportedGlobal("g0").Get()
			gap = max(gap, steps-last)
			last = steps
			guest = m
		}
		got := outcome(t, mustRewrite(t, wasm).Wasm, tick)
		if want := outcome(t, wasm, noTick); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if guest != nil {
			tick(guest)
		}
		// The longest stretch is the end of a callee, and then of its caller's span.
		if gap*stepCost > 2*maxSpan+smallFunction {
			t.Fatalf("%d steps passed with no check", gap)
		}
	})
}

func TestWhereChecksGo(t *testing.T) {
	nops := func(n int) []byte { return bytes.Repeat([]byte{opNop}, n) }
	count := []byte{opLocalGet, 0, opI32Const, 1, opI32Add, opLocalTee, 0, opI32Const, 10, opI32RemU}
	fill := func(size ...byte) []byte {
		return slices.Concat([]byte{opLoop, typeVoid, opI32Const, 0, opI32Const, 0}, size, []byte{opMisc, 11, 0}, count, []byte{opBrIf, 0, opEnd})
	}
	jump := func(pc byte) []byte {
		return []byte{opLoop, typeVoid, opBlock, typeVoid, opBlock, typeVoid, opLocalGet, 0, opBrTable, 1, 0, 1, opEnd,
			opI32Const, pc, opLocalSet, 0, opBr, 1, opEnd, opEnd}
	}
	for name, c := range map[string]struct {
		code  []byte
		ticks int
	}{
		"a small function":           {nops(smallFunction), 0},
		"a larger one":               {nops(smallFunction + 1), 1},
		"a long one":                 {nops(4 * maxSpan), 4},
		"a call of a small function": {[]byte{opCall, 1}, 2},
		"a loop that never repeats":  {[]byte{opLoop, typeVoid, opEnd}, 0},
		"a loop of ten rounds":       {slices.Concat([]byte{opLoop, typeVoid}, count, []byte{opBrIf, 0, opEnd}), 10},
		"ten small fills":            {fill(opI32Const, 8), 10},
		"ten large fills":            {fill(appendI32([]byte{opI32Const}, smallBulk+1)...), 20},
		"a forward jump, as Go's":    {jump(1), 0},
		"a long way round a branch":  {slices.Concat([]byte{opBlock, typeVoid}, nops(400), []byte{opI32Const, 1, opBrIf, 0, opReturn, opEnd}, nops(400)), 2},
	} {
		ticks := 0
		outcome(t, mustRewrite(t, assemble(nil, c.code, nil)).Wasm, func(api.Module) { ticks++ })
		if ticks != c.ticks {
			t.Errorf("%s: got %d ticks, want %d", name, ticks, c.ticks)
		}
	}
}
