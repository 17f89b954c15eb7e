package output

import (
	"os"
	"sync"
)

// blockSize is the unit in which a Spool's file is shared out.
const blockSize = 256 << 10

// Spool is one file that many logs share, so that retained output costs one
// descriptor in all. The file is unlinked: nothing is left after a crash, and no
// shell can open it by name. It is open only while some log has a part of it.
type Spool struct {
	dir string

	mu   sync.Mutex // guards what follows; it is taken after a log's lock
	file *os.File   // does not change while any block is in use, so its user needs no lock
	size int64      // where the next new block begins
	free []int64    // where the unused blocks before size begin
}

// NewSpool returns a Spool that makes its file in dir, or in os.TempDir if that is empty.
func NewSpool(dir string) *Spool { return &Spool{dir: dir} }

// allocate returns where an unused block of the file begins.
func (s *Spool) allocate() (block int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = createUnlinked(s.dir); err != nil {
			return 0, err
		}
	}
	if n := len(s.free); n > 0 {
		block = s.free[n-1]
		s.free = s.free[:n-1]
		return block, nil
	}
	s.size += blockSize
	return s.size - blockSize, nil
}

// release takes a block back.
func (s *Spool) release(block int64) {
	punchHole(s.file, block, blockSize)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free = append(s.free, block)
	if int64(len(s.free))*blockSize == s.size {
		_ = s.file.Close() // Its contents are being thrown away.
		s.file = nil
		s.size = 0
		s.free = nil
	}
}

// createAndUnlink is for systems that cannot make a file without a name.
func createAndUnlink(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "shellhost-output-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
