package scenario

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/translate"
)

// Draft returns a new scenario, for Record to write to path. It makes these
// calls, each a tool's name and perhaps JSON arguments, under configFile's grant.
func Draft(path, module, configFile string, calls []string) (*File, error) {
	if _, err := os.Lstat(path); err == nil {
		return nil, fmt.Errorf("%s exists; name a new file, or leave out --call to record its own steps", path)
	}
	setup, err := NewSetup(module)
	if err != nil {
		return nil, err
	}
	if err := setup.From(configFile); err != nil {
		return nil, err
	}
	steps := document.NewList()
	for _, call := range calls {
		tool, text, _ := strings.Cut(strings.TrimSpace(call), " ")
		step := document.NewMap().Set("call", document.NewString(tool))
		if text != "" {
			arguments, err := document.FromJSON([]byte(text))
			if err != nil {
				return nil, fmt.Errorf("the arguments of %s are not JSON: %w", tool, err)
			}
			step.Set("arguments", arguments)
		}
		steps.Items = append(steps.Items, step)
	}
	dir, errDir := filepath.Abs(filepath.Dir(path))
	from, errFrom := filepath.Abs(configFile)
	from, errRel := filepath.Rel(dir, from)
	if err := errors.Join(errDir, errFrom, errRel); err != nil {
		return nil, err
	}
	root := document.NewMap().
		Set("version", document.NewInt(version)).
		Set("plugin", document.NewMap().Set("from", document.NewString(from))).
		Set("steps", steps)
	return parse(path, []byte(strings.Join(root.Lines(false), "\n")+"\n"), module)
}

// Record plays the scenario with real programs, in workspace unless that is empty, and writes their commands,
// the questions and the results into the file. It returns the failures of that run, or else of a replay.
func (f *File) Record(ctx context.Context, workspace string) ([]script.Failure, error) {
	live := *f
	live.Setup.Host.Workspace = workspace
	live.Setup.record = true
	o, err := live.play(ctx)
	if err != nil || len(o.failures) > 0 {
		return o.failures, err
	}
	// The tidy script reads better, but the plugin may have noticed what it leaves out.
	root := o.withCommands(true)
	replay, err := f.replay(ctx, root)
	if err == nil && !replay.passed() {
		root = o.withCommands(false)
		replay, err = f.replay(ctx, root)
	}
	// A replay has no environment, and another workspace, whose path may be of another length.
	if err == nil && !replay.passed() && len(replay.failures) == 0 {
		root = replay.observed
		replay, err = f.replay(ctx, root)
	}
	if err == nil {
		_, err = f.save(root)
	}
	failures := append(replay.failures, replay.differences...)
	for i := range failures {
		failures[i].Message = "recorded, but the replay differs: " + failures[i].Message
	}
	return failures, err
}

func (o *outcome) passed() bool { return len(o.failures)+len(o.differences) == 0 }

// replay plays the file as it would be if it were saved to mean root.
func (f *File) replay(ctx context.Context, root *document.Value) (outcome, error) {
	source, err := document.Edit(f.source, root)
	if err != nil {
		return outcome{}, fmt.Errorf("%s: %w", f.Path, err)
	}
	recorded, err := parse(f.Path, source, f.Setup.module)
	if err != nil {
		return outcome{}, err
	}
	recorded.Setup = f.Setup
	return recorded.play(ctx)
}

// A recording is one recorded command.
type recording struct {
	*script.Command
	step    int
	folders script.Folders
	// brief means that it ran its course within its step, and took no signal.
	brief bool
}

// noteStep notes the questions and the commands of a step that has been recorded.
func (o *outcome) noteStep(s *Session, step int) {
	o.observed.Get("steps").Items[step].Set("questions", s.User.recorded(), "commands", "isError", "result", "includes", "text")
	for _, c := range s.Player.Recorded() {
		n := len(c.Actions)
		signaled := slices.ContainsFunc(c.Actions, func(a script.Action) bool { return a.Verb == script.Signal || a.Verb == script.Hang })
		o.recorded = append(o.recorded, recording{c, step, s.Folders, n > 0 && c.Actions[n-1].Final() && !signaled})
	}
}

