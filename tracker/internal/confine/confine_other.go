//go:build !linux

package confine

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

var errUnsupported = errors.New("confinement needs Linux, and this is " + runtime.GOOS)

// Support reports that nothing can be confined here.
func Support() (lacking []string, err error) { return nil, errUnsupported }

// Rules cannot be made here.
type Rules struct{}

// New fails.
func New(Spec) (*Rules, error) { return nil, errUnsupported }

// Prepare fails.
func (*Rules) Prepare() (ruleset *os.File, filter []byte, release func(), err error) {
	return nil, nil, nil, errUnsupported
}

// Close does nothing.
func (*Rules) Close() error { return nil }

// FiltersUnixSockets is false.
func FiltersUnixSockets() bool { return false }

// View cannot be made here.
type View struct{ Namespaces }

// Open fails.
func (*View) Open(string, int) (int, error) { return -1, errUnsupported }

// Mount fails.
func (*View) Mount(Mount) error { return errUnsupported }

// Unmount fails.
func (*View) Unmount(string) error { return errUnsupported }

// Refresh fails.
func (*View) Refresh() error { return errUnsupported }

// Renew does nothing.
func (*View) Renew(string) {}

// Stat fails.
func (*View) Stat(string) (unix.Stat_t, error) { return unix.Stat_t{}, errUnsupported }

// OnChange does nothing.
func (*View) OnChange(func()) {}

// Rules fails.
func (*View) Rules(Spec) (*Rules, error) { return nil, errUnsupported }

// SharedRules returns rules that no start accepts.
func (*View) SharedRules(bool) *Rules { return new(Rules) }

// HasUnixSockets is false.
func (*View) HasUnixSockets() bool { return false }
