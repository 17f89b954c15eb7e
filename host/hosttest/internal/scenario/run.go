package scenario

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// An outcome is what came of playing a scenario once.
type outcome struct {
	// failures are what no update can mend: the wrong commands, input or shells.
	failures []script.Failure
	// differences are between the results and what the file expects.
	differences []script.Failure
	// observed is the file as it would be, had it expected these results.
	observed *document.Value
	// recorded has the commands that a recording has seen.
	recorded []recording
}

// Run plays the scenario and returns its failures, each with a file and line.
// An error means that it could not be played.
func (f *File) Run(ctx context.Context) ([]script.Failure, error) {
	o, err := f.play(ctx)
	return append(o.failures, o.differences...), err
}

// Update plays the scenario and rewrites the results that it expects. It
// leaves the file alone if the scenario fails in any other way.
func (f *File) Update(ctx context.Context) (changed bool, failures []script.Failure, err error) {
	o, err := f.play(ctx)
	if err != nil || len(o.failures) > 0 {
		return false, o.failures, err
	}
	changed, err = f.save(o.observed)
	return changed, nil, err
}

// play runs the steps.
func (f *File) play(ctx context.Context) (outcome, error) {
	setup := f.Setup
	leftRunning := f.leftRunning
	if f.files != nil {
		setup.Files = map[string]string{}
		for name, data := range f.files {
			setup.Files[name] = data.String()
		}
	}
	s, err := Open(ctx, setup)
	if err != nil {
		return outcome{}, err
	}
	o := outcome{observed: f.root.Clone()}
	steps := o.observed.Get("steps").Items
	for i, step := range f.steps {
		o.step(ctx, s, step, steps[i])
		if len(o.failures) > 0 || ctx.Err() != nil {
			// Later steps, and the shells that they would have ended, could only add noise.
			s.Close(nil)
			return o, ctx.Err()
		}
		if setup.record {
			o.noteStep(s, i)
		}
	}
	if setup.record {
		leftRunning = o.noteRunning(s)
	}
	o.fail(f.steps[len(f.steps)-1].where, s.Close(leftRunning)...)
	return o, nil
}

func (o *outcome) fail(where string, failures ...script.Failure) {
	for _, failure := range failures {
		o.failures = append(o.failures, script.Failure{Where: cmp.Or(failure.Where, where), Message: failure.Message})
	}
}

// step plays one step, and changes spec, its part of the file, to say what happened.
func (o *outcome) step(ctx context.Context, s *Session, step step, spec *document.Value) {
	if step.tool == "" {
		s.Wait(ctx, step.wait)
		o.fail(step.where, s.Failures()...)
		return
	}
	for _, q := range step.questions {
		s.User.Expect(q)
	}
	if s.Player != nil && !s.Player.Recording() {
		for _, c := range step.commands {
			s.Player.Expect(c.WrittenOut())
		}
	}
	result, err := s.Call(ctx, step.tool, spec.Get("arguments"))
	if err != nil {
		o.fail(step.where, script.Failure{Message: err.Error()})
		return
	}
	// After a wrong command or question, the others' absence and the result tell nothing new.
	o.fail(step.where, s.Failures()...)
	if len(o.failures) > 0 {
		return
	}
	if s.recorder == nil {
		o.fail(step.where, s.unmet()...)
	}
	o.compare(s, step, spec, result)
}

func (o *outcome) compare(s *Session, step step, spec *document.Value, result *host.Result) {
	differ := func(format string, args ...any) {
		o.differences = append(o.differences, script.Failure{Where: step.where, Message: fmt.Sprintf(format, args...)})
	}
	structured := s.Structured(result)
	text := s.Text(result)
	sameKind := result.IsError == step.isError
	switch {
	case sameKind:
	case result.IsError:
		differ("%s returned an error: %.2000s", step.tool, text.Text)
		spec.Set("isError", document.NewBool(true))
	default:
		differ("%s should have returned an error, but returned %.2000s", step.tool, text.Text)
		spec.Set("isError", nil)
	}

	checked := false
	for _, key := range []string{"result", "includes", "text"} {
		want := spec.Get(key)
		got := structured
		if want == nil {
			continue
		}
		if key == "text" {
			want = document.NewString(want.Text)
			got = text
		}
		diff := s.Diff(want, got, key == "includes")
		if diff != "" && sameKind {
			differ("%s returned something else than %s says\n%s", step.tool, key, diff)
		}
		if diff != "" {
			got = reconcile(want, got, key == "includes")
			// An expectation of which nothing is left would pass whatever came back.
			if got.Absent() || key == "includes" && len(got.Keys) == 0 {
				got = nil
			}
			spec.Set(key, got)
		}
		checked = checked || spec.Get(key) != nil
	}
	switch {
	case checked:
	case structured.Absent():
		spec.Set("text", text)
	default:
		spec.Set("result", reconcile(nil, structured, false))
	}
}

// save rewrites the file to mean root. It replaces the file in one step, so
// that an interruption cannot cost the author's work.
func (f *File) save(root *document.Value) (changed bool, err error) {
	source, err := document.Edit(f.source, root)
	if err != nil {
		return false, fmt.Errorf("%s: %w", f.Path, err)
	}
	if bytes.Equal(source, f.source) {
		return false, nil
	}
	path, _ := filepath.Abs(f.Path) // If that fails, so does what follows.
	path = paths.Resolve(path)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), renameio.WriteFile(path, source, 0o644, renameio.WithTempDir(filepath.Dir(path)))); err != nil {
		return false, err
	}
	f.source = source
	return true, nil
}

// Describe returns a failure as text, its later lines indented.
func Describe(f script.Failure) string {
	message := strings.ReplaceAll(f.Message, "\n", "\n    ")
	if f.Where == "" {
		return message
	}
	return f.Where + ": " + message
}
