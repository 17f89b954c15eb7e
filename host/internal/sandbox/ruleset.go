package sandbox

import (
	"sync/atomic"

	"github.com/shellhost/shellhost/tracker"
)

// A ruleset is a Confinement with a count of its users: the sandbox until its rules change,
// and each start that is under way. The last of them closes its descriptor.
type ruleset struct {
	*tracker.Confinement
	users atomic.Int32
}

func share(c *tracker.Confinement) *ruleset { return (&ruleset{Confinement: c}).acquire() }

func (r *ruleset) acquire() *ruleset {
	r.users.Add(1)
	return r
}

// release does nothing for nil.
func (r *ruleset) release() {
	if r != nil && r.users.Add(-1) == 0 {
		_ = r.Close() // It only closes a descriptor.
	}
}
