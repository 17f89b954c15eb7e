//go:build !linux

package repo

import "errors"

// There is no sandbox on this system, and so nothing to watch.
type watcher struct{}

func newWatcher(func()) (*watcher, error) { return nil, errors.ErrUnsupported }
func (*watcher) add(string) error         { return errors.ErrUnsupported }
func (*watcher) close()                   {}
