package copies

import "golang.org/x/sys/unix"

// A record is what was last seen at one path.
type record struct {
	Upper, Lower version
	// Since is when the upper side began to hide the lower: by a whiteout, by an opaque folder here or above, or by a file over a folder.
	// It is zero if it does not.
	Since int64
}

// twins is a record and, if the lower side is a folder, what is known below it.
type twins struct {
	record
	folder *folder
}

// A folder is a lower folder that has an upper twin or is hidden. No other needs watching.
type folder struct {
	parent *folder
	name   string

	entries map[string]*twins // for all that is in the upper folder and, if the lower is hidden, for its folders
	listed  bool              // whether the lower is hidden, and entries has each of its folders

	upper, lower side
	whole        bool             // whether to look at every entry
	pending      map[string]heard // otherwise, at which
}

// A side is the watch on the upper or the lower folder of a pair.
type side struct {
	watch *watch
	of    version
}

// heard has the number of the last event that changed each side of an entry, or zero.
type heard struct{ upper, lower uint64 }

func (h heard) lowerLast() bool { return h.lower > h.upper }

// open returns the folder below t, which it makes if need be.
func (t *twins) open(parent *folder, name string) *folder {
	if t.folder == nil {
		t.folder = &folder{parent: parent, name: name, entries: map[string]*twins{}, whole: true}
	}
	return t.folder
}

// drop forgets what is below t.
func (t *twins) drop() {
	if t == nil || t.folder == nil {
		return
	}
	t.folder.upper.watch.stop()
	t.folder.lower.watch.stop()
	for _, entry := range t.folder.entries {
		entry.drop()
	}
	t.folder = nil
}

// rescan has the next Settle look at all that is below t.
func (t *twins) rescan() {
	if t.folder == nil {
		return
	}
	t.folder.whole = true
	// The event that ended a watch may be among those lost.
	t.folder.upper.of = version{}
	t.folder.lower.of = version{}
	for _, entry := range t.folder.entries {
		entry.rescan()
	}
}

func (f *folder) due() bool {
	return f != nil && (f.whole || len(f.pending) > 0)
}

// mark has the next Settle look at an entry.
func (f *folder) mark(name string, h heard) {
	if f == nil {
		return
	}
	if f.pending == nil {
		f.pending = map[string]heard{}
		f.parent.mark(f.name, heard{})
	}
	before := f.pending[name]
	f.pending[name] = heard{max(before.upper, h.upper), max(before.lower, h.lower)}
}

func (f *folder) markWhole() {
	f.whole = true
	f.parent.mark(f.name, heard{})
}

// follow points the watch of one side at d, which may be nil. It reports whether events have told of every change there.
func (f *folder) follow(w *watcher, s *side, d *dir) (told bool) {
	if s.of.sameFile(d.self()) && (d == nil) == (s.watch == nil) {
		return true
	}
	before := s.watch
	defer before.stop()
	*s = side{}
	if d == nil {
		return false
	}
	watch, err := w.add(d.path(), allEvents, func(name string, mask uint32) { f.hear(s, name, mask, w.events) })
	if err != nil {
		f.markWhole() // So it is scanned each time.
		return false
	}
	*s = side{watch, d.version}
	return false
}

func (f *folder) hear(s *side, name string, mask uint32, number uint64) {
	switch {
	case name == "":
		s.of = version{}
		f.markWhole()
	case mask&unix.IN_ISDIR != 0 && mask&entryEvents == 0:
		// An upper folder's mode decides nothing, and is changed by Settle itself.
		if s == &f.lower {
			f.mark(name, heard{})
		}
	case mask&unix.IN_CLOSE_WRITE != 0: // It may have been written through a mapping, or not at all.
		f.mark(name, heard{})
	case s == &f.lower:
		f.mark(name, heard{lower: number})
	default:
		f.mark(name, heard{upper: number})
	}
}
