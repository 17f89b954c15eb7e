package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shellhost/shellhost/host"
)

const (
	// answerTimeout is past the time that a host waits for the approvals file's lock.
	answerTimeout = 20 * time.Second
	// reloadTimeout leaves time to compile many large modules.
	reloadTimeout = 10 * time.Minute
)

// Host is a running host as the operator sees it.
type Host struct {
	// Config and Approvals are those of its Settings.
	Config    string         `json:"config,omitempty"`
	Approvals host.Approvals `json:"approvals,omitempty"`
	Questions []Question     `json:"questions,omitempty"`

	PID int `json:"-"`
	// Err says why the host has not described itself, and is nil if it has.
	Err    error `json:"-"`
	socket string
}

// Question is a question that is open.
type Question struct {
	host.Question
	// Text is the whole question in its host's words. The fields may
	// not be: a later release can have more, and JSON alters what is not UTF-8.
	Text string `json:"text"`
}

// Reloaded is the outcome of a reload that succeeded.
type Reloaded struct {
	// Config is the file that was read, or empty if there is none.
	Config  string       `json:"config,omitempty"`
	Plugins []string     `json:"plugins,omitempty"`
	Stale   []StaleShell `json:"stale,omitempty"`
	// Warnings name the settings that wait for a restart, among other things.
	Warnings []string `json:"warnings,omitempty"`
}

// StaleShell is a host.StaleShell.
type StaleShell struct {
	ID      string `json:"id"`
	Client  string `json:"client"`
	Command string `json:"command"`
	Reason  string `json:"reason"`
}

// Hosts returns the live hosts that have a socket in dir, and clears the sockets of dead ones.
func Hosts(ctx context.Context, dir string) (hosts []Host, err error) {
	err = askAll(ctx, dir, opDescribe, func(socket string, r reply, err error) {
		var h Host
		if r.Host != nil {
			h = *r.Host
		}
		h.PID = pidOf(socket)
		h.Err = err
		h.socket = socket
		hosts = append(hosts, h)
	})
	return hosts, err
}

// Answer answers one of the host's questions, and returns host.ErrNoQuestion if that has closed.
// An id stands for one text, and is not used again, so the answer is to what Hosts returned.
func (h Host) Answer(ctx context.Context, id string, answer host.Answer) error {
	_, err := h.change(ctx, request{Op: opAnswer, ID: id, Answer: answer}, answerTimeout)
	if errors.Is(err, ErrHostGone) || err != nil && err.Error() == host.ErrNoQuestion.Error() {
		return host.ErrNoQuestion
	}
	return err
}

// Reload has the host read its configuration and modules again.
func (h Host) Reload(ctx context.Context) (Reloaded, error) {
	r, err := h.change(ctx, request{Op: opReload}, reloadTimeout)
	if r.Reloaded == nil {
		return Reloaded{}, err
	}
	return *r.Reloaded, err
}

func (h Host) change(ctx context.Context, req request, timeout time.Duration) (reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %v; is it stopped?", timeout))
	defer cancel()
	r, err := askOnce(ctx, h.socket, req)
	if isGone(err) || err != nil && err.Error() == host.ErrClosed.Error() {
		err = ErrHostGone
	}
	return r, err
}
