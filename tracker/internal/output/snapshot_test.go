package output

import (
	"bytes"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestALongReadLetsTheWriterIn(t *testing.T) {
	for _, overwrite := range []bool{false, true} {
		l := NewLog(4*yieldEvery, NewSpool(t.TempDir()))
		defer l.Shrink(0)
		l.Append(bytes.Repeat([]byte("a"), 4*yieldEvery))
		var attempts int
		var writing sync.WaitGroup
		l.Inspect(NoEnd, func(s *Snapshot) {
			attempts++
			if attempts > 1 {
				check.Equal(t, "the second attempt is exclusive", s.exclusive, true)
				return
			}
			write := []byte("b")
			if overwrite {
				write = make([]byte, 4*yieldEvery)
			}
			writing.Go(func() { l.Append(write) })
			p := make([]byte, yieldEvery)
			check.Eventually(t, "the write, in the middle of a read", func() bool {
				s.ReadAt(p, 2*yieldEvery)
				return l.end > s.End
			})
			check.Equal(t, "stale", s.stale, overwrite)
		})
		writing.Wait()
		check.Equal(t, "it was read again", attempts == 2, overwrite)
	}
}
