package copies

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
)

// The file of records has this heading, the time of the last Settle, the tree of records, and a checksum.
const (
	savedName    = "twins"
	savedHeading = "shellhost twins 1\n"
)

// What follows a record.
const (
	noFolder = iota
	mergedFolder
	listedFolder
)

// save writes the records. It does not sync them, as the overlay does not its files.
func (s *store) save() error {
	if s.root.folder == nil || len(s.root.folder.entries) == 0 && !s.unsaved {
		return nil
	}
	s.saved = s.settled
	data := binary.AppendVarint([]byte(savedHeading), s.settled)
	data = appendTwins(data, &s.root)
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	path := filepath.Join(s.changes, savedName)
	err := os.WriteFile(path+".new", data, 0o600)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil && !gone(err) {
		return fmt.Errorf("cannot record the state of the sandbox's copy of %s: %w", s.lower, err)
	}
	s.unsaved = false
	return nil
}

func appendNumbers(data []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		data = binary.AppendVarint(data, n)
	}
	return data
}

func appendTwins(data []byte, t *twins) []byte {
	for _, v := range []version{t.Upper, t.Lower} {
		data = appendNumbers(data, int64(v.Inode), v.Born, v.Changed, int64(v.Mode))
	}
	if t.folder == nil {
		return appendNumbers(data, t.Since, noFolder)
	}
	kind := int64(mergedFolder)
	if t.folder.listed {
		kind = listedFolder
	}
	data = appendNumbers(data, t.Since, kind, int64(len(t.folder.entries)))
	for name, entry := range t.folder.entries {
		data = append(append(data, name...), '/')
		data = appendTwins(data, entry)
	}
	return data
}

// load reads the records of an upper folder. If they are missing, damaged or another's, change times alone decide.
func (s *store) load(upper version) {
	s.root = twins{}
	s.settled = 0
	data, err := os.ReadFile(filepath.Join(s.changes, savedName))
	end := len(data) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return
	}
	body, ok := bytes.CutPrefix(data[:end], []byte(savedHeading))
	if !ok {
		return
	}
	r := &reader{data: body}
	settled := r.number()
	root := r.twins(nil, "")
	if !r.damaged && root.Upper.sameFile(upper) {
		s.root = *root
		s.settled = settled
	}
}

type reader struct {
	data    []byte
	damaged bool
}

func (r *reader) number() int64 {
	n, size := binary.Varint(r.data)
	if size <= 0 {
		r.damaged = true
		return 0
	}
	r.data = r.data[size:]
	return n
}

func (r *reader) name() string {
	before, after, _ := bytes.Cut(r.data, []byte("/"))
	r.data = after
	name := string(before)
	if name == "" || name == "." || name == ".." {
		r.damaged = true
	}
	return name
}

func (r *reader) version() version {
	return version{Inode: uint64(r.number()), Born: r.number(), Changed: r.number(), Mode: uint32(r.number())}
}

func (r *reader) twins(parent *folder, name string) *twins {
	t := &twins{record: record{Upper: r.version(), Lower: r.version(), Since: r.number()}}
	kind := r.number()
	if kind == noFolder {
		return t
	}
	f := t.open(parent, name)
	f.listed = kind == listedFolder
	for left := r.number(); left > 0 && !r.damaged; left-- {
		name := r.name()
		f.entries[name] = r.twins(f, name)
	}
	return t
}
