package copies_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/sandbox/copies"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// play runs lines that begin with "user", "sandbox" or "changes", which say where, or are "settle" or "close".
func (r *rig) play(script string) {
	r.t.Helper()
	for line := range strings.Lines(script) {
		switch verb, command, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
		case "settle":
			r.settle()
		case "close":
			r.close()
		case "":
		default:
			r.run(map[string]string{"user": r.lower, "sandbox": r.view, "changes": r.changes}[verb], command)
		}
	}
	untouched := stamps(r.t, r.lower)
	r.settle()
	check.Equal(r.t, "the user's files", stamps(r.t, r.lower), untouched)
}

// These are the orders that the property test lacks, above all those in which both sides change between two settles.
func TestTheNewerWins(t *testing.T) {
	const start = `
		user mkdir -p d/e; for f in a b d/a d/b d/e/a; do printf old >$f; done
		settle
	`
	const gone = "gone"
	cases := []struct {
		name, script string
		changed      tree
	}{
		{"the user writes last", `
			sandbox printf in >a
			user printf out >a`, tree{"a": "out"}},
		{"the sandbox writes last", `
			sandbox printf in >a
			settle
			user printf out >a
			sandbox printf more >>a`, tree{"a": "inmore"}},
		{"the user's file has an old date", `
			sandbox printf in >a
			user printf out >a; touch -d 2001-01-01 a`, tree{"a": "out"}},
		{"the sandbox deletes last", `
			user printf out >a
			sandbox rm a`, tree{"a": gone}},
		{"a later whiteout does not renew a known one", `
			sandbox rm a
			settle
			user printf out >a
			sandbox rm b`, tree{"a": "out", "b": gone}},
		{"nor one in the same folder", `
			sandbox rm a
			user printf out >a
			sandbox rm b`, tree{"a": "out", "b": gone}},
		{"nor one in a folder that is not watched yet", `
			sandbox rm d/a
			user printf out >d/a
			sandbox rm b`, tree{"d/a": "out", "b": gone}},
		{"nor does the removal of one", `
			sandbox rm a b d/a d/b
			user for f in a b d/a; do printf out >$f; done`, tree{"a": "out", "b": "out", "d/a": "out", "d/b": gone}},
		{"nor that of a hard link", `
			sandbox printf in >a; ln -f a b; ln -f a d/a
			user for f in a b d/a; do printf out >$f; done`, tree{"a": "out", "b": "out", "d/a": "out"}},
		{"a file below a deleted folder comes alone", `
			sandbox rm -r d
			user printf out >d/e/a`, tree{"d/a": gone, "d/b": gone, "d/e/a": "out"}},
		{"and below one that was made again", `
			sandbox rm -r d; mkdir d
			user printf out >d/a
			sandbox printf in >d/c; printf in >c`, tree{"c": "in", "d/a": "out", "d/b": gone, "d/c": "in", "d/e": gone, "d/e/a": gone}},
		{"a folder that is moved into place counts from then", `
			sandbox mkdir new; printf in >new/a
			settle
			user printf out >d/a
			sandbox rm -r d; mv new d`, tree{"d/a": "in", "d/b": gone, "d/e": gone, "d/e/a": gone}},
		{"a deletion spares what is written later", `
			sandbox printf in >a; printf in >b
			settle
			user rm a b
			sandbox printf more >>a`, tree{"a": "inmore", "b": gone}},
		{"and what had no twin", `
			sandbox printf in >d/a; printf in >d/c; printf in >d/e/a
			close
			user rm -r d`, tree{"d/a": gone, "d/b": gone, "d/c": "in", "d/e": gone, "d/e/a": gone}},
		{"a file does not replace a folder with later contents", `
			sandbox printf in >d/a; printf in >d/b
			settle
			user rm -r d; printf out >d
			changes printf more >>upper/d/a`, tree{"d/a": "inmore", "d/b": gone, "d/e": gone, "d/e/a": gone}},
		{"folders that are closed to their owner", `
			sandbox printf in >d/e/a; rm d/a; chmod 0 d/e; chmod 555 d
			user printf out >d/e/a; printf out >d/a`, tree{"d/a": "out", "d/e/a": "out"}},
		{"a store from before there were records", `
			sandbox printf in >a; printf in >b; rm d/a d/b
			close
			changes rm twins
			user printf out >a; printf out >d/a`, tree{"a": "out", "b": "in", "d/a": "out", "d/b": gone}},
		{"records that are cut short", `
			sandbox printf in >a; printf in >b
			close
			changes truncate -s -9 twins
			user printf out >a; rm b`, tree{"a": "out", "b": "in"}},
		{"an upper folder that is replaced", `
			sandbox printf in >a
			settle
			changes mv upper was; mkdir upper; printf in >upper/b
			settle
			user printf out >b
			settle
			changes test ! -e upper/b; test -e was/a
			close`, tree{"b": "out"}},
		{"a store that is reached through a link", `
			user cd ..; mv store one; ln -s one store; cp -r one two; printf out >two/a
			settle
			sandbox printf in >a
			settle
			user cd ..; ln -sfn two store`, tree{"a": "out"}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t) // Not in parallel: a fork keeps other tests' files open until its exec.
			r.play(start)
			want := read(t, r.view)
			for name, text := range c.changed {
				want[name] = text
				if text == gone {
					delete(want, name)
				}
			}
			r.play(c.script)
			check.Equal(t, "the view", read(t, r.view), want)
		})
	}
}

