package copies

import (
	"errors"

	"golang.org/x/sys/unix"
)

// dawn is the Since of a folder that is hidden though all that is in it is newer.
const dawn = 1

// lowerIsNew reports whether the lower side is known to have changed since the last Settle.
// A change to what is in a folder does not count.
func (v *visit) lowerIsNew(e entry) bool {
	switch {
	case v.arrived:
		return true
	case !e.known():
		return v.listed && e.lower.isFolder()
	case e.lower.isFolder():
		return !e.lower.sameFile(e.last.Lower)
	}
	return e.lower != e.last.Lower
}

// upperIsOld reports whether the upper side is known to be as it was at the last Settle.
func (v *visit) upperIsOld(e entry) bool {
	switch {
	case !e.known():
		return v.listed && !e.upper.exists()
	case e.upper.isNothing():
		return e.last.Upper.isNothing()
	case !e.upper.sameFile(e.last.Upper):
		return false
	}
	// Before Linux 6.5, a write through an overlay raises no event in the upper folder, so the record may be behind.
	return e.upper.isFolder() || e.upper.Changed < v.store.settled || e.upper == e.last.Upper && e.heard.upper == 0
}

func (e entry) known() bool { return e.last != nil && e.last.record != record{} }

// hiddenAt returns when the sandbox hid the lower side of an entry by deleting it, or by putting a folder in its place.
func (v *visit) hiddenAt(e entry) int64 {
	switch {
	case v.since != 0:
		return v.since
	case e.known() && e.last.Since != 0:
		return e.last.Since
	case e.upper.isFolder() && e.upper.Born >= v.store.settled: // So it was not moved here. A command may start in the tick of its Settle.
		return e.upper.Born
	}
	// Both are no earlier than the truth. A new whiteout changes the time of all others, but only its own folder's.
	return min(e.upper.Changed, v.upper.Changed)
}

// settleAlone settles an entry that has no lower side.
func (v *visit) settleAlone(e entry) error {
	deleted := e.known() && e.last.Lower.exists() && v.upperIsOld(e)
	if e.upper.isWhiteout() || deleted && !e.upper.isFolder() {
		return v.remove(e)
	}
	if err := v.sweep(e); err != nil {
		return err
	}
	if deleted && e.last.folder.due() {
		return unix.EBUSY
	}
	if deleted {
		err := v.upper.unlink(e.name, unix.AT_REMOVEDIR)
		if err == nil {
			v.forget(e.name)
		}
		if !errors.Is(err, unix.ENOTEMPTY) {
			return err
		}
	}
	v.remember(e.name, record{Upper: e.upper})
	return nil
}

// sweep settles what is in an upper folder whose twin has gone.
func (v *visit) sweep(e entry) error {
	paired := e.last != nil && e.last.folder != nil
	if !e.upper.isFolder() || !paired && e.known() && e.upper.sameFile(e.last.Upper) {
		return nil
	}
	child, err := v.below(e)
	if err != nil {
		return err
	}
	defer child.leave()
	if !paired && !child.upper.wasCopiedUp() {
		return nil
	}
	return v.descend(e.name, child)
}

// settleOverFile settles an entry whose lower side is anything but a folder.
func (v *visit) settleOverFile(e entry) error {
	kept := record{Upper: e.upper, Lower: e.lower}
	written := max(e.upper.Changed, v.since)
	if e.upper.isNothing() {
		kept.Since = v.hiddenAt(e)
		written = kept.Since
	}
	isNew := v.lowerIsNew(e)
	if e.known() && !isNew && !e.heard.lowerLast() {
		v.keep(e.name, kept)
		return nil
	}
	if e.upper.isFolder() {
		latest, err := v.latest(v.upper, e.name)
		if err != nil {
			return err
		}
		written = max(written, latest)
	}
	switch {
	case isNew && !e.upper.isFolder() && v.upperIsOld(e),
		isNew && written < v.store.settled,
		e.lower.Changed > written,
		e.lower.Changed == written && (e.heard.lowerLast() || v.arrived),
		e.upper.isWhiteout() && e.heard.upper != 0 && e.heard.lowerLast():
		return v.reveal(e)
	}
	if err := v.sweep(e); err != nil {
		return err
	}
	v.keep(e.name, kept)
	return nil
}

// keep remembers a pair, unless it is only a file in a hidden folder. There may be millions of those.
func (v *visit) keep(name string, r record) {
	if r.Upper.exists() {
		v.remember(name, r)
	} else {
		v.forget(name)
	}
}

// settleOverFolder settles an entry whose lower side is a folder.
func (v *visit) settleOverFolder(e entry) error {
	child, err := v.below(e)
	if err != nil {
		return err
	}
	defer child.leave()
	if !child.lower.readable() {
		return nil // Nor can the sandbox read it, and a change of mode brings an event.
	}
	child.arrived = v.lowerIsNew(e)
	if !e.upper.isFolder() || v.since != 0 || child.upper.isOpaque() {
		child.since = v.folderHiddenAt(e)
	}
	if child.since == dawn && !e.upper.isFolder() {
		return v.reveal(e)
	}
	if err := v.descend(e.name, child); err != nil {
		return err
	}
	if child.upper != nil {
		if err := v.followMode(e, child.upper); err != nil {
			return err
		}
		e.upper = child.upper.version
	}
	v.remember(e.name, record{Upper: e.upper, Lower: e.lower, Since: child.since})
	return nil
}

// folderHiddenAt returns the Since of a lower folder that is hidden.
func (v *visit) folderHiddenAt(e entry) int64 {
	since := max(e.upper.Changed, v.since)
	if e.upper.isNothing() || e.upper.isFolder() {
		since = v.hiddenAt(e)
	}
	switch {
	case v.lowerIsNew(e) && (v.upperIsOld(e) || since < v.store.settled),
		e.lower.Born > since,
		e.lower.Changed >= since && e.heard.lowerLast():
		return dawn
	}
	return since
}

// followMode gives an upper folder the mode that the user has given its twin, which it would otherwise hide.
func (v *visit) followMode(e entry, upper *dir) error {
	if !e.known() || !e.last.Lower.isFolder() || e.lower.Mode == e.last.Lower.Mode || upper.Mode != e.last.Upper.Mode {
		return nil
	}
	upper.Mode = e.lower.Mode
	return failed("change the mode of", e.name, upper.chmod(upper.perm()))
}
