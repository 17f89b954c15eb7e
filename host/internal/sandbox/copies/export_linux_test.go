package copies

import "testing"

// LimitWatches lowers the cap on watches for a test, which must not be parallel.
func LimitWatches(t testing.TB, limit int) {
	before := maxWatches
	maxWatches = func() int { return limit }
	t.Cleanup(func() { maxWatches = before })
}
