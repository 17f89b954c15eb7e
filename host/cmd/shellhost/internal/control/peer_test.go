package control

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// changing reads processes from one table for some reads, and then from another.
func changing(reads int, before, after map[int]process) func(int) (process, error) {
	return func(pid int) (process, error) {
		table := before
		reads--
		if reads < 0 {
			table = after
		}
		if p, ok := table[pid]; ok {
			return p, nil
		}
		return process{}, fs.ErrNotExist
	}
}

func TestAPidThatIsUsedAgainHidesNoSupervisor(t *testing.T) {
	first, supervisor := process{pid: 1}, process{pid: 2, parent: 1, supervisor: true}
	before := map[int]process{1: first, 2: supervisor, 3: {pid: 3, parent: 2}, 4: {pid: 4, parent: 3}}
	for what, after := range map[string]map[int]process{
		"the parent exits":             {1: first, 2: supervisor, 4: {pid: 4, parent: 2}},
		"a stranger gets the parent's": {1: first, 2: supervisor, 3: {pid: 3, parent: 1, started: "later"}, 4: {pid: 4, parent: 2}},
		"a stranger gets the peer's":   {1: first, 2: supervisor, 4: {pid: 4, parent: 1, started: "later"}},
	} {
		for reads := 1; reads < 10; reads++ {
			if line, err := steadyDescent(4, changing(reads, before, after)); err == nil && !line[len(line)-1].supervisor {
				t.Errorf("%s after %d reads: got %+v", what, reads, line)
			}
		}
	}
}

func TestAHiddenAncestorIsAnError(t *testing.T) {
	_, err := steadyDescent(4, changing(0, nil, map[int]process{4: {pid: 4, parent: 3}}))
	check.Equal(t, "whether the error is the read's", errors.Is(err, fs.ErrNotExist), true)
}
