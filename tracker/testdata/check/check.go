// Package check has the helpers that the tests of all packages share.
//
// It is under testdata because no internal folder is visible to tracker, host
// and plugins alike, and it must not become part of the module's API.
package check

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Patience is how long a test waits for something that should happen at once,
// so that a failure is a message and not a hang.
const Patience = time.Minute

// Eventually waits until the condition is true, and stops the test if it never does.
func Eventually(t testing.TB, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !met(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %s", what)
		}
	}
}

// Must stops the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test with a diff unless got equals want. Errors are compared with errors.Is.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateErrors()); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}

// Need skips the test if one of the programs is not installed. In CI it fails
// the test instead, so that a missing tool cannot pass for a success.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lack(t, err)
		}
	}
}

// Lack skips the test for the given reason, or fails it in CI.
func Lack(t testing.TB, reason error) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
