package proc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"strconv"

	"golang.org/x/sys/unix"
)

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func readStatus(path string) (s status, err error) {
	var buf [1024]byte
	text, err := readSmall(path, buf[:])
	// The fields follow the program's name, which may itself contain anything.
	name := bytes.LastIndexByte(text, ')')
	if err != nil || name < 0 {
		return s, cmp.Or(err, io.ErrUnexpectedEOF)
	}
	index := 3
	for field := range bytes.FieldsSeq(text[name+1:]) {
		switch index {
		case 3:
			s.state = field[0]
		case 4:
			s.parent = atoi(field)
		case 5:
			s.group = atoi(field)
		case 6:
			s.session = atoi(field)
		case 14, 15:
			s.ticks += atoi(field)
		case 16, 17:
			s.childTicks += atoi(field)
		case 20:
			s.threads = atoi(field)
		case 22:
			s.start, _ = strconv.ParseUint(string(field), 10, 64)
		case 24:
			s.resident = atoi(field)
			return s, nil
		}
		index++
	}
	return s, io.ErrUnexpectedEOF
}

func atoi(digits []byte) int {
	n, _ := strconv.Atoi(string(digits))
	return n
}

// readSmall reads a file of /proc in three system calls, where os.ReadFile takes ten.
func readSmall(path string, buf []byte) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer closeAll(fd)
	n, err := unix.Read(fd, buf)
	return buf[:max(n, 0)], err
}

// eachNumber calls f for each entry of dir whose name is a number.
func eachNumber(dir string, f func(number int, inode uint64)) error {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeAll(fd)
	buf := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buf)
	for {
		n, err := unix.Getdents(fd, buf[:])
		if n <= 0 {
			return err
		}
		// Each record is a struct linux_dirent64.
		for rest := buf[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[16:]):] {
			if name, _, _ := bytes.Cut(rest[19:], []byte{0}); name[0] >= '0' && name[0] <= '9' {
				f(atoi(name), binary.NativeEndian.Uint64(rest))
			}
		}
	}
}
