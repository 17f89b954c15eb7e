package tracker

import (
	"iter"

	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// Sockets yields the inode of each socket that a shell's processes have, and where it is.
func (unstable) Sockets(s *Shell) iter.Seq2[uint64, proc.Descriptor] {
	return func(yield func(uint64, proc.Descriptor) bool) {
		if p, ok := s.driver.(*proc.Process); ok {
			p.Sockets(yield)
		}
	}
}

// SocketsFrom is Sockets for one descriptor and those above it, up to the first that is not open.
func (unstable) SocketsFrom(first proc.Descriptor) iter.Seq2[uint64, proc.Descriptor] {
	return func(yield func(uint64, proc.Descriptor) bool) { proc.SocketsFrom(first, yield) }
}
