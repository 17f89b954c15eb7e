package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// listTimeout keeps one stopped host from hiding all the others.
	listTimeout = 3 * time.Second
	// killTimeout is well past the time after which a host reports failure itself.
	killTimeout = 20 * time.Second
)

// List returns the shells of every host with a socket in dir, oldest first, and
// clears the sockets of dead hosts. It calls warn for each host that does not answer.
func List(ctx context.Context, dir string, warn func(error)) ([]Shell, error) {
	folder, err := openDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	paths, err := sockets(folder)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("no answer in %v; is it stopped?", listTimeout))
	defer cancel()
	lists, errs := make([][]Shell, len(paths)), make([]error, len(paths))
	var asking sync.WaitGroup
	for i, path := range paths {
		asking.Go(func() {
			errs[i] = ask(ctx, path, request{Op: opList}, func(r reply) error {
				for _, shell := range r.Shells {
					shell.socket = path
					lists[i] = append(lists[i], shell)
				}
				return nil
			})
		})
	}
	asking.Wait()

	var dead []string
	for i, err := range errs {
		switch {
		case errors.Is(err, syscall.ECONNREFUSED):
			dead = append(dead, paths[i])
		case err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errHostGone):
			warn(fmt.Errorf("the host with pid %d: %w", pidOf(paths[i]), err))
		}
	}
	clearDead(folder, dead)
	shells := slices.Concat(lists...)
	slices.SortStableFunc(shells, func(a, b Shell) int { return cmp.Compare(a.StartTime, b.StartTime) })
	return shells, nil
}

// Match returns the shells whose ids begin with prefix, in either case.
func Match(shells []Shell, prefix string) []Shell {
	prefix = strings.ToLower(prefix)
	return slices.DeleteFunc(slices.Clone(shells), func(s Shell) bool { return !strings.HasPrefix(s.ID, prefix) })
}

// Logs passes the retained output of a shell from List to emit. It moves no
// plugin's place in that output.
func Logs(ctx context.Context, shell Shell, opts LogOptions, emit func(Chunk) error) error {
	return ask(ctx, shell.socket, request{Op: opLogs, ID: shell.ID, LogOptions: opts}, func(r reply) error {
		if r.Chunk == nil {
			return nil
		}
		return emit(*r.Chunk)
	})
}

// Kill terminates a shell from List, and returns once all that it started is gone.
func Kill(ctx context.Context, shell Shell) error {
	ctx, cancel := context.WithTimeoutCause(ctx, killTimeout, fmt.Errorf("its host gave no answer in %v", killTimeout))
	defer cancel()
	return ask(ctx, shell.socket, request{Op: opKill, ID: shell.ID}, func(reply) error { return nil })
}

var errHostGone = errors.New("the host has exited")

// ask sends one request, and passes each reply to handle.
func ask(ctx context.Context, socket string, req request, handle func(reply) error) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := checkPeer(conn, os.Geteuid()); err != nil {
		return err
	}
	err = json.NewEncoder(conn).Encode(req)
	for replies := json.NewDecoder(conn); err == nil; {
		var r reply
		if err = replies.Decode(&r); err != nil {
			break
		}
		if r.Error != "" {
			return errors.New(r.Error)
		}
		if err := handle(r); err != nil || r.Done {
			return err
		}
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return errHostGone
	}
	return err
}
