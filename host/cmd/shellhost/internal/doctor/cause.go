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

// appArmorMend returns the commands that let a binary use user namespaces, or "" if AppArmor does not restrict them.
func appArmorMend(proc fs.FS, binary string) string {
	if on, _ := fs.ReadFile(proc, "sys/kernel/apparmor_restrict_unprivileged_userns"); strings.TrimSpace(string(on)) != "1" {
		return ""
	}
	return `sudo tee /etc/apparmor.d/shellhost <<'END'
abi <abi/4.0>,
include <tunables/global>
profile shellhost "` + binary + `" flags=(unconfined) {
  userns,
}
END
sudo apparmor_parser -r /etc/apparmor.d/shellhost
`
}
