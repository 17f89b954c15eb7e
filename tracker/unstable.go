package tracker

import "github.com/shellhost/shellhost/tracker/internal/backlog"

// Unstable has the operations that only shellhost's own host needs. Go cannot share them
// with that package alone. They change from one release to the next, so do not use them.
var Unstable unstable

// The methods of unstable stand beside the code that they belong with.
type unstable struct{}

// NewBacklog returns the queue that stands behind a channel from Subscribe.
func (unstable) NewBacklog() *backlog.Backlog { return backlog.New() }
