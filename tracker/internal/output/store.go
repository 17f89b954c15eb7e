package output

import (
	"io"
	"os"
	"slices"
)

// A store is a run of bytes whose beginning is in memory and whose rest is in a spool.
type store struct {
	inMemory int64 // how many bytes come before the blocks
	spool    *Spool
	memory   []byte
	blocks   []int64 // where each is in the spool's file
}

// split returns how many of the n bytes at pos belong in memory.
func (s *store) split(pos int64, n int) int {
	return int(max(0, min(int64(n), s.inMemory-pos)))
}

func (s *store) writeAt(p []byte, pos int64) error {
	n := s.split(pos, len(p))
	if n > 0 {
		if end := int(pos) + n; end > len(s.memory) {
			s.memory = slices.Grow(s.memory, end-len(s.memory))[:end]
		}
		copy(s.memory[pos:], p[:n])
	}
	for s.inMemory+int64(len(s.blocks))*blockSize < pos+int64(len(p)) {
		block, err := s.spool.allocate()
		if err != nil {
			return err
		}
		s.blocks = append(s.blocks, block)
	}
	return s.inBlocks(p[n:], pos+int64(n), (*os.File).WriteAt)
}

func (s *store) readAt(p []byte, pos int64) error {
	n := s.split(pos, len(p))
	if n > 0 {
		copy(p[:n], s.memory[pos:])
	}
	return s.inBlocks(p[n:], pos+int64(n), (*os.File).ReadAt)
}

// inBlocks transfers p, which belongs at pos, one block at a time.
func (s *store) inBlocks(p []byte, pos int64, transfer func(*os.File, []byte, int64) (int, error)) error {
	for pos -= s.inMemory; len(p) > 0; {
		index, within := pos/blockSize, pos%blockSize
		if index >= int64(len(s.blocks)) {
			return io.ErrUnexpectedEOF
		}
		n, err := transfer(s.spool.file, p[:min(int64(len(p)), blockSize-within)], s.blocks[index]+within)
		if err != nil {
			return err
		}
		p = p[n:]
		pos += int64(n)
	}
	return nil
}

func (s *store) close() {
	for _, block := range slices.Backward(s.blocks) { // The spool hands them out again in the opposite order.
		s.spool.release(block)
	}
	s.blocks = nil
}
