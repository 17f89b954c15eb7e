// Package login finds the environment that the user has in a terminal, for a
// host that a desktop has started with a bare one.
package login

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

const (
	// limit bounds Environ, and cleanUp is the part of it that is kept for ending the shell.
	limit, cleanUp = 5 * time.Second, 100 * time.Millisecond
	// maxSize is past what any system lets a program inherit.
	maxSize = 8 << 20

	// flag is set while the start-up files run, so that they can skip what needs a person.
	flag = "SHELLHOST_LOGIN"
	// end is the last variable that is printed. Without it, the list was cut short.
	end = "SHELLHOST_LOGIN_END"

	advice = "start-up files can skip what needs a terminal when " + flag + " is set"
)

// incidental are the variables that tell of one shell process, and not of the user's settings.
var incidental = []string{"PWD", "OLDPWD", "SHLVL", "_", flag}

// Environ runs the user's shell as an interactive login shell that inherits own, and
// returns the variables that it then exports. It takes 5 s at most. The shell has
// no terminal and no input, and whatever it has started is ended, daemons too.
//
// The shell runs unconfined, so it inherits nothing that leads to an untrusted folder. That is put back afterwards.
func Environ(ctx context.Context, own []string, untrusted paths.Untrusted) ([]string, error) {
	given := environ.WithoutAny(own, untrusted)
	shell := cmp.Or(environ.Get(given, "SHELL"), accountShell())
	if shell == "" {
		return nil, errors.New("cannot tell which is the login shell; set SHELL")
	}
	if strings.Contains(shell, "/") && untrusted.Has(shell) {
		return nil, fmt.Errorf("the login shell %s lies where confined shells can write; set SHELL to another", shell)
	}
	late := fmt.Errorf("it took more than %v; %s", limit, advice)
	ctx, cancel := context.WithTimeoutCause(ctx, limit-cleanUp, late)
	defer cancel()
	env, err := run(ctx, shell, given)
	if err != nil {
		return nil, fmt.Errorf("the login shell %s gave no environment: %w", shell, err)
	}
	env = environ.Restore(env, own, given)
	for _, name := range incidental {
		env = environ.Unset(env, name)
		if environ.Get(own, name) != "" {
			env = append(env, name+"="+environ.Get(own, name))
		}
	}
	return env, nil
}

// accountShell returns the shell that /etc/passwd has for this user, if any.
func accountShell() string {
	accounts, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(accounts)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 7 && fields[2] == strconv.Itoa(os.Getuid()) {
			return fields[6]
		}
	}
	return ""
}

// run has the variables written to a named pipe. Start-up files may print to, redirect or
// close any descriptor that the shell inherits, and a file would put secrets on a disk.
func run(ctx context.Context, shell string, own []string) ([]string, error) {
	dir, err := os.MkdirTemp("", "shellhost-login-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	pipe, err := openPipe(filepath.Join(dir, "environ"))
	if err != nil {
		return nil, err
	}
	defer pipe.Close()

	shells := tracker.New("login", tracker.Options{OutputPerStream: 64 << 10})
	defer shells.Close()
	sh, err := shells.Start(ctx, command(shell, own, pipe.Name()))
	if err != nil {
		return nil, err
	}
	defer sh.Signal(syscall.SIGKILL) // An interactive shell ignores SIGTERM, and Close would wait for it.

	var env []string
	read := make(chan error, 1)
	go func() {
		var err error
		env, err = readVariables(pipe)
		read <- err
	}()
	select {
	case err := <-read:
		return env, err
	case <-ctx.Done():
	case <-sh.Done():
	}
	// This follows all that the shell has written, and ends the read. Closing a named pipe does not, on macOS.
	if _, err := pipe.WriteString("\x00\x00"); err != nil {
		return nil, err
	}
	if <-read == nil {
		return env, nil
	}
	return nil, cmp.Or(context.Cause(ctx), earlyExit(sh))
}

// openPipe makes a named pipe. It is opened for writing too, so that opening it waits for nobody.
func openPipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

func command(shell string, own []string, pipe string) tracker.Command {
	// Every common shell reads this alike. With >>, noclobber has no objection.
	line := "exec /usr/bin/env -0 " + end + "=1 >>'" + strings.ReplaceAll(pipe, "'", `'\''`) + "'"
	argv := []string{shell, "-l", "-i", "-c", line}
	if name := filepath.Base(shell); name == "csh" || name == "tcsh" { // They take -l only alone.
		argv = slices.Delete(argv, 1, 2)
	}
	// A login begins at home. In the workspace, the hooks of version managers would read a repository's files.
	dir := environ.Get(own, "HOME")
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		dir = "/"
	}
	env := environ.Set(environ.Unset(slices.Clone(own), end), flag, "1")
	return tracker.Command{Argv: argv, Dir: dir, Env: environ.Set(env, "PWD", dir), CloseStdin: true}
}

// readVariables reads what env -0 prints, up to the variable end. An empty entry makes it give up.
func readVariables(pipe io.Reader) ([]string, error) {
	var env []string
	r := bufio.NewReader(io.LimitReader(pipe, maxSize))
	for {
		entry, err := r.ReadString(0)
		entry = strings.TrimSuffix(entry, "\x00")
		switch {
		case err != nil || entry == "":
			return nil, errors.New("its list of variables is cut short")
		case entry == end+"=1":
			return env, nil
		}
		env = append(env, entry)
	}
}

// earlyExit says how a shell ended that never got to its command.
func earlyExit(sh *tracker.Shell) error {
	how := "it ended"
	switch s := sh.Snapshot(); {
	case s.Err != nil:
		return s.Err
	case s.Exit != nil && s.Exit.Signal == 0:
		how = fmt.Sprintf("it exited with code %d", s.Exit.Code)
	}
	// Only the last line is kept, and none of set -x, since start-up files handle secrets.
	stderr := bytes.TrimSpace(sh.Stderr())
	if last := string(stderr[bytes.LastIndexByte(stderr, '\n')+1:]); last != "" && last[0] != '+' {
		how += fmt.Sprintf(" (%q)", phrase.Clip(last, 200))
	}
	return fmt.Errorf("%s during start-up; %s", how, advice)
}
