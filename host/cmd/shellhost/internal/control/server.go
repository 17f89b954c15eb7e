package control

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

const (
	requestTimeout = 10 * time.Second
	// closeTimeout lets a follower take the last output of shells that have just been ended.
	closeTimeout = 250 * time.Millisecond
	// maxCommand keeps a list of a thousand long scripts small.
	maxCommand = 4096
)

// Settings are what a Server knows of its host, beyond the host itself.
type Settings struct {
	// Config is the absolute path of the file that a reload reads, which may not exist yet.
	Config string
	// Approvals is where the host keeps answers.
	Approvals host.Approvals
	// Reload has the host read its configuration and modules again.
	Reload func(context.Context) (Reloaded, error)
}

// Server answers the operator on behalf of one host.
type Server struct {
	host     *host.Host
	settings Settings
	uid      int
	listener *net.UnixListener
	serving  sync.WaitGroup
	hangUp   context.CancelFunc
}

// Listen makes a socket for h in dir, and dir if need be, and serves until Close.
func Listen(dir string, h *host.Host, settings Settings) (*Server, error) {
	return listen(dir, h, settings, os.Geteuid())
}

func listen(dir string, h *host.Host, settings Settings, uid int) (*Server, error) {
	// The pid alone would not do: containers that share the folder repeat pids.
	path := filepath.Join(dir, fmt.Sprintf("%d-%s%s", os.Getpid(), strings.ToLower(rand.Text()[:6]), socketSuffix))
	if most := len(unix.RawSockaddrUnix{}.Path) - 1; len(path) > most {
		return nil, fmt.Errorf("a socket's path has at most %d bytes, and %s has %d; name a shorter folder in %s", most, path, len(path), DirEnv)
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%w; name another folder in %s", err, DirEnv)
	}
	folder, err := openDir(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()

	// On a file system without locks nothing is ever cleared, so none is needed.
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_SH)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	unlock(folder)
	if err != nil {
		return nil, err
	}
	if paths, err := sockets(folder); err == nil {
		mayLive := func(p string) bool { return pidOf(p) <= 0 || !errors.Is(syscall.Kill(pidOf(p), 0), syscall.ESRCH) }
		clearDead(folder, slices.DeleteFunc(paths, mayLive))
	}

	ctx, hangUp := context.WithCancel(context.Background())
	s := &Server{host: h, settings: settings, uid: uid, listener: listener, hangUp: hangUp}
	s.serving.Go(func() { s.accept(ctx) })
	return s, nil
}

// Close removes the socket and ends its connections.
func (s *Server) Close() error {
	err := s.listener.Close()
	defer s.hangUp()
	defer time.AfterFunc(closeTimeout, s.hangUp).Stop()
	s.serving.Wait()
	return err
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.AcceptUnix()
		switch {
		case err == nil:
			s.serving.Go(func() { s.serve(ctx, conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			// Out of descriptors, most likely: just when the operator is needed.
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func (s *Server) serve(ctx context.Context, conn *net.UnixConn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	// Looked at before the request is read, so that the peer cannot choose the moment.
	notOperator := checkOperator(conn)
	replies := json.NewEncoder(conn)
	var last reply
	req, err := s.receive(conn)
	if err == nil && (req.Op == opAnswer || req.Op == opReload) {
		err = notOperator
	}
	if err == nil {
		s.serving.Go(func() {
			defer cancel()
			_, _ = io.Copy(io.Discard, conn) // only to see the operator leave
		})
		last, err = s.handle(ctx, req, replies)
	}
	last.Done = true
	if err != nil {
		last = reply{Error: err.Error()}
	}
	_ = replies.Encode(last) // the operator may have left
}

// handle does what a request asks, and returns the last of its replies.
func (s *Server) handle(ctx context.Context, req request, replies *json.Encoder) (reply, error) {
	switch client, shell := s.find(req.ID); {
	case req.Op == opList:
		return reply{Shells: s.list()}, nil
	case req.Op == opDescribe:
		return reply{Host: s.describe()}, nil
	case req.Op == opAnswer:
		return reply{}, s.host.Answer(req.ID, req.Answer)
	case req.Op == opReload:
		reloaded, err := s.settings.Reload(ctx)
		return reply{Reloaded: &reloaded}, err
	case req.Op != opLogs && req.Op != opKill:
		return reply{}, fmt.Errorf("this host does not know the request %q; if it is older than this command, restart it", req.Op)
	case shell == nil:
		return reply{}, fmt.Errorf("its host no longer knows shell %s", req.ID)
	case req.Op == opLogs:
		return reply{}, sendLogs(ctx, shell, req.LogOptions, func(c Chunk) error { return replies.Encode(reply{Chunk: &c}) })
	default: // An operator who stops waiting has not changed their mind.
		return reply{}, client.Terminate(context.WithoutCancel(ctx), req.ID)
	}
}

func (s *Server) describe() *Host {
	described := &Host{Config: s.settings.Config, Approvals: s.settings.Approvals}
	for _, q := range s.host.Questions() {
		described.Questions = append(described.Questions, Question{Question: q, Text: q.String()})
	}
	return described
}

func (s *Server) receive(conn *net.UnixConn) (req request, err error) {
	if err := conn.SetReadDeadline(time.Now().Add(requestTimeout)); err != nil {
		return req, err
	}
	// Read before refusing: closing on unread input would reset the connection, and lose the reason.
	err = json.NewDecoder(io.LimitReader(conn, 4096)).Decode(&req)
	if refusal := checkPeer(conn, s.uid); refusal != nil {
		return request{}, refusal
	}
	return req, errors.Join(err, conn.SetReadDeadline(time.Time{}))
}

func (s *Server) list() []Shell {
	var shells []Shell
	for _, client := range s.host.Clients() {
		for _, snapshot := range client.Tracker().List() {
			entry := Shell{Process: translate.Process(snapshot, tracker.Unstable.Clock(client.Tracker()).Now(), maxCommand), Client: client.Name(), HostPID: os.Getpid()}
			entry.PID = snapshot.PID // The operator is outside the sandbox.
			if shell, ok := client.Tracker().Get(snapshot.ID); ok && snapshot.Status == tracker.StatusRunning {
				entry.WaitingForInput = tracker.Unstable.WaitingForInput(shell)
			}
			shells = append(shells, entry)
		}
	}
	return shells
}

func (s *Server) find(id string) (*host.Client, *tracker.Shell) {
	for _, client := range s.host.Clients() {
		if shell, ok := client.Tracker().Get(id); ok {
			return client, shell
		}
	}
	return nil, nil
}
