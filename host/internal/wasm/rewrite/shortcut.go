package rewrite

import "slices"

// Wasm has no goto, so Go compiles a function to one loop around a switch:
//
//	loop  block ... block  local.get $pc  br_table ...  end ... end  end
//
// and every jump, forward ones too, to
//
//	i32.const N  local.set $pc  br $loop
//
// That would run the loop's check for each if and else. But a forward jump ends
// up at a block that is still open, and can branch there at once. This is true of
// any module of that shape, whoever compiled it.

// noteDispatch records br_table i with its loop, if the two have that shape.
func (m *meter) noteDispatch(r *reader, i int) {
	if i == 0 || m.code[i-1].op != opLocalGet {
		return
	}
	for label := 0; ; label++ {
		f := m.frame(uint32(label))
		if f.at < 0 || f.at != i-2-label || m.code[f.at].index != typeVoid || m.code[f.at].op == opIf {
			return
		}
		if m.isLoop(f) {
			f.dispatch = i
			f.targets = slices.Clone(m.targets(r, i))
			return
		}
	}
}

// shortcut points br i at its final target, if it is a forward jump through a dispatch.
func (m *meter) shortcut(i int) {
	br := &m.code[i]
	loop := m.frame(br.index)
	if loop == nil || loop.dispatch == 0 {
		return
	}
	value, store := m.code[i-2], m.code[i-1]
	if value.op != opI32Const || store.op != opLocalSet || store.index != m.code[loop.dispatch-1].index {
		return
	}
	label := loop.targets[min(value.index, uint32(len(loop.targets)-1))]
	// The dispatch's blocks are the instructions just after the loop's.
	depth := int64(loop.dispatch-2-loop.at) - int64(label)
	if depth < 1 || depth > int64(br.index) {
		return
	}
	if direct := br.index - uint32(depth); m.frame(direct).at == loop.at+int(depth) {
		br.index = direct
	}
}
