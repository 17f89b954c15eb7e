package rewrite

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func repeated(n int, item ...byte) []byte { return vector(n, bytes.Repeat(item, n)) }

func functionType(params, results int) []byte {
	return slices.Concat([]byte{typeFunc}, repeated(params, typeI32), repeated(results, typeI32))
}

// withCode makes a module of n functions with 2,000 locals and this code. Type 1
// has 1,000 results, and is that of function 0, which is imported.
func withCode(n int, globals []byte, code ...[]byte) []byte {
	body := slices.Concat(appendU32([]byte{1}, 2000), []byte{typeI32}, slices.Concat(code...), []byte{opEnd})
	return join([sectionCount][]byte{
		secType:     vector(0, nil, functionType(0, 0), functionType(0, maxArity)),
		secImport:   vector(0, nil, appendImport(nil, Import{"env", "quick"}, 1)),
		secFunction: repeated(n, 0),
		secGlobal:   globals,
		secCode:     repeated(n, appendSized(nil, body)...),
	}, nil)
}

func TestLimits(t *testing.T) {
	only := func(id int, body []byte) []byte {
		sections := [sectionCount][]byte{secType: repeated(1, functionType(0, 0)...)}
		sections[id] = body
		return join(sections, nil)
	}
	times := func(n int, code ...byte) []byte { return bytes.Repeat(code, n) }
	eachLocal := func(format func(index []byte) []byte) (code []byte) {
		for i := range 2000 {
			code = append(code, format(appendU32(nil, i))...)
		}
		return code
	}
	ifs := func(n int) []byte { return times(n, opI32Const, 0, opIf, typeVoid, opEnd) }
	read := eachLocal(func(i []byte) []byte { return slices.Concat([]byte{opLocalGet}, i, []byte{opDrop}) })
	setAndRead := eachLocal(func(i []byte) []byte {
		return slices.Concat([]byte{opI32Const, 0, opLocalSet}, i, []byte{opLocalGet}, i, []byte{opDrop})
	})
	global := []byte{typeI32, 1, opI32Const, 0, opEnd}
	const inFunction, inModule = "track in a function", "track in a module"
	for name, c := range map[string]struct {
		wasm []byte
		want string
	}{
		"types":              {only(secType, repeated(maxTypes+1, typeFunc, 0, 0)), "limit of 10000 types"},
		"parameters":         {only(secType, repeated(1, functionType(maxArity+1, 0)...)), "limit of 1000 parameters"},
		"imports":            {only(secImport, repeated(maxImports+1, 0, 0, kindFunc, 0)), "limit of 10000 imports"},
		"functions":          {only(secFunction, repeated(maxFunctions+1, 0)), "limit of 1000000 functions"},
		"tables":             {only(secTable, repeated(maxTables+1, 0x70, 0, 0)), "limit of 100 tables"},
		"globals":            {only(secGlobal, repeated(maxGlobals+1, global...)), "limit of 10000 globals"},
		"exports":            {only(secExport, repeated(maxExports+1, 0, 2, 0)), "limit of 100000 exports"},
		"element segments":   {only(secElement, repeated(maxSegments+1, 1, 0, 0)), "limit of 1000000 element segments"},
		"elements":           {only(secElement, append([]byte{1, 1, 0}, repeated(maxElements+1, 0)...)), "limit of 4194304 elements"},
		"data segments":      {only(secData, repeated(maxSegments+1, 1, 0)), "limit of 1000000 data segments"},
		"all locals":         {withCode(9000, nil), "limit of 16777216 local variables"},
		"a long function":    {withCode(1, nil, times(maxBody, opNop)), "bytes in a function"},
		"blocks":             {withCode(1, nil, ifs(maxBlocks+1)), "limit of 50000 blocks"},
		"loops":              {withCode(1, nil, times(101, opLoop, typeVoid), times(101, opEnd)), "limit of 100 loops"},
		"results of calls":   {withCode(1, nil, times(2000, opCall, 0)), inFunction},
		"results of blocks":  {withCode(1, nil, times(2000, opBlock, 1), times(2000, opEnd)), inFunction},
		"branches":           {withCode(1, nil, []byte{opBlock, 1}, times(2000, opBr, 0), []byte{opEnd}), inFunction},
		"globals and calls":  {withCode(1, repeated(3000, global...), times(3000, opCall, 1)), inFunction},
		"locals and blocks":  {withCode(1, nil, ifs(3000), read), inFunction},
		"a stack and blocks": {withCode(1, nil, times(3000, opI32Const, 0), ifs(3000)), inFunction},
		"locals and loops":   {withCode(1, nil, times(50, opLoop, typeVoid), read, times(50, opEnd)), inModule},
		"several functions":  {withCode(10, nil, times(200, opCall, 0)), inModule},
		// Code that is not optimized has a local for each value.
		"short-lived locals": {withCode(1, nil, ifs(3000), setAndRead), "<nil>"},
	} {
		if _, err := Rewrite(c.wasm, redirectQuick); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
