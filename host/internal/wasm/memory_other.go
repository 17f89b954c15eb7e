//go:build !linux

package wasm

import "golang.org/x/sys/unix"

func avoidHugePages([]byte) {}

func remap(old []byte, size int) ([]byte, error) {
	mapping, err := mapPages(size)
	if err == nil {
		copy(mapping, old)
		_ = unix.Munmap(old)
	}
	return mapping, err
}

// Elsewhere, a limit shows only when a mapping fails.
func isSpaceLimited() bool { return false }

func checkRoom(int64) error { return nil }
