package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/proc/holder"
)

// An overlay is a mount of the kind Copy.
type overlay struct {
	view *View
	Mount
	layers  [2]identity // the lower and the upper folder
	root    int
	context int  // from fspick
	stale   bool // it is no longer to be shared
}

// overlays has those of all this process's views. Two on one upper folder would
// corrupt each other, so a view that wants a copy that another has gets the same file system.
var overlays struct {
	sync.Mutex // is taken after View.mu
	all        []overlay
	renewals   int
}

// layersOf opens the lower and the upper folder of a copy.
func (v *View) layersOf(m Mount, files *opened) (lower, upper int, err error) {
	if lower, err = files.add(v.machine.find(m.Path)); err != nil {
		return -1, -1, err
	}
	upper, err = files.add(v.machine.findOrMake(filepath.Join(m.Source, "upper"), true))
	return lower, upper, err
}

// mountOverlay returns the new mount, which the caller must close.
func (v *View) mountOverlay(m Mount, at, lower, upper int) (_ int, err error) {
	overlays.Lock()
	defer overlays.Unlock()
	o := overlay{view: v, Mount: m, layers: [2]identity{identityOf(lower), identityOf(upper)}}
	if o.root, err = o.borrow(at); err != nil {
		if o.root, err = o.create(at, lower, upper); err != nil {
			return -1, err
		}
	}
	if o.context, err = v.holder(holder.Request{Op: holder.Pick}, o.root); err != nil {
		_, _ = v.holder(holder.Request{Op: holder.Unmount}, o.root)
		unix.Close(o.root)
		return -1, err
	}
	dropOverlays(func(old overlay) bool { return old.view == v && old.Path == m.Path })
	overlays.all = append(overlays.all, o)
	return unix.FcntlInt(uintptr(o.root), unix.F_DUPFD_CLOEXEC, 0)
}

// borrow mounts the file system that has the same layers, if there is one. The caller holds overlays.
func (o overlay) borrow(at int) (int, error) {
	for _, other := range overlays.all {
		if other.layers != o.layers || other.stale {
			continue
		}
		if tree, err := other.view.holder(holder.Request{Op: holder.Clone}, other.root); err == nil {
			if _, err = o.view.holder(holder.Request{Op: holder.Attach}, at, tree); err == nil {
				return tree, nil
			}
			unix.Close(tree)
		}
	}
	return -1, os.ErrNotExist
}

func (o overlay) create(at, lower, upper int) (int, error) {
	path := filepath.Join(o.Source, "work")
	if slices.ContainsFunc(overlays.all, func(other overlay) bool { return other.Source == o.Source }) {
		overlays.renewals++ // To mount empties the work folder, which the earlier overlay still needs.
		path += fmt.Sprint("-", overlays.renewals)
	}
	unmark(path)
	defer unmark(path)
	work, err := o.view.machine.findOrMake(path, true)
	if err != nil {
		return -1, err
	}
	defer unix.Close(work)
	return o.view.holder(holder.Request{Op: holder.Overlay}, at, lower, upper, work)
}

// unmark removes what a volatile overlay puts in its work folder so that it is never mounted again, for fear
// of a crash. What a crash does to its files is what it does to those of any tool that does not sync.
func unmark(work string) {
	for _, dir := range []string{"work", "work/incompat", "work/incompat/volatile"} {
		_ = os.Chmod(filepath.Join(work, dir), 0o700)
	}
	_ = os.RemoveAll(filepath.Join(work, "work/incompat")) // The next mount fails if it is still there.
}

// dropOverlays forgets some. The caller holds overlays.
func dropOverlays(which func(overlay) bool) {
	overlays.all = slices.DeleteFunc(overlays.all, func(o overlay) bool {
		if !which(o) {
			return false
		}
		unix.Close(o.root)
		unix.Close(o.context)
		return true
	})
}

// Renew has the next Mount of the copy at a path make a new overlay. Processes keep what they have open in the old one.
func (v *View) Renew(path string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	source := v.placed[place{path: path}].Source
	delete(v.placed, place{path: path})
	overlays.Lock()
	defer overlays.Unlock()
	for i, o := range overlays.all {
		overlays.all[i].stale = o.stale || o.Source == source
	}
}

// Refresh has the copies notice what has changed in their layers. An overlay never looks again
// at a name that it has cached, but drops its cache when it is reconfigured.
func (v *View) Refresh() error {
	v.mu.Lock() // It keeps the descriptors open.
	defer v.mu.Unlock()
	overlays.Lock()
	own := slices.DeleteFunc(slices.Clone(overlays.all), func(o overlay) bool { return o.view != v })
	overlays.Unlock()
	var errs []error
	for _, o := range own {
		// The host may do this itself, as the owner of the holder's user namespace.
		if err := unix.FsconfigReconfigure(o.context); err != nil {
			errs = append(errs, fmt.Errorf("cannot refresh the copy of %s: %w", o.Path, err))
		}
	}
	return errors.Join(errs...)
}