func TestTheUserWinsWithinOneTickOfTheClock(t *testing.T) {
	r := newRig(t)
	for i := range 100 {
		name, text := "/"+strconv.Itoa(i%3), strconv.Itoa(i)
		for _, side := range []string{r.view, r.lower} {
			check.Must(t, os.WriteFile(side+name, []byte(side+text), 0o644))
			r.settle()
			check.Equal(t, "the file", read(t, r.view)[name[1:]], side+text)
		}
	}
}

func TestAFileIsNotRemovedWhileItIsOpen(t *testing.T) {
	r := newRig(t)
	r.play(`
		user mkdir d; for f in a b d/c; do printf old >$f; done
		settle
		sandbox for f in a b d/c; do printf in >$f; done`)
	var open []*os.File
	for _, name := range []string{"/a", "/b", "/d/c"} {
		file, err := os.Open(r.view + name)
		check.Must(t, err)
		open = append(open, file)
	}
	r.play(`
		user printf out >a; printf out >b; rm -r d
		settle
		sandbox printf later >a`)
	for _, file := range open {
		check.Must(t, file.Close())
	}
	r.settle()
	check.Equal(t, "the view", read(t, r.view), tree{"a": "later", "b": "out"})
}

func TestFoldersKeepTheirNewestMode(t *testing.T) {
	r := newRig(t)
	r.play(`
		user mkdir a b c; printf old >a/f; printf old >c/f; chmod 555 c
		settle
		sandbox printf in >a/f; chmod 500 a; printf in >b/f; rm -r c
		settle
		user printf out >a/f; chmod 750 b; printf out >c/f`)
	modes := walk(t, r.view, func(_ string, info os.FileInfo) string { return fmt.Sprintf("%o", info.Mode().Perm()) })
	check.Equal(t, "modes", []string{modes["a"], modes["b"], modes["c"]}, []string{"500", "750", "555"})
}

func TestALinkInTheUpperFolderLeadsNowhere(t *testing.T) {
	r := newRig(t)
	other := t.TempDir()
	r.run(other, "printf mine >f; chmod 500 .")
	untouched := stamps(t, other)
	r.play(fmt.Sprintf(`
		user mkdir a b c; printf old >a/f; printf old >b/f; printf old >c/f
		settle
		sandbox rm -r a b; ln -s %[1]s a; ln -s ../home/store/b b; ln -s %[1]s c/link
		settle
		user printf out >a/f; printf out >b/f; rm -r c; printf out >c`, other))
	check.Equal(t, "the view", read(t, r.view), tree{"a": "/", "a/f": "out", "b": "/", "b/f": "out", "c": "out"})
	check.Equal(t, "what the links lead to", stamps(t, other), untouched)
}

func TestAFolderThatTheUserCannotReadIsNoError(t *testing.T) {
	r := newRig(t)
	r.play(`
		user mkdir d; printf old >d/a
		settle
		sandbox printf in >d/a
		settle
		user printf out >d/a; chmod 0 d
		settle
		user chmod 755 d`)
	check.Equal(t, "the view", read(t, r.view), tree{"d": "/", "d/a": "out"})
}

func TestAChangeIsSeenAfterTheQueueOverflows(t *testing.T) {
	r := newRig(t)
	r.play(`
		user mkdir d; touch x y; printf old >d/a
		settle
		sandbox printf in >d/a`)
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	check.Must(t, err)
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	check.Must(t, err)
	for i := range limit + 1 {
		check.Must(t, os.Chmod(r.lower+[]string{"/x", "/y"}[i%2], 0o644))
	}
	r.play("user printf out >d/a")
	check.Equal(t, "the file", read(t, r.view)["d/a"], "out")
}

func TestAStoreNeedsAbsolutePaths(t *testing.T) {
	var set copies.Set
	check.Equal(t, "the error", fmt.Sprint(set.Add("store", "/changes")), `a store needs absolute paths, not "store" and "/changes"`)
}

// pairs makes a store of 100 folders, in which the sandbox has a copy of each file.
func pairs(b *testing.B, files int) (lower, changes string) {
	lower, changes = b.TempDir(), b.TempDir()
	for _, root := range []string{lower, changes + "/upper"} {
		for i := range files {
			folder := fmt.Sprint(root, "/", i%100)
			check.Must(b, os.MkdirAll(folder, 0o755))
			check.Must(b, os.WriteFile(fmt.Sprint(folder, "/", i), nil, 0o644))
		}
	}
	return lower, changes
}

// BenchmarkIdleSettle has 20 stores, of which the user lacks half.
func BenchmarkIdleSettle(b *testing.B) {
	var set copies.Set
	defer set.Close()
	for range 10 {
		lower, changes := pairs(b, 100)
		check.Must(b, set.Add(lower, changes))
		check.Must(b, set.Add(lower+"-missing", b.TempDir()))
	}
	check.Must(b, set.Settle())
	for b.Loop() {
		if err := set.Settle(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkTenThousandFiles(b *testing.B) {
	lower, changes := pairs(b, 10_000)
	for _, timed := range []string{"first scan", "close"} {
		b.Run(timed, func(b *testing.B) {
			b.StopTimer()
			for range b.N {
				var set copies.Set
				check.Must(b, set.Add(lower, changes))
				for i, step := range []func() error{set.Settle, set.Close} {
					if (i == 1) == (timed == "close") {
						b.StartTimer()
					}
					check.Must(b, step())
					b.StopTimer()
				}
			}
		})
	}
}
