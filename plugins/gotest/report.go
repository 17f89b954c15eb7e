package main

import (
	"cmp"

	shellhost "github.com/shellhost/shellhost/plugins/sdk/go"
)

// A report is the result of every tool.
type report struct {
	// Status is passed, failed, no_tests, running or stopped.
	Status      string    `json:"status"`
	ShellID     string    `json:"shellId"`
	Tests       counts    `json:"tests"`
	Packages    counts    `json:"packages"`
	BuildErrors []failure `json:"buildErrors,omitempty"`
	Failures    []failure `json:"failures,omitempty"`
	// NotListed counts the failures and build errors that did not fit or were not asked for.
	NotListed int `json:"notListed,omitempty"`
	// Unfinished names the tests in progress, and those that another's panic cut short.
	Unfinished []failure `json:"unfinished,omitempty"`
	// Output is what the go command said outside any package.
	Output string `json:"output,omitempty"`
	Signal string `json:"signal,omitempty"`
	// Hint says what probably went wrong, where the project's code is not the cause, and what mends it.
	Hint string `json:"hint,omitempty"`
}

type counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// A failure is that of a test or, without one, of a package as a whole.
type failure struct {
	Package string `json:"package"`
	Test    string `json:"test,omitempty"`
	Output  string `json:"output,omitempty"`
}

func (s *suite) report(outcome shellhost.Outcome) *report {
	r := s.result
	r.ShellID = outcome.ShellID
	r.Output = s.stray.String()
	for _, u := range s.failed {
		r.Failures = append(r.Failures, failure{u.pkg, u.test, u.output.String()})
	}
	unfinished := append(s.cutShort, s.inProgress()...)
	for _, u := range unfinished[:min(len(unfinished), mostListed)] {
		r.Unfinished = append(r.Unfinished, failure{Package: u.pkg, Test: u.test})
	}
	switch {
	case outcome.Status == shellhost.StatusRunning:
		r.Status = "running"
	case outcome.Status == shellhost.StatusTerminated:
		r.Status = "stopped"
	case outcome.Status != shellhost.StatusCompleted:
		r.Status = "failed"
		r.Signal = outcome.Signal
		r.Hint = cmp.Or(explain(&r), outcome.Hint)
	case r.Packages.Failed > 0:
		r.Status, r.Hint = "failed", hintExitCode
	case r.Tests == counts{} || r.Packages.Passed == 0 && r.Packages.Skipped > 0:
		r.Status, r.Hint = "no_tests", hintNoTests
	default:
		r.Status = "passed"
	}
	return &r
}
