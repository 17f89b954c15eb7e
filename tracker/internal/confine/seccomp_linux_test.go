package confine_test

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/confine"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// TestMain lets the test binary be the confined program: it makes one attempt and prints how that went.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "attempt" {
		err := attempts[os.Args[2]](os.Args[3])
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			fmt.Print(unix.ErrnoName(errno))
		} else if err != nil {
			fmt.Print(err)
		}
		return
	}
	os.Exit(m.Run())
}

func dial(network string) func(string) error {
	return func(address string) error { _, err := net.Dial(network, address); return err }
}

func pair(kind int) func(string) error {
	return func(string) error { _, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0); return err }
}

func errorOf(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

// through uses one end of a pair whose other end is gone.
func through(kind int, use func(fd int, to unix.Sockaddr) error) func(string) error {
	return func(path string) error {
		ends, err := unix.Socketpair(unix.AF_UNIX, kind, 0)
		if err != nil {
			return err
		}
		unix.Close(ends[1])
		return use(ends[0], &unix.SockaddrUnix{Name: path})
	}
}

func send(fd int, to unix.Sockaddr) error { return unix.Sendto(fd, []byte("x"), unix.MSG_NOSIGNAL, to) }

func typeWith(request uint64) func(string) error {
	return func(string) error {
		_, terminal, err := pty.Open()
		if err != nil {
			return err
		}
		if err := unix.IoctlSetInt(int(terminal.Fd()), unix.TIOCSCTTY, 0); err != nil {
			return err
		}
		return errorOf(unix.Syscall(unix.SYS_IOCTL, terminal.Fd(), uintptr(request), uintptr(unsafe.Pointer(new(byte)))))
	}
}

var attempts = map[string]func(target string) error{
	"tcp": dial("tcp"), "udp": dial("udp"), "unix": dial("unix"), "abstract": dial("unix"), "unixgram": dial("unixgram"),
	"listen":     func(string) error { _, err := net.Listen("tcp", "127.0.0.1:0"); return err },
	"interfaces": func(string) error { _, err := net.Interfaces(); return err },
	"own unix": func(path string) error {
		if _, err := net.Listen("unix", path); err != nil {
			return err
		}
		return dial("unix")(path)
	},
	"other netlink": func(string) error {
		_, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_USERSOCK)
		return err
	},
	"stream pair": pair(unix.SOCK_STREAM), "packet pair": pair(unix.SOCK_SEQPACKET),
	"send by datagram pair":  through(unix.SOCK_DGRAM, send),
	"send by raw pair":       through(unix.SOCK_RAW, send),
	"send by packet pair":    through(unix.SOCK_SEQPACKET, send),
	"connect by stream pair": through(unix.SOCK_STREAM, unix.Connect),
	"io_uring": func(string) error {
		return errorOf(unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(new([120]byte))), 0))
	},
	"x32":       func(string) error { return errorOf(unix.Syscall(0x40000000|unix.SYS_GETPID, 0, 0, 0)) },
	"keyring":   func(string) error { _, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true); return err },
	"terminal":  typeWith(unix.TIOCOUTQ),
	"type":      typeWith(unix.TIOCSTI),
	"type wide": typeWith(1<<32 | unix.TIOCSTI), // the kernel ignores the high half
	"limit": func(target string) error {
		pid, _ := strconv.Atoi(target)
		return unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	},
	"own limit": func(string) error { return unix.Prlimit(0, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) },
}

