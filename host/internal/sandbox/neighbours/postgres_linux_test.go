package neighbours_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// postgresFolder prefers the release that is on PATH.
func postgresFolder(t testing.TB) string {
	t.Helper()
	check.Need(t, "unshare", "mount")
	if found, err := exec.LookPath("initdb"); err == nil {
		found, err = filepath.EvalSymlinks(found)
		check.Must(t, err)
		return filepath.Dir(found)
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		check.Lack(t, errors.New("PostgreSQL is not installed"))
	}
	return filepath.Dir(found[0])
}

// newDatabasePlace returns a place in which "pg PROGRAM" runs one of PostgreSQL's as other than root, and "ctl" is pg_ctl for ./db.
func newDatabasePlace(t testing.TB, dir string, namespaces uintptr) *place {
	t.Helper()
	bin := postgresFolder(t)
	p := newPlace(t, dir, namespaces)
	p.run(fmt.Sprintf(`PATH='%s':$PATH; export LC_ALL=C PGHOST=$(mktemp -d "$PWD/XXX") PGUSER=me PGDATABASE=postgres
		pg() { unshare --map-user=65534 --map-group=65534 "$@"; }
		ctl() { pg pg_ctl -D db -l "$PGHOST/log" -o "-F -h '' -k '$PGHOST'" "$@" || { cat "$PGHOST/log"; false; }; }`, bin))
	// A server that is killed leaves its segment.
	t.Cleanup(func() { p.try("ctl -t 5 -m immediate stop") })
	return p
}

const initdb = "pg initdb -N -A trust -U me db"

func refused(p *place, reason string) {
	p.t.Helper()
	p.run(`: >"$PGHOST/log"`)
	if out, ok := p.try("ctl start"); ok || !strings.Contains(out, reason) {
		p.t.Fatalf("a second server was not refused with %q:\n%s", reason, out)
	}
}

func TestAServerOutsideIsFound(t *testing.T) {
	for name, namespaces := range map[string]uintptr{"on the machine": onTheMachine, "in another sandbox": apart} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := workspace(t)
			inside := newDatabasePlace(t, dir, apart)
			outside := newDatabasePlace(t, dir, namespaces)
			writable, file := []string{dir}, []string{dir + "/db/postmaster.pid"}
			w := inside.watch()
			outside.run(initdb)
			check.Equal(t, "before it starts", w.PidFiles(writable), nil)

			outside.run("ctl start")
			check.Equal(t, "once it runs", w.PidFiles(writable), file)
			check.Equal(t, "by a new host", inside.watch().PidFiles(writable), file)
			check.Equal(t, "in other folders", w.PidFiles([]string{dir + "/d"}), nil)

			inside.run("mount --bind -o ro db/postmaster.pid db/postmaster.pid")
			refused(inside, "could not remove old lock file")
			check.Equal(t, "after a server inside gave up", w.PidFiles(writable), file)

			outside.run("ctl restart")
			check.Equal(t, "after a restart", w.PidFiles(writable), file)
			outside.run("mv db moved")
			check.Equal(t, "after a move", w.PidFiles(writable), []string{dir + "/moved/postmaster.pid"})
			outside.run("mv moved db && cp db/postmaster.pid stale && ctl stop && mv stale db/postmaster.pid")
			outside.run("(cd db && exec sleep 600) &")
			check.Equal(t, "with a stale file, and a shell beside it", w.PidFiles(writable), nil)
			outside.run("rm db/postmaster.pid")
		})
	}
}

func TestAServerInAContainerIsFoundAtTheHostsPath(t *testing.T) {
	t.Parallel()
	dir := workspace(t)
	w := newPlace(t, dir, apart).watch()
	container := newDatabasePlace(t, dir, apart)
	container.run("mkdir -m 700 volume db && mount --bind volume db && " + initdb + " && ctl start")
	check.Equal(t, "pid files", w.PidFiles([]string{dir}), []string{dir + "/volume/postmaster.pid"})
}

