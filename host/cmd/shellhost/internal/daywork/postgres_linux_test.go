//go:build polyglot

package daywork

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// TestPostgres has the agent and then the developer run a server, on the same data.
func TestPostgres(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 {
		t.Fatal("PostgreSQL is missing; . .ci/toolchains installs it")
	}
	d.path = []string{filepath.Dir(servers[0]), "/usr/bin", "/bin"}
	project := d.newProject(t, "project")
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		d.becomeOrdinary(t)
	}
	a := d.startAgent(t, project)
	start := func(port int) string { return fmt.Sprintf("pg_ctl start -D db -l db/log -o '-p %d -F'", port) }
	query := func(port int, sql string) string {
		return fmt.Sprintf("psql -h localhost -p %d -U developer -d postgres -Atc '%s'", port, sql)
	}

	inside := freePort(t)
	a.run(t, "initdb --no-sync -A trust -U developer db", "Success")
	a.run(t, start(inside), "server started")
	a.run(t, fmt.Sprintf("psql -p %d -U developer -d postgres -c 'create table t as select 40 as n'", inside), "SELECT 1") // over its Unix socket
	a.run(t, query(inside, "select sum(n) from t"), "40")
	a.run(t, "pg_ctl status -D db && pg_ctl stop -D db", "server stopped")

	outside := freePort(t)
	d.outside(t, project, start(outside)+" -o '-k \"\"'") // The machine's folder for its sockets is not the developer's.
	t.Cleanup(func() { d.outside(t, project, "pg_ctl stop -D db -m immediate") })
	d.outside(t, project, query(outside, "insert into t values (2)"))

	if reply, out := a.finish(t, start(inside)); reply.Status != abi.StatusError {
		t.Errorf("a second server was started on the same data: %s", out)
	}

	sum := query(outside, "select sum(n) from t")
	destination := fmt.Sprint("localhost:", outside)
	if reply, out := a.finish(t, sum); reply.Status != abi.StatusError || !strings.Contains(reply.Hint, "needs") || !strings.Contains(reply.Hint, destination) {
		t.Errorf("without needs, the query should fail with a hint that names them: %s\nhint: %s", out, reply.Hint)
	}
	a.expected <- destination
	reply := a.call(t, "shellStart", map[string]any{
		"command": sum, "needs": map[string]any{"network": []string{destination}}, "timeout": check.Patience.Milliseconds(),
	})
	check.Equal(t, "the sum", reply.Stdout+reply.Stderr, "42\n")
	check.Equal(t, "questions that were not asked", len(a.expected), 0)
	a.run(t, sum, "42")
}
