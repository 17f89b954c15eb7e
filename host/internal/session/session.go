// Package session carries a folder, variables and functions from one shell to the next.
//
// A session's state lives in the host's memory, as data. For each command the host writes a
// file with a script that restores it, which the shell runs first. At its end the shell appends
// a dump of its state to that file, and the host parses the dump and removes the file.
package session

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
)

const (
	maxSessions = 64
	// maxState bounds the names and values that one session keeps, in bytes.
	maxState = 1 << 20
)

// Set has the sessions of one client and plugin. It is safe for concurrent use.
type Set struct {
	workspace string

	mu       sync.Mutex // guards what follows, and the fields of each session
	sessions map[string]*session
}

type session struct {
	dir   string
	state *state
	// Its runs are numbered as they begin. begun is the last number given out, running has those
	// that have not ended, and newest is the highest of those that ended after having started.
	begun, newest uint64
	running       []uint64
}

// NewSet returns the sessions of a client with that workspace.
func NewSet(workspace string) *Set { return &Set{workspace: workspace} }

// Dir returns the session's folder, or "" if it has none yet.
func (s *Set) Dir(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.sessions[name]; found != nil {
		return found.dir
	}
	return ""
}

// Lost sends the session back to the workspace, since its folder is gone. It keeps the rest.
func (s *Set) Lost(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.sessions[name]; found != nil {
		found.dir = ""
	}
}

// Run is one command of a session.
type Run struct {
	set     *Set
	name    string
	session *session
	number  uint64

	dialect  dialect
	confined bool
	before   *state
	env      []string // what the host and the request gave the shell
	own      map[string]string
	file     file

	ended        sync.Once
	cwd, warning string
}

// Begin changes cmd to begin in the session's state and to save it. The policy and the sandbox must
// have finished with cmd. own is the request's env, which applies on top.
// The error is an *abi.Refusal unless the machine is at fault.
func (s *Set) Begin(name string, cmd *tracker.Command, own map[string]string, folder Folder) (*Run, error) {
	if cmd.Line == "" {
		return nil, abi.Refuse(abi.CodeInvalid, "session needs command: argv runs with no shell, so it has no state to keep")
	}
	r := &Run{set: s, name: name, confined: folder.Confined, env: cmd.Env, own: own}
	var err error
	if r.dialect, err = dialectOf(cmd.Shell); err != nil {
		return nil, err
	}
	if err := s.admit(r); err != nil {
		return nil, err
	}
	if r.before.confined && !r.confined {
		r.before = new(state)
		r.warning = fmt.Sprintf("session %q kept only its folder, since a confined shell left its state and this one is not confined", name)
	}
	r.file = newFile(folder)
	if err := r.prepare(cmd); err != nil {
		r.End(tracker.Snapshot{})
		return nil, fmt.Errorf("cannot pass on the session's state: %w", err)
	}
	return r, nil
}

// admit gives a run its session, its number and the state to begin in.
func (s *Set) admit(r *Run) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.sessions[r.name]
	if found == nil {
		if len(s.sessions) >= maxSessions {
			return abi.Refuse(abi.CodeLimit, "a plugin may have %d sessions; use one that it has, such as %q, or none",
				maxSessions, slices.Min(slices.Collect(maps.Keys(s.sessions))))
		}
		if s.sessions == nil {
			s.sessions = map[string]*session{}
		}
		found = &session{state: new(state)}
		s.sessions[r.name] = found
	}
	found.begun++
	found.running = append(found.running, found.begun)
	r.session = found
	r.number = found.begun
	r.before = found.state
	return nil
}

// End takes the state that the shell has left. Call it once the shell has exited, or with a zero
// Snapshot if nothing started. It returns the session's folder, and a warning if state could not
// be kept. Later calls only return the same.
func (r *Run) End(final tracker.Snapshot) (cwd, warning string) {
	r.ended.Do(func() {
		var after *state
		var dir string
		if ranToItsEnd(final) {
			var err error
			if after, dir, err = r.collect(); err != nil {
				r.warn(fmt.Sprintf("session %q stays as it was before this command: %v", r.name, err))
			}
		}
		r.file.remove()
		r.cwd = r.set.finish(r, final.Exit != nil || final.InnerPID != 0, after, dir)
		r.before = nil
		r.env = nil
		r.own = nil
	})
	return r.cwd, r.warning
}

func ranToItsEnd(s tracker.Snapshot) bool {
	return s.Exit != nil && s.Exit.Signal == 0 && s.Status != tracker.StatusTerminated && !s.TimedOut && s.Exceeded == ""
}

func (r *Run) warn(text string) {
	if r.warning != "" {
		r.warning += "; "
	}
	r.warning += text
}

var errTooLarge = fmt.Errorf("its variables and functions would pass the limit of %d MiB; keep large values in files", maxState>>20)

// collect returns the state that the shell left, which is nil if it left none.
func (r *Run) collect() (after *state, dir string, err error) {
	text, err := r.file.read()
	if err != nil {
		return nil, "", err
	}
	d, err := parseDump(text, r.dialect)
	if errors.Is(err, errNoDump) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	after = r.stateAfter(d)
	if after.size() > maxState {
		return nil, "", errTooLarge
	}
	if lost := r.before.functionsAmong(d.unrestored); lost != "" {
		r.warn(fmt.Sprintf("session %q lost functions that bash could not read back; define them again: %s", r.name, lost))
	}
	return after, d.dir, nil
}

// finish records the end of a run, and returns the session's folder.
func (s *Set) finish(r *Run, started bool, after *state, dir string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := r.session
	if after != nil && r.number > own.newest && r.number == slices.Max(own.running) {
		own.state = after
		own.dir = dir
	}
	own.running = slices.DeleteFunc(own.running, func(number uint64) bool { return number == r.number })
	if started {
		own.newest = max(own.newest, r.number)
	} else if own.newest == 0 && len(own.running) == 0 { // A session in which nothing ever ran does not count towards the limit.
		delete(s.sessions, r.name)
	}
	return cmp.Or(own.dir, s.workspace)
}
