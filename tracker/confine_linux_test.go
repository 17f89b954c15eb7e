package tracker_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestRulesIncludeWhatAnIsolationEnforces(t *testing.T) {
	t.Parallel()
	b := newIsolatedBench(t, tracker.Options{})
	hidden, protected := filepath.Join(b.dir, "hidden"), filepath.Join(b.dir, "protected")
	check.Must(t, errors.Join(os.Mkdir(hidden, 0o700), os.Mkdir(protected, 0o700),
		b.in.Mount(tracker.Mount{Kind: tracker.MountWritable, Path: b.dir, Source: b.dir}),
		b.in.Mount(tracker.Mount{Kind: tracker.MountHidden, Path: hidden}), b.in.Mount(tracker.Mount{Kind: tracker.MountProtected, Path: protected})))
	c, err := b.in.Confine(tracker.ConfineRules{Write: []string{b.dir}, Network: true})
	check.Must(t, err)
	defer c.Close()
	c.Rules().Write[0] = "/" // It is a copy.
	check.Equal(t, "the rules", c.Rules(), tracker.SandboxRules{
		ConfineRules: tracker.ConfineRules{Write: []string{b.dir}, Hide: []string{hidden}},
		Isolated:     true, Protect: []string{protected}, Loopback: true, Publish: []int{},
	})
}
