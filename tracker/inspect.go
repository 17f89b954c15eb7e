package tracker

import (
	"slices"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// Usage is what a shell and its descendants use together.
type Usage struct {
	// CPU is the processor time so far, with that of descendants that have ended.
	CPU time.Duration
	// Memory is in bytes, counted as for Limits.Memory.
	Memory int64
}

// usage returns what the shell uses now. It reports false if no process of the
// shell is left, or if they cannot be measured, as on macOS.
func (s *Shell) usage() (Usage, bool) {
	if s.isGone() {
		return Usage{}, false
	}
	cpu, memory, ok := s.driver.Cost()
	return Usage{cpu, memory}, ok
}

// ports returns the TCP ports on which the shell's processes listen, in
// ascending order. On macOS they cannot be seen.
func (s *Shell) ports() []int {
	if s.isGone() {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(s.driver.Ports())))
}

// listening reports whether a process of this shell listens on the TCP port.
func (s *Shell) listening(port int) bool { return !s.isGone() && s.driver.Listening(port) }

// connected reports whether a process of this shell has a TCP connection from the local port.
func (s *Shell) connected(port int) bool {
	p, ok := s.driver.(*proc.Process)
	return ok && p.Connected(port)
}

// inputReader returns the name of the program that is blocked reading stdin. It is empty unless the shell
// is waiting for input and that program can be seen. A program chooses its own name, so do not trust it.
func (s *Shell) inputReader() string {
	if !s.waitingForInput() {
		return ""
	}
	return s.driver.InputReader()
}

// quiet reports whether the shell has had neither input nor output yet.
func (s *Shell) quiet() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.hadInput && s.lengths() == [2]int64{}
}
