package host_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestRunIsConfined(t *testing.T) {
	t.Parallel()
	u := &user{answer: host.AnswerOnce}
	a := newRunner(t, host.Config{Ask: u.ask}, host.Grant{Allow: []string{"*"}, Confine: &host.Confine{Write: []string{"."}, Ask: true}})
	outside := filepath.Join(t.TempDir(), "file")
	exists := func() bool {
		_, err := os.Stat(outside)
		return err == nil
	}

	outcome, err := a.Run(t.Context(), "work", host.Command{Argv: []string{"touch", "inside", outside}})
	check.Must(t, err)
	check.Equal(t, "the status", outcome.Status, tracker.StatusError)
	check.Equal(t, "the files inside and outside", []bool{a.made("inside"), exists()}, []bool{true, false})
	contains(t, outcome.Hint, outside)

	// A question cannot show input that is yet to be read.
	_, err = a.Run(t.Context(), "work", host.Command{Line: "sh", Unconfined: true, Stdin: strings.NewReader("touch " + outside)})
	runDenied(t, err, "unconfined")
	check.Equal(t, "the questions", len(u.asked), 0)

	_, err = a.Run(t.Context(), "work", host.Command{Argv: []string{"touch", outside}, Unconfined: true})
	check.Must(t, err)
	check.Equal(t, "the approved command wrote outside", exists(), true)
}
