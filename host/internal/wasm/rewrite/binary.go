package rewrite

import (
	"encoding/binary"
	"errors"
	"math"
)

var (
	errShort  = errors.New("it is cut short")
	errNumber = errors.New("it has a malformed number")
)

// reader decodes Wasm's binary format. Its first error sticks and skips to the
// end, so that every loop over it ends and callers check once.
type reader struct {
	data []byte
	pos  int
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.data)
}

func (r *reader) more() bool { return r.pos < len(r.data) }

// since returns what has been read since position start.
func (r *reader) since(start int) []byte { return r.data[start:r.pos] }

func (r *reader) byte() byte {
	if !r.more() {
		r.fail(errShort)
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

func (r *reader) bytes(n int) []byte {
	if n > len(r.data)-r.pos {
		r.fail(errShort)
		return nil
	}
	r.pos += n
	return r.since(r.pos - n)
}

func (r *reader) u32() uint32 {
	v, n := binary.Uvarint(r.data[r.pos:])
	switch {
	case n == 0:
		r.fail(errShort)
	case n < 0 || n > binary.MaxVarintLen32 || v > math.MaxUint32:
		r.fail(errNumber)
	default:
		r.pos += n
		return uint32(v)
	}
	return 0
}

// signed reads a signed LEB128 number.
func (r *reader) signed() int64 {
	var v int64
	for shift := 0; shift < 64; shift += 7 {
		b := r.byte()
		v |= int64(b&0x7f) << shift
		if b < 0x80 {
			if b&0x40 != 0 {
				v |= -1 << (shift + 7)
			}
			return v
		}
	}
	r.fail(errNumber)
	return 0
}

// count reads the length of a vector, which cannot exceed the bytes left.
// wazero would allocate for any length that a module claims.
func (r *reader) count() int {
	n := r.u32()
	if int64(n) > int64(len(r.data)-r.pos) {
		r.fail(errShort)
		return 0
	}
	return int(n)
}

// sized reads a vector of bytes.
func (r *reader) sized() []byte { return r.bytes(r.count()) }

// limits reads the bounds of a table or a memory.
func (r *reader) limits() (least, most uint32) {
	switch r.byte() {
	case 0:
		return r.u32(), math.MaxUint32
	case 1:
		return r.u32(), r.u32()
	}
	r.fail(errors.New("it uses shared or 64-bit memory, which is not supported"))
	return 0, 0
}

func appendU32[N int | uint32](out []byte, v N) []byte { return binary.AppendUvarint(out, uint64(v)) }

// appendI32 appends a signed LEB128 number.
func appendI32(out []byte, v int32) []byte {
	for ; v < -0x40 || v >= 0x40; v >>= 7 {
		out = append(out, byte(v)|0x80)
	}
	return append(out, byte(v)&0x7f)
}

func appendSized[S string | []byte](out []byte, s S) []byte {
	return append(appendU32(out, len(s)), s...)
}
