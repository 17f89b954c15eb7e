package output

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

func createUnlinked(dir string) (*os.File, error) {
	dir = cmp.Or(dir, os.TempDir())
	fd, err := unix.Open(dir, unix.O_TMPFILE|unix.O_EXCL|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return createAndUnlink(dir)
	}
	return os.NewFile(uintptr(fd), dir), nil
}

// punchHole gives a part of a file back to the disk. Where that fails, the part waits to be used again.
func punchHole(file *os.File, offset, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
}