func TestSystemCalls(t *testing.T) {
	y := newYard(t, "")
	t.Chdir(string(y)) // a socket's path must be short
	listen := func(network, address string) string {
		l, err := net.Listen(network, address)
		check.Must(t, err)
		t.Cleanup(func() { l.Close() })
		return l.Addr().String()
	}
	receive := func(network, address string) string {
		c, err := net.ListenPacket(network, address)
		check.Must(t, err)
		t.Cleanup(func() { c.Close() })
		return c.LocalAddr().String()
	}
	stream, datagram := listen("unix", "stream"), receive("unixgram", "datagram")
	other := bystander(t)

	none, inet := newRules(t, confine.Spec{Write: y.at(".")}), newRules(t, confine.Spec{Write: y.at("."), Network: true})
	const ok, denied, varies = "", "EACCES", "varies" // with how the kernel was built
	scoped, connected := denied, "EISCONN"
	if confine.FiltersUnixSockets() {
		scoped = "EPERM"
		connected = denied
	}
	for _, c := range []struct{ name, target, free, inet, none string }{
		{"tcp", listen("tcp", "127.0.0.1:0"), ok, ok, denied},
		{"udp", receive("udp", "127.0.0.1:0"), ok, ok, denied},
		{"listen", "", ok, ok, denied},
		{"interfaces", "", ok, ok, ok},
		{"other netlink", "", ok, denied, denied},
		{"unix", stream, ok, denied, denied},
		{"abstract", listen("unix", fmt.Sprint("@confine-test-", os.Getpid())), ok, scoped, scoped},
		{"unixgram", datagram, ok, denied, denied},
		{"stream pair", "", ok, ok, ok},
		{"packet pair", "", ok, ok, ok},
		{"send by datagram pair", datagram, ok, denied, denied},
		{"send by raw pair", datagram, ok, denied, denied},
		{"send by packet pair", datagram, "EPIPE", "EPIPE", "EPIPE"},
		{"connect by stream pair", stream, "EISCONN", connected, connected},
		{"io_uring", "", varies, "ENOSYS", "ENOSYS"},
		{"x32", "", varies, denied, denied},
		{"keyring", "", varies, "ENOSYS", "ENOSYS"},
		{"terminal", "", ok, ok, ok},
		{"type", "", varies, denied, denied},
		{"type wide", "", varies, denied, denied},
		{"limit", strconv.Itoa(other), ok, denied, denied},
		{"own limit", "", ok, ok, ok},
	} {
		for rules, want := range map[*confine.Rules]string{nil: c.free, inet: c.inet, none: c.none} {
			if want == varies {
				continue
			}
			self, err := os.Executable()
			check.Must(t, err)
			if got, err := y.run(t, rules, self, "attempt", c.name, c.target); got != want || err != nil {
				t.Errorf("%s (confined %t, network %t): %q, %v; want %q", c.name, rules != nil, rules == inet, got, err, want)
			}
		}
	}
}

func TestForeignABI(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the program is for i386")
	}
	const base, headers = 0x08048000, 52 + 32
	exit0 := []byte{0x31, 0xdb, 0x31, 0xc0, 0x40, 0xcd, 0x80} // xor ebx, ebx; xor eax, eax; inc eax; int 0x80
	size := uint32(headers + len(exit0))
	program, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header32
		elf.Prog32
	}{
		elf.Header32{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 1, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_386), Version: 1,
			Entry: base + headers, Phoff: 52, Ehsize: 52, Phentsize: 32, Phnum: 1,
		},
		elf.Prog32{Type: uint32(elf.PT_LOAD), Vaddr: base, Filesz: size, Memsz: size, Flags: uint32(elf.PF_R | elf.PF_X), Align: 0x1000},
	})
	check.Must(t, err)
	y := newYard(t, "")
	path := y.at("exit0")[0]
	check.WriteProgram(t, path, append(program, exit0...))
	if err := exec.Command(path).Run(); err != nil {
		t.Skip("this kernel runs no i386 programs: ", err)
	}
	if _, err := y.run(t, newRules(t, confine.Spec{}), path); err == nil || !strings.Contains(err.Error(), "SIGSYS") {
		t.Errorf("got %v, want SIGSYS", err)
	}
}

func TestUnixSockets(t *testing.T) {
	y := newYard(t, "mkdir own")
	t.Chdir(string(y)) // a socket's path must be short
	for _, path := range []string{"own/s", "other"} {
		l, err := net.Listen("unix", path)
		check.Must(t, err)
		defer l.Close()
	}
	check.Must(t, os.Symlink("../other", "own/link"))
	self, err := os.Executable()
	check.Must(t, err)
	rules := newRules(t, confine.Spec{Write: y.at("."), Sockets: y.at("own")})
	try := func(name, target, want string) {
		t.Helper()
		got, err := y.run(t, rules, self, "attempt", name, target)
		check.Must(t, err)
		check.Equal(t, name+" "+target, got, want)
	}
	if confine.FiltersUnixSockets() {
		try("unix", "own/s", "")
		try("own unix", "made", "")
		try("unix", "other", "EACCES")
		try("unix", "own/link", "EACCES")
		check.Must(t, rules.Downgrade(6))
	}
	// An older Landlock cannot tell them apart, so none is allowed.
	try("unix", "own/s", "EACCES")
	try("own unix", "made again", "EACCES")
	try("send by datagram pair", "other", "EACCES")
}
