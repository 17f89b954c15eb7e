package confine

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// Support returns an error if this kernel cannot restrict files and sockets, and
// otherwise names the newer parts that it lacks.
func Support() (lacking []string, err error) {
	version, err := landlockVersion()
	if err != nil {
		return nil, err
	}
	return lackingIn(version), nil
}

var landlockVersion = sync.OnceValues(func() (int, error) {
	if err := filterSupport(); err != nil {
		return 0, err
	}
	version, err := abiVersion()
	if err != nil {
		return 0, fmt.Errorf("this kernel cannot restrict files: Landlock needs Linux 5.13, landlock in its lsm= list, and a container that permits it (%w)", err)
	}
	return version, nil
})

var filterSupport = sync.OnceValue(func() error {
	if _, known := auditArch[runtime.GOARCH]; !known {
		return fmt.Errorf("confinement needs amd64 or arm64, and this is %s", runtime.GOARCH)
	}
	// A kernel that has filters gets as far as reading this null one.
	if err := unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, 0, 0, 0); !errors.Is(err, unix.EFAULT) {
		return fmt.Errorf("this kernel cannot restrict sockets: it offers no seccomp filters (%w)", err)
	}
	return nil
})

// Rules is a Spec in the kernel's terms. It is safe for concurrent use.
type Rules struct {
	spec    Spec
	view    *View // nil for the machine's own
	version int
	filter  []byte

	mu      sync.Mutex // guards what follows
	ruleset *ruleset   // nil if the processes need no Landlock domain of their own
	closed  bool
}

// New builds the rules for spec.
func New(spec Spec) (*Rules, error) { return newRules(spec, nil) }

// Rules builds the rules for spec, with its paths as they are in the view.
func (v *View) Rules(spec Spec) (*Rules, error) { return newRules(spec, v) }

// SharedRules returns the rules of processes that only the view restricts, and that so can signal and trace each other.
func (v *View) SharedRules(network bool) *Rules {
	if network {
		return new(Rules)
	}
	may := v.sockets()
	may.inet = false
	return &Rules{filter: newFilter(may, true)}
}

func newRules(spec Spec, view *View) (*Rules, error) {
	version, err := landlockVersion()
	if err != nil {
		return nil, err
	}
	if spec, err = spec.cleaned(); err != nil {
		return nil, err
	}
	set, err := newRuleset(spec, version, view)
	if err != nil {
		return nil, err
	}
	r := &Rules{spec: spec, view: view, version: version, ruleset: set}
	r.filter = newFilter(r.sockets(), view != nil)
	return r, nil
}

func (r *Rules) sockets() sockets {
	return sockets{inet: r.spec.Network, unix: r.version >= socketsVersion, listing: r.view != nil && r.view.Network}
}

// FiltersUnixSockets reports whether the kernel can tell one Unix socket from another. If not, confined processes get none.
func FiltersUnixSockets() bool {
	version, _ := landlockVersion()
	return version >= socketsVersion
}

// Prepare returns the Landlock ruleset and the seccomp program for one start. Either may be nil.
// Call release once the ruleset has been sent.
func (r *Rules) Prepare() (ruleset *os.File, filter []byte, release func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, nil, nil, errors.New("the confinement is closed")
	} else if r.ruleset == nil {
		return nil, r.filter, func() {}, nil
	}
	if r.ruleset.stale() {
		fresh, err := newRuleset(r.spec, r.version, r.view)
		if err != nil {
			return nil, nil, nil, err
		}
		r.ruleset.close()
		r.ruleset = fresh
	}
	// A copy, so that another start may replace the ruleset meanwhile.
	fd, err := unix.FcntlInt(uintptr(r.ruleset.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, nil, os.NewSyscallError("dup of the Landlock ruleset", err)
	}
	file := os.NewFile(uintptr(fd), "landlock")
	return file, r.filter, func() { file.Close() }, nil
}

// Close frees the ruleset. Processes that it confines stay confined.
func (r *Rules) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	if r.ruleset != nil {
		r.ruleset.close()
		r.ruleset = nil
	}
	return nil
}
