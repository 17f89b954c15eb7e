package holder

import (
	"syscall"
	"unsafe"
)

// Constants that package syscall lacks. Package unix has them, but imports too much.
const (
	sysOpenTree     = 428
	sysMoveMount    = 429
	sysFsopen       = 430
	sysFsconfig     = 431
	sysFsmount      = 432
	sysFspick       = 433
	sysMountSetattr = 442

	emptyPath      = 0x1000
	recursive      = 0x8000
	cloneTree      = 1
	bothPathsEmpty = 0x4 | 0x40
	closeOnExec    = 1 // for fsopen, fsmount and fspick
	pickEmptyPath  = 8

	setFlag   = 0
	setString = 1
	create    = 6

	readOnly   = 1
	noSetUID   = 2
	noDevices  = 4
	noPrograms = 8
)

var empty = new(byte)

// An option is a setting of a file system. One without a value is a flag.
type option struct{ key, value string }

func pathOf(fd int) string { return "/proc/self/fd/" + decimal(uint32(fd)) }

// enter leaves the mounts slaves of the machine's, so that the holder keeps no disk from being unmounted.
func enter() (root int, err error) {
	if errno := prctl(syscall.PR_SET_DUMPABLE, 0); errno != 0 {
		return none, errno
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SLAVE, ""); err != nil {
		return none, err
	}
	const pathOnly = 0x200000
	return syscall.Open("/", pathOnly|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
}

func bind(at, from int, attributes uint64, topOnly bool) (int, error) {
	tree, err := clone(from, recursive)
	if err != nil {
		return none, err
	}
	change := struct{ set, clear, propagation, users uint64 }{set: attributes} // struct mount_attr
	flags := uintptr(emptyPath)
	if !topOnly {
		flags |= recursive
	}
	if attributes&readOnly != 0 { // What the machine mounts below it later would arrive writable.
		change.propagation = syscall.MS_PRIVATE
	}
	_, err = result(syscall.Syscall6(sysMountSetattr, uintptr(tree), uintptr(unsafe.Pointer(empty)), flags, uintptr(unsafe.Pointer(&change)), unsafe.Sizeof(change), 0))
	return attach(tree, at, err)
}

func mountNew(at int, kind string, attributes uintptr, options ...option) (int, error) {
	context, err := result(syscall.Syscall(sysFsopen, uintptr(unsafe.Pointer(text(kind))), closeOnExec, 0))
	if err != nil {
		return none, err
	}
	defer syscall.Close(context)
	for _, o := range options {
		if err := configure(context, o); err != nil {
			return none, err
		}
	}
	if _, err := result(syscall.Syscall6(sysFsconfig, uintptr(context), create, 0, 0, 0, 0)); err != nil {
		return none, err
	}
	tree, err := result(syscall.Syscall(sysFsmount, uintptr(context), closeOnExec, attributes))
	if err != nil {
		return none, err
	}
	return attach(tree, at, nil)
}

func configure(context int, o option) error {
	command := uintptr(setString)
	value := text(o.value)
	if o.value == "" {
		command = setFlag
		value = nil
	}
	_, err := result(syscall.Syscall6(sysFsconfig, uintptr(context), command, uintptr(unsafe.Pointer(text(o.key))), uintptr(unsafe.Pointer(value)), 0, 0))
	return err
}

func clone(from int, flags uintptr) (int, error) {
	return result(syscall.Syscall(sysOpenTree, uintptr(from), uintptr(unsafe.Pointer(empty)), flags|cloneTree|emptyPath|syscall.O_CLOEXEC))
}

func pick(mount int) (int, error) {
	return result(syscall.Syscall(sysFspick, uintptr(mount), uintptr(unsafe.Pointer(empty)), closeOnExec|pickEmptyPath))
}

func move(tree, at int) error {
	_, err := result(syscall.Syscall6(sysMoveMount, uintptr(tree), uintptr(unsafe.Pointer(empty)), uintptr(at), uintptr(unsafe.Pointer(empty)), bothPathsEmpty, 0))
	return err
}

// attach mounts a tree and returns it, unless preparing it gave an error. On any error it closes the tree.
func attach(tree, at int, err error) (int, error) {
	if err == nil {
		err = move(tree, at)
	}
	if err != nil {
		_ = syscall.Close(tree)
		return none, err
	}
	return tree, nil
}

func text(s string) *byte { return &append([]byte(s), 0)[0] }

func result(value, _ uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return none, errno
	}
	return int(value), nil
}