func TestAnOldProcessThatBecomesAServerIsFound(t *testing.T) {
	t.Parallel()
	dir := workspace(t)
	outside := newDatabasePlace(t, dir, apart)
	outside.run(`mkfifo go; (read _ <go; exec unshare --map-user=65534 postgres -D db -h '' -k "$PGHOST" >log 2>&1) &`)
	outside.run(initdb + "; for _ in $(seq 100); do (:); done") // It is no longer among the last pids.
	w := newPlace(t, dir, apart).watch()
	check.Equal(t, "while it waits", w.PidFiles([]string{dir}), nil)
	outside.run("echo >go; until pg_isready; do sleep 0.02; done")
	check.Equal(t, "once it serves", w.PidFiles([]string{dir}), []string{dir + "/db/postmaster.pid"})
}

func TestNoServerStartsOutsideOnDataInUseInside(t *testing.T) {
	t.Parallel()
	const inUse = "is still in use"
	dir := workspace(t)
	inside := newDatabasePlace(t, dir, apart)
	outside := newDatabasePlace(t, dir, onTheMachine)
	w := inside.watch()
	// run calls the Watch all the while, to meet the server in each of its states, and then as a reply does.
	run := func(script string) {
		t.Helper()
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for {
				check.Equal(t, "servers outside", w.PidFiles([]string{dir}), nil)
				select {
				case <-stop:
					w.PidFiles([]string{dir})
					return
				default:
				}
			}
		}()
		defer func() {
			close(stop)
			<-stopped
		}()
		inside.run(script)
	}
	inside.run(initdb)
	run("ctl start && psql -c 'create table t as select 42'")
	before := inside.run("cat db/postmaster.pid")
	refused(outside, inUse)
	check.Equal(t, "the pid file", inside.run("cat db/postmaster.pid"), before)

	run("ctl restart")
	refused(outside, inUse)

	run(`kill -9 "$(psql -Atc "select pid from pg_stat_activity where backend_type = 'checkpointer'")"
		until grep -q reinitializing "$PGHOST/log" && pg_isready; do sleep 0.02; done`)
	refused(outside, inUse)

	segment := strings.Fields(inside.run("sed -n 7p db/postmaster.pid"))[1]
	check.Equal(t, "the claim while it runs", hasSegment(t, segment), true)
	run("ctl stop")
	check.Equal(t, "the claim afterwards", hasSegment(t, segment), false)
	outside.run("ctl start")
	check.Equal(t, "the row", outside.run("psql -Atc 'table t'"), "42")
}

func TestThePidFileOfAKilledServerStopsNoOther(t *testing.T) {
	t.Parallel()
	dir := workspace(t)
	inside := newDatabasePlace(t, dir, apart)
	outside := newDatabasePlace(t, dir, onTheMachine)
	w := inside.watch()
	inside.run(initdb + " && ctl start")
	w.PidFiles([]string{dir})
	refused(outside, "is still in use")
	inside.run("cp db/postmaster.pid stale && ctl -m immediate stop && mv stale db/postmaster.pid")
	w.Close()
	outside.run("ctl start")
}

func TestOnlyAPidFileOfItsOwnInAWritableFolderIsChanged(t *testing.T) {
	t.Parallel()
	dir := workspace(t)
	inside := newDatabasePlace(t, dir, apart)
	w := inside.watch()
	inside.run(initdb + " && ctl start")
	before := inside.run("cat db/postmaster.pid")
	w.PidFiles([]string{dir + "/other"})
	check.Equal(t, "a file outside the folders", inside.run("cat db/postmaster.pid"), before)

	inside.run("mv db/postmaster.pid mine")
	for _, plant := range []string{"ln -s ../mine", "ln mine", "mkfifo", "mkdir"} {
		inside.run(plant + " db/postmaster.pid")
		w.PidFiles([]string{dir})
		check.Equal(t, "the user's file after "+plant, inside.run("rm -r db/postmaster.pid && cat mine"), before)
	}
	inside.run("mv mine db/postmaster.pid")
	w.PidFiles([]string{dir})
	check.Equal(t, "its own file is changed", inside.run("cat db/postmaster.pid") != before, true)
}

func hasSegment(t *testing.T, id string) bool {
	t.Helper()
	table, err := os.ReadFile("/proc/sysvipc/shm")
	check.Must(t, err)
	for line := range strings.Lines(string(table)) {
		if strings.Fields(line)[1] == id {
			return true
		}
	}
	return false
}
