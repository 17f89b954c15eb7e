package supervisor

import "syscall"

// closeInherited closes the descriptors that the host itself inherited without close-on-exec.
// If it cannot, it returns the refusal that keeps those descriptors from shells.
func closeInherited(dir string) Event {
	err := eachNumber(dir, func(fd int) {
		if flags, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0); fd > 2 && errno == 0 && flags&syscall.FD_CLOEXEC == 0 {
			_ = syscall.Close(fd)
		}
	})
	if err != nil {
		return failure(SetupFailed, err)
	}
	return Event{}
}

// eachNumber calls f for each entry of dir whose name is a number.
func eachNumber(dir string, f func(int)) error {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	var buf [2 << 10]byte
	var names []string
	for {
		n, err := syscall.ReadDirent(fd, buf[:])
		if n <= 0 {
			return err
		}
		_, _, names = syscall.ParseDirent(buf[:n], -1, names[:0])
		for _, name := range names {
			if name[0] >= '0' && name[0] <= '9' {
				number := 0
				for _, digit := range name {
					number = number*10 + int(digit-'0')
				}
				f(number)
			}
		}
	}
}
