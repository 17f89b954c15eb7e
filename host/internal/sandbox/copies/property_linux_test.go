package copies_test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/sandbox/copies"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

var seeds = flag.Uint64("seeds", 8, "how many histories to try for each limit on watches")

func TestTheViewHasTheNewestOfEachFile(t *testing.T) {
	for i, watches := range []int{1000, 10, 0} {
		t.Run(fmt.Sprint(watches, " watches"), func(t *testing.T) {
			copies.LimitWatches(t, watches)
			for seed := range *seeds {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					t.Parallel()
					h := &history{rig: newRig(t), random: rand.New(rand.NewPCG(seed, uint64(i))), want: tree{}}
					for step := 0; step < 40 && !t.Failed(); step++ {
						h.step()
					}
					if t.Failed() {
						t.Log("\n" + strings.Join(h.log, "\n"))
					}
				})
			}
		})
	}
}

// A history is a random series of changes on both sides, with a model of the view.
type history struct {
	*rig
	random  *rand.Rand
	want    tree
	written []string // the trees that the user has written or moved into place since the last settle
	log     []string
}

func (h *history) step() {
	before := read(h.t, h.lower)
	h.written = nil
	inside := h.random.IntN(2) == 0
	if inside {
		h.log = append(h.log, "inside:")
		untouched := stamps(h.t, h.lower)
		h.change(h.view)
		check.Equal(h.t, "the user's files", stamps(h.t, h.lower), untouched)
		h.want = read(h.t, h.view)
		tick(h.t)
	} else {
		if h.random.IntN(3) == 0 {
			h.log = append(h.log, "close")
			h.close()
		}
		h.log = append(h.log, "outside:")
		if h.random.IntN(20) == 0 {
			h.log = append(h.log, "  remove the store")
			check.Must(h.t, os.RemoveAll(h.lower))
		}
		h.change(h.lower)
		h.apply(before, read(h.t, h.lower))
	}
	untouched := stamps(h.t, h.lower)
	for range 1 + h.random.IntN(2) {
		h.settle()
		check.Equal(h.t, "the view", read(h.t, h.view), h.want)
	}
	check.Equal(h.t, "the user's files", stamps(h.t, h.lower), untouched)
	if !inside {
		tick(h.t)
	}
}

// apply makes in the model the changes that the user made.
func (h *history) apply(before, after tree) {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(before))) {
		if _, kept := after[name]; !kept && len(h.want.below(name)) == 0 {
			delete(h.want, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if !slices.ContainsFunc(h.written, func(top string) bool { return name == top || strings.HasPrefix(name, top+"/") }) {
			continue
		}
		if after[name] != "/" {
			for _, replaced := range h.want.below(name) {
				delete(h.want, replaced)
			}
		}
		h.want[name] = after[name]
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			h.want[parent] = "/"
		}
	}
}

func (t tree) below(folder string) (names []string) {
	for name := range t {
		if strings.HasPrefix(name, folder+"/") {
			names = append(names, name)
		}
	}
	return names
}

func (h *history) name() string {
	var steps []string
	for range 1 + h.random.IntN(3) {
		steps = append(steps, string(rune('a'+h.random.IntN(2+len(steps)/2))))
	}
	return path.Join(steps...)
}

// change makes a few changes below root.
func (h *history) change(root string) {
	moved := false // A folder that is moved away and back has not changed, which the model does not know.
	for range h.random.IntN(6) {
		name := h.name()
		at := root + "/" + name
		text := fmt.Sprint(len(h.log))
		var did string
		switch kind := h.random.IntN(12); {
		case kind < 5:
			did = "write"
			h.makeParents(root, name)
			if info, err := os.Lstat(at); err == nil && (!info.Mode().IsRegular() || kind == 0) {
				check.Must(h.t, os.RemoveAll(at))
			}
			check.Must(h.t, os.WriteFile(at, []byte(text), 0o644))
			h.written = append(h.written, name)
		case kind == 5:
			did = "link"
			h.makeParents(root, name)
			check.Must(h.t, os.RemoveAll(at))
			check.Must(h.t, os.Symlink("/nowhere/"+text, at))
			h.written = append(h.written, name)
		case kind == 6:
			did = "mkdir"
			h.makeParents(root, name+"/x")
		case kind == 7:
			did = "make read-only"
			if info, err := os.Lstat(at); err == nil && info.IsDir() {
				check.Must(h.t, os.Chmod(at, 0o555))
			}
		case kind < 10:
			did = "remove"
			_ = os.RemoveAll(at) // The way there may not be a folder.
		case !moved:
			moved = true
			to := h.name()
			did = "move to " + to + " from"
			if _, err := os.Lstat(at); err != nil || strings.HasPrefix(name+"/", to+"/") || strings.HasPrefix(to, name+"/") {
				continue
			}
			h.makeParents(root, to)
			check.Must(h.t, os.RemoveAll(root+"/"+to))
			if os.Rename(at, root+"/"+to) == nil { // An overlay moves no lower folder.
				h.written = append(h.written, to)
			}
		}
		h.log = append(h.log, "  "+did+" "+name)
	}
}

// makeParents makes the folders above name, in place of any files.
func (h *history) makeParents(root, name string) {
	parent := path.Dir(name)
	if parent == "." {
		check.Must(h.t, os.MkdirAll(root, 0o755))
		return
	}
	h.makeParents(root, parent)
	at := root + "/" + parent
	if info, err := os.Lstat(at); err != nil || info.Mode().Type() != fs.ModeDir {
		check.Must(h.t, os.RemoveAll(at))
		check.Must(h.t, os.Mkdir(at, 0o755))
		h.written = append(h.written, parent)
	}
}
