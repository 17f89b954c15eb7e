//go:build !linux

package process

import "errors"

// HideFromChildren does nothing: only Linux has the switch.
func HideFromChildren() error { return nil }

// RunAsInit fails.
func RunAsInit() (int, error) { return 0, errors.New("running as PID 1 is supported on Linux only") }
