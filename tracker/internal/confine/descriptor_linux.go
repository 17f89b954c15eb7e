package confine

import "golang.org/x/sys/unix"

// An identity tells a file from all others: its device and its inode.
type identity [2]uint64

func identityOf(fd int) identity {
	stat := statOf(fd)
	return identity{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino}
}

func statOf(fd int) (stat unix.Statx_t) {
	_ = unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_NLINK|unix.STATX_MNT_ID, &stat) // On failure it matches no placement.
	return stat
}

func isFolder(stat unix.Statx_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFDIR }
func isMount(stat unix.Statx_t) bool  { return stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 }

// opened is descriptors that are closed together.
type opened []int

func (o *opened) add(fd int, err error) (int, error) {
	if err == nil {
		*o = append(*o, fd)
	}
	return fd, err
}

func (o *opened) close() {
	for _, fd := range *o {
		unix.Close(fd)
	}
}
