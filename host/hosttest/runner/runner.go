// Package runner plays, updates and records scenario files outside a Go test. It
// is the engine of "shellhost test"; in a Go test, use hosttest.Scenarios.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest/internal/scenario"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
)

// Options say what Run does. The zero value plays the scenarios and changes no file.
type Options struct {
	// Update rewrites the results that each scenario expects.
	Update bool
	// Record runs the real programs, and writes their commands and the results into each scenario.
	Record bool
	// Calls, with Record, are the steps of one new scenario: each a tool's name, and perhaps a
	// space and its JSON arguments. Config is then the configuration file that has the plugin's grant.
	Calls  []string
	Config string
	// Workspace, with Record, is where the programs run. Empty means a temporary folder.
	Workspace string
	// Logger gets each request and reply, and the plugin's own log. Nil discards them.
	Logger *slog.Logger
}

// Result is what came of one scenario.
type Result struct {
	Path string
	// Verdict is "ok", "updated", "recorded" or "FAIL".
	Verdict string
	// Failures says what went wrong. Each begins with a file and line, and may have further lines.
	Failures []string
}

// Run tests a Wasm module, or the tools that a configuration file declares, against the scenarios at
// paths, which are files or folders of them, and calls report after each. It reads every scenario before it
// plays any. An error means that one has a mistake, or could not be played at all.
func Run(ctx context.Context, module string, paths []string, opts Options, report func(Result)) error {
	files, err := load(module, paths, opts)
	if err != nil {
		return err
	}
	var code host.CodeCache
	defer code.Clear()
	for _, file := range files {
		file.Setup.Host.Logger = opts.Logger
		file.Setup.Host.CodeCache = &code
		verdict, failures, err := play(ctx, file, opts)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
		result := Result{Path: file.Path, Verdict: verdict}
		for _, failure := range failures {
			result.Verdict = "FAIL"
			result.Failures = append(result.Failures, scenario.Describe(failure))
		}
		report(result)
	}
	return nil
}

func load(module string, paths []string, opts Options) ([]*scenario.File, error) {
	if _, err := os.Stat(module); err != nil {
		return nil, fmt.Errorf("%w; build the plugin first", err)
	}
	switch {
	case !opts.Record && (opts.Calls != nil || opts.Workspace != ""):
		return nil, errors.New("--call and --workspace go with --record")
	case opts.Calls != nil && len(paths) != 1:
		return nil, errors.New("--call makes one scenario; name one new file")
	case opts.Calls != nil:
		file, err := scenario.Draft(paths[0], module, opts.Config, opts.Calls)
		return []*scenario.File{file}, err
	}
	names, err := scenario.Find(paths...)
	if opts.Record && errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("%w; to record a new scenario, say what to call with --call and --config", err)
	}
	var files []*scenario.File
	for _, name := range names {
		file, bad := scenario.Load(name, module)
		files = append(files, file)
		err = errors.Join(err, bad)
	}
	return files, err
}

func play(ctx context.Context, file *scenario.File, opts Options) (verdict string, failures []script.Failure, err error) {
	var changed bool
	switch {
	case opts.Record && !file.Setup.Real:
		failures, err = file.Record(ctx, opts.Workspace)
		return "recorded", failures, err
	case opts.Record || opts.Update: // A real scenario has no commands to record.
		changed, failures, err = file.Update(ctx)
	default:
		failures, err = file.Run(ctx)
	}
	if changed {
		return "updated", failures, err
	}
	return "ok", failures, err
}
