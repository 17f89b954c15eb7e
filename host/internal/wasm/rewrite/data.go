package rewrite

import (
	"cmp"
	"slices"
)

// maxGap is the longest run of zeros that is cheaper to copy than a segment is to decode.
const maxGap = 64

// segment is data to be placed at a fixed address.
type segment struct {
	address uint32
	data    []byte
}

func (s segment) end() int64 { return int64(s.address) + int64(len(s.data)) }

// data joins segments that lie close together. Go leaves out every run of zeros,
// and so writes tens of thousands, which wazero decodes at each start and walks
// for each instance.
func (w *rewriter) data(r *reader) []byte {
	const active, passive, explicitMemory = 0, 1, 2
	var segments []segment
	var expression []byte
	joinable := !w.dataCount
	for range r.countUpTo(maxSegments, "data segments") {
		flags := r.u32()
		if flags == explicitMemory {
			r.u32()
		}
		if flags != passive {
			expression = w.constant(r, expression[:0])
		}
		offset := reader{data: expression}
		in := offset.instruction()
		joinable = joinable && flags == active && in.op == opI32Const && offset.byte() == opEnd
		segments = append(segments, segment{in.index, r.sized()})
	}
	// Their order matters only if they overlap.
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.address, b.address) })
	for i := 1; i < len(segments); i++ {
		joinable = joinable && int64(segments[i].address) >= segments[i-1].end()
	}
	if !joinable {
		return r.data
	}

	var items []byte
	n := 0
	for i := 0; i < len(segments); n++ {
		run := segment{address: segments[i].address}
		for ; i < len(segments) && int64(segments[i].address)-run.end() <= maxGap; i++ {
			run.data = append(run.data, make([]byte, int64(segments[i].address)-run.end())...)
			run.data = append(run.data, segments[i].data...)
		}
		items = append(appendI32(append(items, active, opI32Const), int32(run.address)), opEnd)
		items = appendSized(items, run.data)
	}
	return vector(n, items)
}
