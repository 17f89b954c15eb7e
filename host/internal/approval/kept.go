package approval

import (
	"io/fs"
	"os"
	"sync"
	"time"
)

// keptKeys caches the keys of a Store's answers, so that a connection costs a stat and not a parse.
type keptKeys struct {
	mu   sync.Mutex  // guards what follows, and is held while the file is read
	file fs.FileInfo // as it was before keys were read; nil if they must be read again
	keys map[string]bool
}

// has is false if the store cannot be read. Decide, which then follows, reports the trouble.
func (k *keptKeys) has(store Store, key string) bool {
	const tick = 10 * time.Millisecond // the coarsest of the kernel's clocks
	began := time.Now()
	file, err := os.Stat(string(store))
	if err != nil {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.file != nil && isUnchanged(k.file, file) {
		return k.keys[key]
	}
	answers, err := store.List()
	k.keys = map[string]bool{}
	for _, q := range answers {
		k.keys[q.key()] = true
	}
	k.file = file
	if err != nil || began.Sub(file.ModTime()).Abs() < tick { // A second change within that tick might not show.
		k.file = nil
	}
	return k.keys[key]
}

func isUnchanged(was, now fs.FileInfo) bool {
	return os.SameFile(was, now) && was.ModTime().Equal(now.ModTime()) && was.Size() == now.Size() && was.Mode() == now.Mode()
}
