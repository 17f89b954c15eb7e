// Gotest is a shellhost plugin that runs Go tests, and reports counts and
// failures instead of the whole log. Build it with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o gotest.wasm
package main

import (
	"errors"
	"fmt"
	"strings"

	shellhost "github.com/shellhost/shellhost/plugins/sdk/go"
)

type runArgs struct {
	Packages []string `json:"packages,omitempty" description:"Package patterns, such as ./parser. Default ./..., which stays within one module; work is all those of a go.work."`
	Dir      string   `json:"dir,omitempty" description:"The folder to run in, for a module below the workspace's root."`
	Run      string   `json:"run,omitempty" description:"Run only the tests that match, as in go test -run."`
	Skip     string   `json:"skip,omitempty" description:"Leave out the tests that match."`
	Tags     []string `json:"tags,omitempty" description:"Build tags."`
	Short    bool     `json:"short,omitempty" description:"Pass -short."`
	Race     bool     `json:"race,omitempty" description:"Use the race detector."`
	Count    int      `json:"count,omitempty" minimum:"0" description:"Run each test this often; 1 bypasses cached results."`
	Timeout  int      `json:"timeoutSeconds,omitempty" minimum:"0" description:"Fail a package whose tests take longer. Default 600."`
	view
}

type resumeArgs struct {
	ShellID string `json:"shellId" description:"From run."`
	view
}

// A view says how much of the failures to report.
type view struct {
	Only      string `json:"only,omitempty" description:"Report only the failures whose test or package name contains this."`
	MaxOutput int    `json:"maxOutput,omitempty" minimum:"0" maximum:"65536" description:"Most bytes of output for each failure. Default 1200."`
}

func init() {
	shellhost.AddTool(shellhost.Tool{
		Name: "run",
		Description: "Run Go tests. Returns counts, build errors, and only the failures with their output. " +
			"If the status is running, call resume with the shellId.",
	}, run)
	shellhost.AddTool(shellhost.Tool{
		Name: "resume",
		Description: "Wait on for tests that are still running, and report the whole run. " +
			"On a finished run, shows more of a failure (only, maxOutput) without running it again.",
		ReadOnly: true,
	}, resume)
	shellhost.AddTool(shellhost.Tool{
		Name:        "stop",
		Description: "Stop tests that are still running, and report how far they got.",
	}, stop)
}

func main() {}

func run(args runArgs) (*report, error) {
	r, err := follow(args.view, func(sink shellhost.Sink) (shellhost.Outcome, error) {
		return sink.Run(shellhost.StartRequest{Argv: args.argv(), Cwd: args.Dir})
	})
	// At the root of a workspace of modules, the default pattern matches none of them.
	if err == nil && len(args.Packages) == 0 && outsideModules(r) {
		args.Packages = []string{"work"}
		return run(args)
	}
	return r, err
}

// resume keeps nothing from earlier calls: the host retains the log, and it is read afresh.
func resume(args resumeArgs) (*report, error) {
	return follow(args.view, func(sink shellhost.Sink) (shellhost.Outcome, error) { return sink.Resume(args.ShellID) })
}

func stop(args resumeArgs) (*report, error) {
	if _, err := shellhost.Message(shellhost.MessageRequest{ShellID: args.ShellID, Terminate: true}); err != nil {
		return nil, err
	}
	return resume(args)
}

func follow(v view, read func(shellhost.Sink) (shellhost.Outcome, error)) (*report, error) {
	s := newSuite(v)
	stdout := &lineWriter{each: s.addEvent}
	stderr := &lineWriter{each: s.addStray}
	outcome, err := read(shellhost.Sink{Stdout: stdout, Stderr: stderr})
	if _, unfinished := errors.AsType[*shellhost.UnfinishedError](err); err != nil && !unfinished {
		return nil, err
	}
	if outcome.Status == shellhost.StatusCompleted || outcome.Status == shellhost.StatusError {
		// Otherwise a last line without its end is half of an event.
		stdout.flush()
	}
	stderr.flush()
	return s.report(outcome), nil
}

// argv keeps every argument data. Go test has no --, and takes a flag wherever
// it stands, so values are joined to their flags and no package begins with a dash.
func (a runArgs) argv() []string {
	argv := []string{"go", "test", "-json"}
	add := func(given bool, format string, values ...any) {
		if given {
			argv = append(argv, fmt.Sprintf(format, values...))
		}
	}
	add(a.Run != "", "-run=%s", a.Run)
	add(a.Skip != "", "-skip=%s", a.Skip)
	add(len(a.Tags) > 0, "-tags=%s", strings.Join(a.Tags, ","))
	add(a.Short, "-short")
	add(a.Race, "-race")
	add(a.Count > 0, "-count=%d", a.Count)
	add(a.Timeout > 0, "-timeout=%ds", a.Timeout)
	add(len(a.Packages) == 0, "./...")
	for _, pattern := range a.Packages {
		if strings.HasPrefix(pattern, "-") {
			pattern = "./" + pattern
		}
		argv = append(argv, pattern)
	}
	return argv
}
