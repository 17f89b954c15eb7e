package doctor

import (
	"errors"
	"io/fs"
	"strings"
)

// whyUnnoticed returns a clause that says what keeps the host from seeing which
// system call a shell is in, or "" if proc shows no cause.
func whyUnnoticed(proc fs.FS) string {
	scope, _ := fs.ReadFile(proc, "sys/kernel/yama/ptrace_scope")
	switch strings.TrimSpace(string(scope)) {
	case "2":
		return ", since Yama's kernel.yama.ptrace_scope is 2, which lets only a host with CAP_SYS_PTRACE inspect its shells (1 would do)"
	case "3":
		return ", since Yama's kernel.yama.ptrace_scope is 3, which lets no process inspect another (1 would do, after a reboot)"
	}
	if _, err := fs.Stat(proc, "self/syscall"); errors.Is(err, fs.ErrNotExist) {
		return ", since this kernel has no /proc/PID/syscall, as gVisor and macOS have none"
	}
	return ""
}
