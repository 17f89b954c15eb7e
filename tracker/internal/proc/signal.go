package proc

import (
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// SignalAll sends the signals to every process of the tree, and reports whether it reached any.
// It is for SIGTERM and SIGKILL: a tree that the host cannot see well enough is left to Purge.
func (p *Process) SignalAll(signals ...syscall.Signal) (reached bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	tree, seen := p.members(true)
	for _, sig := range signals {
		// A signal to the group also reaches what was forked since the tree was read.
		toGroup := p.signalGroup(tree, p.pid, sig)
		reached = reached || toGroup
		for _, m := range tree {
			if (!toGroup || m.group != p.pid || sig == unix.SIGKILL) && m.signal(sig) {
				reached = true
			}
		}
	}
	if seen != seesAll && p.conn != nil && (!reached || signals[0] == unix.SIGKILL) {
		p.purge()
		reached = true
	}
	p.resume()
	return reached
}

// SignalGroup signals the terminal's foreground group, or else the process's
// own, and reports whether it reached anything.
func (p *Process) SignalGroup(sig syscall.Signal) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	tree, _ := p.members(true)
	return p.signalGroup(tree, p.foreground(), sig) || p.signalGroup(tree, p.pid, sig)
}

// signalGroup signals a group only while it has a member in the tree. Groups do
// not span sessions, and the tree has its own, so the whole group is then in it.
func (p *Process) signalGroup(tree []member, group int, sig syscall.Signal) bool {
	ours := group == p.pid && !p.exited || slices.ContainsFunc(tree, func(m member) bool { return m.group == group && m.signal(0) })
	return ours && group > 1 && unix.Kill(-group, sig) == nil
}

// Purge is for a tree that forks faster than SignalAll can follow, or hides from it. The
// supervisor kills it from within, and is not used again.
func (p *Process) Purge() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.purge()
}

func (p *Process) purge() {
	if p.conn != nil {
		p.conn.garbage = maxGarbage
		p.conn.hangUp()
	}
}

// ResumeSupervisor wakes the supervisor, in case the shell has stopped it.
func (p *Process) ResumeSupervisor() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.resume()
}

func (p *Process) resume() {
	if p.conn != nil {
		p.conn.resume()
	}
}
