package copies

import "golang.org/x/sys/unix"

// reveal lets the lower side of an entry be seen. In a hidden folder, split finishes that.
func (v *visit) reveal(e entry) error {
	if err := v.remove(e); err != nil {
		return err
	}
	v.spare(e.name)
	return nil
}

// spare keeps split from hiding a name.
func (v *visit) spare(name string) {
	if v.since == 0 {
		return
	}
	if v.revealed == nil {
		v.revealed = map[string]bool{}
	}
	v.revealed[name] = true
}

// remove removes the upper side of an entry.
func (v *visit) remove(e entry) error {
	// An overlay keeps to a file that is open. Were it removed, all that is later written to its path would be lost.
	if e.upper.isPlain() && v.upper.inUse(e.name) {
		return unix.EBUSY
	}
	if e.upper.exists() {
		err := v.walk(v.upper, e.name, func(in *dir, name string, found version) error {
			if found.isFolder() {
				return in.unlink(name, unix.AT_REMOVEDIR)
			}
			return in.unlink(name, 0)
		})
		if err != nil {
			return err
		}
	}
	v.forget(e.name)
	return nil
}

// latest returns the time of the last change in an upper tree.
func (p *pass) latest(in *dir, name string) (changed int64, err error) {
	err = p.walk(in, name, func(_ *dir, _ string, found version) error {
		if !found.isWhiteout() {
			changed = max(changed, found.Changed)
		}
		return nil
	})
	return changed, err
}

// walk calls do for all of an upper tree, a folder after its contents.
func (p *pass) walk(in *dir, name string, do func(in *dir, name string, found version) error) error {
	found, err := p.statUpper(in, name)
	if err != nil || !found.exists() {
		return err
	}
	if found.isFolder() {
		d, err := in.open(name)
		if err != nil {
			return err
		}
		defer d.close()
		d.enter()
		names, err := d.names()
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := p.walk(d, name, do); err != nil {
				return err
			}
		}
	}
	return do(in, name, found)
}

// split stops hiding the lower folder as a whole, and hides by name what has not been revealed in it.
// The folders above follow as the pass returns through them.
func (v *visit) split() error {
	// The next Settle watches what is made here, or tries again.
	v.markWhole()
	if err := v.makeUpper(); err != nil {
		return err
	}
	names, err := v.lower.names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if v.revealed[name] {
			continue
		}
		if err := v.hide(name); err != nil && !passing(err) {
			return err
		}
	}
	if err := v.upper.setOpaque(false); err != nil {
		return err
	}
	v.since = 0
	v.listed = false
	v.above.spare(v.name)
	return nil
}

// makeUpper makes the upper folder if it is missing, in place of the whiteout or file that hid the lower.
func (v *visit) makeUpper() (err error) {
	if v.upper != nil {
		return nil
	}
	if err := v.above.makeUpper(); err != nil {
		return err
	}
	parent := v.above.upper
	if err := parent.unlink(v.name, 0); err != nil && !gone(err) {
		return err
	}
	if err := parent.mkdir(v.name); err != nil {
		return err
	}
	v.upper, err = parent.open(v.name)
	if err != nil {
		return err
	}
	// The lower folder may be another user's, with a mode that would shut its owner out.
	v.upper.Mode = v.lower.Mode | 0o500
	if err := v.upper.setOpaque(true); err != nil {
		return err
	}
	return failed("change the mode of", v.name, v.upper.chmod(v.upper.perm()))
}

// hide hides one entry of the lower folder without the help of the folders above.
func (v *visit) hide(name string) error {
	e, err := v.look(name, heard{})
	switch {
	case err != nil:
		return err
	case e.upper.isFolder() && e.lower.isFolder():
		child, err := v.below(e)
		if err != nil {
			return err
		}
		defer child.leave()
		return child.upper.setOpaque(true)
	case e.upper.exists() || !e.lower.exists():
		return nil
	case !e.lower.isFolder() && e.lower.Changed > v.since: // It was written during this pass.
		return nil
	}
	if err := v.upper.whiteout(name); err != nil {
		return err
	}
	v.remember(name, record{Upper: version{Mode: whiteoutMode}, Lower: e.lower, Since: v.since})
	return nil
}
