//go:build !linux

package egress

import (
	"errors"
	"fmt"
	"time"
)

// A Gateway exists only on Linux.
type Gateway struct{}

// Open fails, since only Linux has network namespaces.
func Open(Config) (*Gateway, error) {
	return nil, fmt.Errorf("a private network needs Linux: %w", errors.ErrUnsupported)
}

// Close does nothing.
func (*Gateway) Close() error { return nil }

// Settle does nothing.
func (*Gateway) Settle(time.Duration) {}

// Publish fails.
func (*Gateway) Publish(int, func() bool) error { return errors.ErrUnsupported }

// SetPolicy does nothing.
func (*Gateway) SetPolicy(Policy) error { return nil }

// ReviewPublished does nothing.
func (*Gateway) ReviewPublished() {}
