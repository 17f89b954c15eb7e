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
	sysMountSetattr = 442

	emptyPath      = 0x1000
	recursive      = 0x8000
	cloneTree      = 1
	bothPathsEmpty = 0x4 | 0x40
	closeOnExec    = 1 // for fsopen and fsmount

	setFlag   = 0
	setString = 1
	create    = 6

	readOnly  = 1
	noSetUID  = 2
	noDevices = 4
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
	return openRoot()
}

func openRoot() (int, error) {
	const pathOnly = 0x200000
	return syscall.Open("/", pathOnly|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
}

func seal(at int) (int, error) {
	root, err := openRoot()
	if err != nil {
		return none, err
	}
	defer syscall.Close(root)
	tree, err := clone(root)
	if err != nil {
		return none, err
	}
	return attach(tree, at, restrict(root, readOnly))
}

func bind(at, from int, attributes uint64) (int, error) {
	tree, err := clone(from)
	if err != nil {
		return none, err
	}
	return attach(tree, at, restrict(tree, attributes))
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

func clone(from int) (int, error) {
	return result(syscall.Syscall(sysOpenTree, uintptr(from), uintptr(unsafe.Pointer(empty)), cloneTree|recursive|emptyPath|syscall.O_CLOEXEC))
}

// restrict adds attributes to every mount of a tree.
func restrict(tree int, attributes uint64) error {
	change := [4]uint64{attributes} // struct mount_attr
	_, err := result(syscall.Syscall6(sysMountSetattr, uintptr(tree), uintptr(unsafe.Pointer(empty)), recursive|emptyPath, uintptr(unsafe.Pointer(&change)), unsafe.Sizeof(change), 0))
	return err
}

// attach mounts a tree and returns it, unless preparing it gave an error. On any error it closes the tree.
func attach(tree, at int, err error) (int, error) {
	if err == nil {
		_, err = result(syscall.Syscall6(sysMoveMount, uintptr(tree), uintptr(unsafe.Pointer(empty)), uintptr(at), uintptr(unsafe.Pointer(empty)), bothPathsEmpty, 0))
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
