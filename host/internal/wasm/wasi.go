package wasm

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/tetratelabs/wazero"
)

// Between two checks of the deadline, a guest gets at most this many random bytes or this much sleep.
const (
	randomChunk = 64 << 10
	sleepChunk  = 10 * time.Millisecond
)

// exitError is a guest's call of proc_exit.
type exitError uint32

func (e exitError) Error() string { return fmt.Sprintf("exited with code %d", uint32(e)) }

// wasi gives a guest the real clock and randomness, which wazero fakes by default,
// and no arguments, environment, files or sockets.
func (in *instance) wasi() wazero.ModuleConfig {
	system := system{in}
	return fixedOutput{wazero.NewModuleConfig().WithSysWalltime().WithSysNanotime().
		WithNanosleep(system.sleep).WithRandSource(system).WithStdout(system).WithStderr(system)}
}

// system implements the parts of WASI that can take long, and so must watch the deadline.
type system struct{ *instance }

func (s system) sleep(nanoseconds int64) {
	for began := time.Now(); ; {
		s.check()
		left := time.Duration(nanoseconds) - time.Since(began)
		if left <= 0 {
			return
		}
		time.Sleep(min(left, sleepChunk))
	}
}

// Read is the source of randomness.
func (s system) Read(p []byte) (int, error) {
	s.check()
	return rand.Read(p[:min(len(p), randomChunk)])
}

// Write is stdout and stderr.
func (s system) Write(p []byte) (int, error) {
	s.check()
	s.console.print(p)
	return len(p), nil
}
