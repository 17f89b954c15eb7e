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
	var shells []Shell
	err := askAll(ctx, dir, opList, func(socket string, r reply, err error) {
		if err != nil {
			warn(fmt.Errorf("the host with pid %d: %w", pidOf(socket), err))
		}
		for _, shell := range r.Shells {
			shell.socket = socket
			shells = append(shells, shell)
		}
	})
	slices.SortStableFunc(shells, func(a, b Shell) int { return cmp.Compare(a.StartTime, b.StartTime) })
	return shells, err
}

// askAll sends a request that has one reply to every host at once, and then passes
// the outcomes to handle, in turn. It leaves out dead hosts, and clears their sockets.
func askAll(ctx context.Context, dir, op string, handle func(socket string, r reply, err error)) error {
	folder, err := openDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer folder.Close()
	paths, err := sockets(folder)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("no answer in %v; is it stopped?", listTimeout))
	defer cancel()
	replies := make([]reply, len(paths))
	errs := make([]error, len(paths))
	var asking sync.WaitGroup
	for i, path := range paths {
		asking.Go(func() { replies[i], errs[i] = askOnce(ctx, path, request{Op: op}) })
	}
	asking.Wait()

	var dead []string
	for i, err := range errs {
		if errors.Is(err, syscall.ECONNREFUSED) {
			dead = append(dead, paths[i])
		} else if !isGone(err) {
			handle(paths[i], replies[i], err)
		}
	}
	clearDead(folder, dead)
	return nil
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
	_, err := askOnce(ctx, shell.socket, request{Op: opKill, ID: shell.ID})
	return err
}

// ErrHostGone means that a host has exited since it was listed.
var ErrHostGone = errors.New("the host has exited")

func isGone(err error) bool {
	return errors.Is(err, ErrHostGone) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
}

// askOnce sends a request that has one reply.
func askOnce(ctx context.Context, socket string, req request) (last reply, err error) {
	err = ask(ctx, socket, req, func(r reply) error {
		last = r
		return nil
	})
	return last, err
}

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
		return ErrHostGone
	}
	return err
}
