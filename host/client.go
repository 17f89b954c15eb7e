package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/tracker"
)

// ErrUnknownTool means that none of the client's plugins offers the tool.
var ErrUnknownTool = errors.New("unknown tool")

// ClientOptions narrow a Client. The zero value gives it all that the Host has.
type ClientOptions struct {
	// Plugins names the plugins that it may use. Nil means all, and empty none.
	Plugins []string
	// Workspace is where its shells run. Empty means the Host's.
	Workspace string
	// Grants gives it, by the name of a plugin, a narrower grant than that plugin's own. The plugin's
	// Deny, Ask, Hide, Protect and Isolate apply as well. A grant that allows anything more is an error.
	Grants map[string]Grant
	// Ask answers this client's questions, before Config.Ask does. Nil leaves them to that.
	Ask AskFunc
}

// Client is one agent's use of a Host. No other client shares its shells or
// its plugin instances. It is safe for concurrent use.
type Client struct {
	host            *Host
	name, workspace string
	opts            ClientOptions
	launcher        *launch.Launcher
	events          event.Bus
	close           func() error
	done            chan struct{}

	// plugins is replaced under both Host.changing and mu.
	plugins atomic.Pointer[[]*instances]

	// aborted is done once Close has given the calls in flight their time to end.
	aborted context.Context
	abort   context.CancelCauseFunc
	// mu guards closed, so that no call is added to calls once Close has begun to wait.
	// No other lock is taken while it is held.
	mu     sync.Mutex
	closed bool
	calls  sync.WaitGroup
}

// Client returns a new client. The name, which no open client may have already,
// stands in logs, and picks its kept answers and the build caches of its confined shells.
func (h *Host) Client(name string, opts ClientOptions) (*Client, error) {
	if name == "" {
		return nil, errors.New("a client needs a name")
	}
	c, err := h.newClient(name, opts)
	if err != nil {
		return nil, fmt.Errorf("client %s: %w", name, err)
	}
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.closing.Err() != nil {
		return nil, ErrClosed
	}
	commit, err := c.bind(h.set)
	if err = cmp.Or(opts.checkNames(h.set.rules.Names()), err); err != nil {
		return nil, fmt.Errorf("client %s: %w", name, err)
	}
	if slices.ContainsFunc(h.Clients(), func(other *Client) bool { return other.name == name }) {
		return nil, fmt.Errorf("there is already a client named %s", name)
	}
	commit()
	h.mu.Lock()
	h.clients[name] = c
	h.mu.Unlock()
	h.output.add(c.launcher)
	return c, nil
}

// newClient returns a client with no plugins yet, which has nothing that must be closed.
func (h *Host) newClient(name string, opts ClientOptions) (c *Client, err error) {
	cfg := &h.cfg
	opts.Plugins = slices.Clone(opts.Plugins)
	opts.Grants = maps.Clone(opts.Grants)
	c = &Client{host: h, name: name, opts: opts, done: make(chan struct{}), events: event.Bus{Parent: &h.events}}
	if c.workspace, err = checkWorkspace(cmp.Or(opts.Workspace, cfg.Workspace)); err != nil {
		return nil, err
	}
	c.plugins.Store(new([]*instances))
	c.launcher = launch.New(launch.Options{
		Client: name, Workspace: c.workspace, Only: opts.Plugins, Narrower: opts.Grants, Events: &c.events, Audit: h.audit,
		Approvals: approval.Store(cfg.Approvals), HowToApprove: cfg.HowToApprove, Written: &h.written, Settled: h.loggedIn,
		Tracker: tracker.Options{
			RunningShells: cfg.Limits.RunningShells, FinishedShells: cfg.Limits.FinishedShells,
			OutputPerStream: cfg.Limits.OutputPerStream, OutputTotal: cfg.Limits.OutputTotal,
			Logger: cfg.Logger, Spawn: cfg.Spawn, Clock: cfg.Clock, NoSupervisor: cfg.NoSupervisor,
		},
	})
	c.aborted, c.abort = context.WithCancelCause(context.Background())
	c.close = sync.OnceValue(c.closeAll)
	return c, nil
}

// Name returns the client's name.
func (c *Client) Name() string { return c.name }

// Tracker returns the tracker of the client's shells. What is done through it
// passes no grant and is not audited.
func (c *Client) Tracker() *tracker.Tracker { return c.launcher.Tracker }

// Done is closed once the client has been closed, and its shells and calls have ended.
func (c *Client) Done() <-chan struct{} { return c.done }

// Tools returns the tools of the client's plugins.
func (c *Client) Tools(ctx context.Context) ([]Tool, error) {
	if err := c.host.Ready(ctx); err != nil {
		return nil, err
	}
	tools := []Tool{}
	for _, p := range c.current() {
		tools = append(tools, p.tools...)
	}
	return tools, nil
}

// find returns the plugin that offers a tool, and counts a call in to it, which must then be marked done.
func (c *Client) find(ctx context.Context, name string) (*instances, error) {
	if err := c.host.Ready(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var names []string
	for _, p := range c.current() {
		for _, tool := range p.tools {
			if tool.Name == name {
				p.calls.Add(1)
				return p, nil
			}
			names = append(names, tool.Name)
		}
	}
	return nil, fmt.Errorf("%w %q; there are: %s", ErrUnknownTool, phrase.Clip(name, maxToolName), cmp.Or(strings.Join(names, ", "), "none"))
}

// Check says by which rules a plugin may run a line, and runs nothing. If the
// grant refuses it, the error is an *abi.Refusal.
func (c *Client) Check(plugin, line string) (string, error) {
	<-c.host.loggedIn
	b, err := c.binding(plugin)
	if err != nil {
		return "", err
	}
	reason, refusal := b.Policy.Explain(policy.Normalize(line))
	if refusal != nil {
		return "", refusal
	}
	return reason, nil
}

// Terminate ends one of the client's shells for the operator, and audits that.
func (c *Client) Terminate(ctx context.Context, shellID string) error {
	if _, ok := c.launcher.Tracker.Get(shellID); ok {
		c.events.Publish(event.Event{Source: event.Source{Client: c.name}, What: event.Signal{ShellID: shellID, Signal: syscall.SIGTERM}})
	}
	return c.launcher.Tracker.Terminate(ctx, shellID)
}

// enter admits a call, which must then be marked done.
func (c *Client) enter() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.calls.Add(1)
	}
	return !c.closed
}

// Close ends the client's shells, withdraws its questions, and waits for its calls in flight. Those that
// wait on a shell report it terminated; one that goes on computing fails with ErrClosed.
func (c *Client) Close() error { return c.close() }

func (c *Client) closeAll() error {
	const patience = time.Second
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	defer close(c.done)
	c.launcher.Stop()
	timer := time.AfterFunc(patience, func() { c.abort(ErrClosed) })
	c.calls.Wait()
	timer.Stop()

	// This may wait for shells, so it is done before the host's mutex is taken.
	err := c.launcher.Tracker.Close()
	h := c.host
	h.changing.Lock()
	defer h.changing.Unlock()
	for _, p := range c.current() {
		if h.isLoaded() && p.module != nil { // Until then it has had no call, and so has no pool.
			p.pool().Close()
		}
	}
	h.output.remove(c.launcher)
	err = errors.Join(err, c.launcher.Close())
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.clients, c.name)
	return err
}
