package main

import (
	"errors"
	"regexp"
	"strings"
	"testing"
)

func TestDoctor(t *testing.T) {
	doctor := func(args ...string) (string, error) {
		var out strings.Builder
		cmd := doctorCommand()
		cmd.SilenceErrors = true
		cmd.SilenceUsage = true
		cmd.SetOut(&out)
		cmd.SetArgs(append([]string{}, args...))
		err := cmd.ExecuteContext(t.Context())
		return out.String(), err
	}
	out, err := doctor()
	for _, name := range []string{"start", "clean-up", "input", "terminals", "files", "signals", "sockets", "limits", "isolation", "mounts", "network", "stores"} {
		if !regexp.MustCompile(`(?m)^(ok  |FAIL)  ` + name + ` +\S`).MatchString(out) {
			t.Errorf("no finding on %s in:\n%s", name, out)
		}
	}
	if strings.Contains(out, "FAIL") != (err != nil) {
		t.Errorf("%v after:\n%s", err, out)
	}

	t.Setenv("PATH", t.TempDir()) // no trial finds its programs
	out, err = doctor("--json")
	if !errors.Is(err, exitCode(exitFailure)) || !strings.Contains(out, `{"name":"terminals","ok":false,"detail":"`) {
		t.Errorf("%v after:\n%s", err, out)
	}
}
