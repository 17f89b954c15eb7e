package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/proc/supervisor"
)

type fileKind int

const (
	missing fileKind = iota
	folder
	other
)

// inspect returns what is at a path, and an error unless it can be run or entered.
func inspect(path string) (fileKind, error) {
	info, err := os.Stat(path)
	if err != nil {
		return missing, errors.Unwrap(err)
	} else if info.IsDir() {
		return folder, unix.Access(path, unix.X_OK)
	}
	return other, unix.Access(path, unix.X_OK)
}

// inspect is the function inspect for a path as the pool's processes find it. The pool may be nil.
func (p *Pool) inspect(path string) (fileKind, error) {
	if p != nil && p.holder != nil {
		return p.holder.inspect(path)
	}
	return inspect(path)
}

// explain names the path behind an errno, which may come from chdir or from exec.
// A path past PATH_MAX is cut short, since the error is kept with its shell.
func (p *Pool) explain(request *supervisor.Request, err error) error {
	if _, dirErr := p.inspect(request.Dir + "/."); dirErr != nil && !isShortage(dirErr) {
		if kind, _ := inspect(request.Dir); kind == folder && errors.Is(dirErr, fs.ErrNotExist) {
			dirErr = fmt.Errorf("%w: it is out of the sandbox's view", dirErr)
		}
		return fmt.Errorf("cannot use %.4096s as the working directory: %w", request.Dir, dirErr)
	}
	path := request.Path
	if !filepath.IsAbs(path) {
		path = request.Dir + "/" + path
	}
	if errors.Is(err, fs.ErrNotExist) {
		if kind, _ := p.inspect(path); kind != missing {
			return fmt.Errorf("cannot run %.4096s: its interpreter: %w", request.Path, err)
		} else if kind, _ := inspect(path); kind != missing {
			err = fmt.Errorf("%w: it is out of the sandbox's view", err)
		}
	}
	return fmt.Errorf("cannot run %.4096s: %w", request.Path, err)
}

// lookPath is exec.LookPath for the environment and directory of the child.
func (p *Pool) lookPath(program, dir string, env []string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	var search string
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	problem := "not found in PATH"
	for _, entry := range filepath.SplitList(search) {
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(dir, entry)
		}
		path := filepath.Join(entry, program)
		switch kind, err := p.inspect(path); {
		case isShortage(err): // A later folder might have another program of that name.
			return "", fmt.Errorf("cannot run %.4096s: %w", program, err)
		case kind == other && err == nil:
			return path, nil
		case kind == other:
			problem = path + " is not executable"
		}
	}
	return "", fmt.Errorf("cannot run %.4096s: %s", program, problem)
}
