package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/document"
)

// version is the newest format that this package reads. It reads all older ones too.
const version = 1

// Find returns the scenario files that paths name: each is a file, or a folder to search.
func Find(paths ...string) ([]string, error) {
	var files []string
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			files = append(files, root)
			continue
		}
		before := len(files)
		err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || path == "." {
				return err
			}
			hidden := strings.HasPrefix(entry.Name(), ".")
			switch ext := strings.ToLower(filepath.Ext(path)); {
			case entry.IsDir() && (hidden || entry.Name() == "testdata"):
				return fs.SkipDir
			case !entry.IsDir() && !hidden && (ext == ".yaml" || ext == ".yml"):
				files = append(files, filepath.Join(root, path))
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", root, err)
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s contains no scenario files (*.yaml or *.yml)", root)
		}
	}
	return files, nil
}

// File is a scenario that has been read.
type File struct {
	Path  string
	Setup Setup

	source      []byte
	root        *document.Value
	files       map[string]content // for the workspace
	steps       []step
	leftRunning []string
}

// A step is a call or, without a tool, a wait.
type step struct {
	where     string
	tool      string
	wait      time.Duration
	questions []*Question
	commands  []*script.Command
	isError   bool
}

// Load reads the scenario at path, for a module. Each line of its error begins with a file and a line.
func Load(path, module string) (*File, error) {
	source, err := bounded.ReadFile(path, "a scenario", document.MaxSize)
	if err != nil {
		return nil, err
	}
	return parse(path, source, module)
}

func parse(path string, source []byte, module string) (*File, error) {
	setup, err := NewSetup(module)
	if err != nil {
		return nil, err
	}
	root, err := document.Parse(path, source)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, Setup: setup, source: source, root: root}
	d := &decoder{path: path, fixtures: map[string]string{}}
	// The version comes first, since a later format would be all unknown keys.
	if v := f.root.Get("version"); v != nil && d.integer(v, "version", 1, 1<<30) > version {
		d.fail(v, "this scenario has version %s, and this shellhost reads up to %d; upgrade shellhost", v.Text, version)
	} else if d.object(f.root, "a scenario", "version", "description", "plugin", "files", "real", "steps", "leftRunning") {
		d.plugin(f)
		d.scenario(f)
	}
	if len(f.steps) == 0 && len(d.errors) == 0 {
		d.fail(f.root, "a scenario needs steps, such as steps: [{call: TOOL}]")
	}
	if err := errors.Join(d.errors...); err != nil {
		return nil, err
	}
	return f, nil
}

// plugin hands the settings to package config, so that they read as in a configuration.
func (d *decoder) plugin(f *File) {
	settings := f.root.Get("plugin")
	if !d.isMap(settings, "plugin") {
		return
	}
	if from := settings.Get("from"); from != nil {
		if err := f.Setup.From(d.file(from)); err != nil {
			d.fail(from, "%v", err)
		}
	}
	if path := settings.Get("path"); path != nil {
		d.fail(path, "a scenario has no path: the module to test is named where the scenario is run")
	}
	if err := config.DecodePlugin(d.path, settings.Clone().Set("from", nil), f.Setup.Plugin()); err != nil {
		d.errors = append(d.errors, err)
	}
}

func (d *decoder) scenario(f *File) {
	d.text(f.root.Get("description"))
	f.Setup.Real = d.boolean(f.root.Get("real"))
	if files := f.root.Get("files"); d.isMap(files, "files") {
		f.files = map[string]content{}
		for i, name := range files.Keys {
			if !filepath.IsLocal(name.Text) {
				d.fail(name, "%q is not a relative path inside the workspace", name.Text)
			}
			f.files[name.Text] = d.bytes(files.Items[i])
		}
	}
	steps := f.root.Get("steps")
	if !steps.Absent() && steps.Kind != document.List {
		d.fail(steps, "steps must be a list: begin each step with a dash")
		return
	}
	for _, v := range list(steps) {
		f.steps = append(f.steps, d.step(v, f.Setup.Real))
	}
	for _, id := range list(f.root.Get("leftRunning")) {
		f.leftRunning = append(f.leftRunning, d.text(id))
	}
}

func (d *decoder) step(v *document.Value, isReal bool) step {
	s := step{where: d.where(v)}
	if !v.Absent() && !d.object(v, "a step", "call", "arguments", "questions", "commands", "result", "includes", "text", "isError", "wait") {
		return s
	}
	if wait := v.Get("wait"); wait != nil {
		s.wait = d.duration(wait)
		if len(v.Keys) > 1 {
			d.fail(wait, "wait is a step of its own: begin it, and the next step, with a dash")
		}
		return s
	}
	s.tool = strings.TrimSpace(d.text(v.Get("call")))
	if s.tool == "" {
		d.fail(v, "a step needs call: TOOL, or wait: DURATION")
	}
	for _, key := range []string{"arguments", "result", "includes"} {
		if value := v.Get(key); value != nil && (key == "arguments" || value.Text != script.Any) {
			d.isMap(value, key)
		}
	}
	d.text(v.Get("text"))
	s.isError = d.boolean(v.Get("isError"))
	for _, question := range list(v.Get("questions")) {
		s.questions = append(s.questions, d.question(question, isReal))
	}
	for _, command := range list(v.Get("commands")) {
		if isReal {
			d.fail(command, "a scenario with real: true runs real programs, so it has no commands")
		}
		s.commands = append(s.commands, d.command(command))
	}
	return s
}