// noteRunning notes the shells that still run, and returns them.
func (o *outcome) noteRunning(s *Session) (leftRunning []string) {
	var ids []*document.Value
	for _, shell := range s.running() {
		ids = append(ids, document.NewString(shell.ID))
		leftRunning = append(leftRunning, shell.ID)
	}
	o.observed.Set("leftRunning", listOrNil(ids))
	return leftRunning
}

func listOrNil(items []*document.Value) *document.Value {
	if len(items) == 0 {
		return nil
	}
	return document.NewList(items...)
}

// withCommands returns the scenario with the commands that were recorded.
func (o *outcome) withCommands(tidy bool) *document.Value {
	commands := map[int][]*document.Value{}
	for _, c := range o.recorded {
		actions := c.Actions
		if tidy && c.brief {
			actions = withoutPace(actions)
		}
		commands[c.step] = append(commands[c.step], c.spec(actions))
	}
	root := o.observed.Clone()
	for i, step := range root.Get("steps").Items {
		step.Set("commands", listOrNil(commands[i]), "isError", "result", "includes", "text")
	}
	return root
}

// withoutPace drops the sleeps, and joins the output between two other actions into one piece for each stream.
func withoutPace(actions []script.Action) (joined []script.Action) {
	output := map[script.Verb][]string{}
	for _, a := range actions {
		switch a.Verb {
		case script.Sleep:
		case script.Stdout, script.Stderr:
			output[a.Verb] = append(output[a.Verb], a.Data)
		default:
			for _, verb := range []script.Verb{script.Stdout, script.Stderr} {
				if pieces := output[verb]; pieces != nil {
					joined = append(joined, script.Action{Verb: verb, Data: strings.Join(pieces, "")})
				}
			}
			clear(output)
			joined = append(joined, a)
		}
	}
	return joined
}

// spec returns the command as a scenario has it.
func (c recording) spec(actions []script.Action) *document.Value {
	text := func(s string) *document.Value {
		s = c.folders.Abridge(s)
		if utf8.ValidString(s) {
			return document.NewString(s)
		}
		return document.NewMap().Set("base64", document.NewString(base64.StdEncoding.EncodeToString([]byte(s))))
	}
	command := document.NewMap().Set("run", text(c.Line))
	if c.Dir != "." {
		command.Set("cwd", text(c.Dir))
	}
	if c.Fail != "" {
		return command.Set("fail", text(c.Fail))
	}
	if c.Echoes && slices.ContainsFunc(actions, func(a script.Action) bool { return a.Verb == script.Stdin }) {
		command.Set("echoes", document.NewBool(true))
	}

	var steps []*document.Value
	for _, a := range actions {
		value := document.NewBool(true)
		switch a.Verb {
		case script.Stdout, script.Stderr, script.Stdin:
			value = text(a.Data)
		case script.Sleep:
			value = document.NewString(a.Duration.String())
		case script.Signal, script.Die:
			value = document.NewString(translate.SignalName(a.Signal))
		case script.Listen, script.Exit:
			value = document.NewInt(a.Number)
		}
		action := document.NewMap().Set(string(a.Verb), value)
		if a.Reading != nil {
			action.Set("reading", document.NewBool(*a.Reading))
		}
		steps = append(steps, action)
	}
	// What the short form can say goes into it.
	var short []*document.Value
	for _, key := range []string{"exit", "stderr", "stdout"} {
		if n := len(steps) - 1; n >= 0 && steps[n].Get(key) != nil {
			short = append(short, steps[n])
			steps = steps[:n]
		}
	}
	if len(steps) > 0 {
		command.Set("script", document.NewList(steps...))
	}
	for _, action := range slices.Backward(short) {
		command.Set(action.Keys[0].Text, action.Items[0])
	}
	return command
}
