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
	if err := new(NewSetup(module)).From(configFile); err != nil {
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
	return parse(path, []byte(strings.Join(root.Lines(false), "\n")+"\n"), NewSetup(module))
}

// Record plays the scenario with real programs, in workspace unless that is
// empty, and writes their commands and the results into the file. It then plays
// what it wrote, and returns the failures of that.
func (f *File) Record(ctx context.Context, workspace string) ([]script.Failure, error) {
	rec := newRecorder(f.Setup.Plugin().Grant)
	live := *f
	live.Setup.Host.Workspace = workspace
	p, err := live.play(ctx, rec)
	if err = errors.Join(err, rec.tracker.Close()); err != nil || len(p.failures) > 0 {
		return p.failures, err
	}
	if _, err := f.save(p.observed); err != nil {
		return nil, err
	}
	recorded, err := parse(f.Path, f.source, NewSetup(f.Setup.Plugin().Path))
	if err != nil {
		return nil, err
	}
	recorded.Setup = f.Setup
	failures, err := recorded.Run(ctx)
	for i := range failures {
		failures[i].Message = "recorded, but the replay differs: " + failures[i].Message
	}
	return failures, err
}

// finish writes the commands into root, a scenario, and returns the shells that still run.
func (r *recorder) finish(s *Session, root *document.Value) (leftRunning []string) {
	r.mu.Lock()
	commands := map[int]*document.Value{}
	for _, c := range r.recordings {
		if commands[c.step] == nil {
			commands[c.step] = document.NewList()
		}
		commands[c.step].Items = append(commands[c.step].Items, c.command(s.Workspace))
	}
	r.mu.Unlock()
	for i, step := range root.Get("steps").Items {
		step.Set("commands", commands[i], "isError", "result", "includes", "text")
	}

	var ids *document.Value
	for _, shell := range s.running() {
		if ids == nil {
			ids = document.NewList()
		}
		ids.Items, leftRunning = append(ids.Items, document.NewString(shell.ID)), append(leftRunning, shell.ID)
	}
	root.Set("leftRunning", ids)
	return leftRunning
}

// command returns a recording as a scenario has it.
func (c *recording) command(workspace string) *document.Value {
	text := func(s string) *document.Value {
		if s = strings.ReplaceAll(s, workspace, script.Workspace); utf8.ValidString(s) {
			return document.NewString(s)
		}
		return document.NewMap().Set("base64", document.NewString(base64.StdEncoding.EncodeToString([]byte(s))))
	}
	command := document.NewMap().Set("run", text(c.cmd.String()))
	if dir := script.RelativeDir(c.cmd, workspace); dir != "." {
		command.Set("cwd", text(dir))
	}
	if c.failed != nil {
		return command.Set("fail", text(c.failed.Error()))
	}

	var steps []*document.Value
	for _, a := range c.actions() {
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
		steps = append(steps, document.NewMap().Set(string(a.Verb), value))
	}
	// What the short form can say goes into it.
	var short []*document.Value
	for _, key := range []string{"exit", "stderr", "stdout"} {
		if n := len(steps) - 1; n >= 0 && steps[n].Get(key) != nil {
			steps, short = steps[:n], append(short, steps[n])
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
