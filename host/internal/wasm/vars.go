package wasm

import (
	"bytes"
	"fmt"
)

const (
	maxVars     = 1 << 20 // bytes, as in Extism
	varOverhead = 64
)

// vars are Extism's variables. They last as long as the instance.
type vars struct {
	values map[string][]byte
	size   int
}

// set stores a copy of a value, or removes the variable if the value is nil.
func (v *vars) set(name, value []byte) error {
	if old, ok := v.values[string(name)]; ok {
		delete(v.values, string(name))
		v.size -= len(name) + len(old) + varOverhead
	}
	if value == nil {
		return nil
	}
	v.size += len(name) + len(value) + varOverhead
	if v.size > maxVars {
		return fmt.Errorf("ran out of room for Extism variables: the limit is %s", size(maxVars))
	}
	if v.values == nil {
		v.values = make(map[string][]byte)
	}
	v.values[string(name)] = bytes.Clone(value)
	return nil
}
