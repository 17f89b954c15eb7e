package proc

import (
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A tally sums up a stream, which may be too long to keep.
type tally struct {
	mu  sync.Mutex
	sum [2]uint64 // length and checksum
}

func (t *tally) add(b []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum = [2]uint64{t.sum[0] + uint64(len(b)), uint64(crc32.Update(uint32(t.sum[1]), crc32.IEEETable, b))}
}

func (t *tally) get() [2]uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sum
}

// A feed is the writer of a pumped pipe.
type feed struct {
	t         *testing.T
	pump      *pump
	w         *os.File
	noise     []byte
	sent, got tally
}

func newFeed(t *testing.T) *feed {
	pipe, err := newPipe()
	check.Must(t, err)
	f := &feed{t: t, w: os.NewFile(uintptr(pipe[1]), ""), noise: make([]byte, 100_003)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(f.noise)
	f.pump = pumpPipe(pipe[0], f.got.add)
	t.Cleanup(func() {
		f.pump.close()
		_ = f.w.Close()
		f.repeat("the flood's place to be freed", yield, calm)
	})
	return f
}

func (f *feed) write() {
	if _, err := f.w.Write(f.noise); err != nil {
		f.t.Fatal(err)
	}
	f.sent.add(f.noise)
}

func (f *feed) delivered() bool { return f.got.get() == f.sent.get() }

func (f *feed) repeat(goal string, step func(), reached func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !reached(); step() {
		if time.Now().After(deadline) {
			f.t.Fatalf("waited in vain for %s; sent %v, got %v", goal, f.sent.get(), f.got.get())
		}
	}
}

func yield()         { time.Sleep(time.Millisecond) }
func flooding() bool { return len(floods) > 0 }
func calm() bool     { return !flooding() }

func TestOutputIsExactInAndOutOfFloods(t *testing.T) {
	f := newFeed(t)
	for range 3 {
		f.repeat("a flood", f.write, flooding)
		for range 50 {
			f.write()
		}
		f.repeat("the flood to ebb", yield, calm)
		f.write()
		f.repeat("output after the flood", yield, f.delivered)
	}
}

func TestAFloodEndsWithItsWriter(t *testing.T) {
	f := newFeed(t)
	f.repeat("a flood", f.write, flooding)
	_ = f.w.Close()
	f.repeat("the flood to end", yield, calm)
	f.repeat("its last bytes", yield, f.delivered)
}

func TestClosingAFloodLeavesNoReader(t *testing.T) {
	f := newFeed(t)
	f.repeat("a flood", f.write, flooding)
	f.pump.close()
	_ = syscall.SetNonblock(int(f.w.Fd()), true)
	f.repeat("a broken pipe", yield, func() bool {
		_, err := f.w.Write([]byte("x"))
		return errors.Is(err, syscall.EPIPE)
	})
}
