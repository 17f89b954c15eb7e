//go:build !linux

package copies

// A Set does nothing on this system, which has no sandbox.
type Set struct{}

// Add does nothing.
func (*Set) Add(_, _ string) error { return nil }

// Settle does nothing.
func (*Set) Settle() error { return nil }

// Close does nothing.
func (*Set) Close() error { return nil }
