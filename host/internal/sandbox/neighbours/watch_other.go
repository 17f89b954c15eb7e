//go:build !linux

package neighbours

// A Watch finds nothing on this system, which has no sandbox.
type Watch struct{}

// New returns a Watch.
func New(func(pid int) bool) *Watch { return &Watch{} }

// PidFiles returns nothing.
func (*Watch) PidFiles([]string) []string { return nil }

// Sockets returns nothing.
func (*Watch) Sockets(func(path string) bool) []string { return nil }

// Close does nothing.
func (*Watch) Close() {}
