package copies

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// A pass is one Settle of one store.
type pass struct {
	store *store
	// linked has the first change time seen of each upper file with several names, since to remove one name changes it for all.
	linked map[inode]int64
}

type inode struct {
	number uint64
	born   int64
}

// A visit is a pass's stay in one folder.
type visit struct {
	*pass
	*folder
	above        *visit
	upper, lower *dir // either may be nil

	since    int64 // as in a record
	arrived  bool  // whether the lower folder, or one above it, has come here since the last Settle
	revealed map[string]bool
}

// An entry is one name in a folder, as it is now and as it was.
type entry struct {
	name         string
	upper, lower version
	last         *twins // nil if there is no record
	heard        heard
}

// run settles the entries that are due.
func (v *visit) run() error {
	due, err := v.takeDue()
	if err != nil {
		v.markWhole()
		return err
	}
	var first error
	for name, h := range due {
		err := v.settle(name, h)
		if err != nil {
			v.mark(name, h)
		}
		if err != nil && !passing(err) {
			first = cmp.Or(first, err)
		}
	}
	if first != nil {
		return first
	}
	v.listed = v.since != 0
	if v.since == dawn || v.since != 0 && len(v.revealed) > 0 {
		return v.split()
	}
	return nil
}

// passing reports whether an error comes of what another process is doing, and only calls for another look.
func passing(err error) bool {
	var errno unix.Errno
	return gone(err) || errors.As(err, &errno) && slices.Contains([]unix.Errno{unix.EBUSY, unix.EEXIST, unix.ENOTEMPTY, unix.EISDIR}, errno)
}

func (v *visit) takeDue() (map[string]heard, error) {
	due := v.pending
	whole := v.whole || v.arrived || v.since == dawn || v.listed != (v.since != 0)
	v.pending = nil
	v.whole = false

	// Watch before listing, so that no change falls between the two.
	watched := v.upper
	if v.lower == nil {
		watched = nil
	}
	upperTold := v.follow(v.store.watcher, &v.folder.upper, watched)
	lowerTold := v.follow(v.store.watcher, &v.folder.lower, v.lower)
	if !whole && upperTold && lowerTold && v.lower != nil {
		return due, nil
	}

	names, err := v.upper.names()
	if err != nil {
		return nil, err
	}
	if v.since != 0 {
		hidden, err := v.lower.names()
		if err != nil {
			return nil, err
		}
		names = append(names, hidden...)
	}
	all := make(map[string]heard, len(names))
	for _, name := range names {
		all[name] = due[name]
	}
	for name := range v.entries {
		all[name] = due[name]
	}
	return all, nil
}

func (v *visit) look(name string, h heard) (e entry, err error) {
	e = entry{name: name, last: v.entries[name], heard: h}
	e.upper, err = v.statUpper(v.upper, name)
	if err != nil {
		return e, err
	}
	e.lower, _, err = v.lower.stat(name)
	return e, err
}

func (p *pass) statUpper(d *dir, name string) (version, error) {
	found, linked, err := d.stat(name)
	key := inode{found.Inode, found.Born}
	if changed, ok := p.linked[key]; ok {
		found.Changed = changed
	} else if linked {
		if p.linked == nil {
			p.linked = map[inode]int64{}
		}
		p.linked[key] = found.Changed
	}
	return found, err
}

func (v *visit) settle(name string, h heard) error {
	e, err := v.look(name, h)
	switch {
	case err != nil:
		return err
	case !e.upper.exists() && (v.since == 0 || !e.lower.exists()):
		v.forget(name)
		return nil
	case !e.lower.exists():
		return v.settleAlone(e)
	case e.lower.isFolder():
		return v.settleOverFolder(e)
	}
	return v.settleOverFile(e)
}

// below prepares a visit to an entry, opening the sides that are folders. The caller must leave it.
func (v *visit) below(e entry) (child *visit, err error) {
	child = &visit{pass: v.pass, above: v}
	if e.upper.isFolder() {
		child.upper, err = v.upper.open(e.name)
		if err != nil {
			return nil, err
		}
		child.upper.enter()
	}
	if e.lower.isFolder() {
		child.lower, err = v.lower.open(e.name)
		if err != nil {
			child.leave()
			return nil, err
		}
	}
	return child, nil
}

func (v *visit) leave() {
	v.upper.close()
	v.lower.close()
}

// descend runs a visit that below prepared.
func (v *visit) descend(name string, child *visit) error {
	child.folder = v.twins(name).open(v.folder, name)
	if err := child.run(); err != nil {
		return fmt.Errorf("in %s: %w", name, err)
	}
	return nil
}

func (v *visit) twins(name string) *twins {
	t := v.entries[name]
	if t == nil {
		t = &twins{}
		v.entries[name] = t
	}
	return t
}

func (v *visit) remember(name string, r record) {
	t := v.twins(name)
	if !r.Lower.isFolder() {
		t.drop()
	}
	if t.record != r {
		t.record = r
		v.store.unsaved = true
	}
}

func (v *visit) forget(name string) {
	if t := v.entries[name]; t != nil {
		t.drop()
		delete(v.entries, name)
		v.store.unsaved = true
	}
}
