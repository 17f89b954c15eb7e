package approval

import (
	"github.com/shellhost/shellhost/host/internal/grant"
)

// Widens reports whether a yes gives the sandbox more. The needs of an unconfined command last only for its one run.
func (q Question) Widens() bool { return q.Needs.Len() > 0 && !q.Unconfined }

// IsAboutCommand reports whether the answer decides if the command may run, and not only what it may reach.
func (q Question) IsAboutCommand() bool { return q.Destination == "" && (!q.Widens() || q.AlsoRun) }

// ForCommand returns the question that is left once the sandbox has its needs.
func (q Question) ForCommand() Question {
	if q.Widens() {
		q.Needs = grant.Needs{}
		q.AlsoRun = false
	}
	return q
}

// pieces returns the answers that are kept for q. Each need is one, so that it can be named, and taken back, by itself.
func (q Question) pieces() (all []Question) {
	if !q.Widens() || q.AlsoRun {
		all = append(all, q.ForCommand().covered())
	}
	for _, need := range grant.Split(q.Needs) {
		all = append(all, Question{Client: q.Client, Plugin: q.Plugin, Workspace: q.Workspace, Needs: need})
	}
	return all
}

// Agreed returns the needs to which the user has agreed for the client, plugin and workspace of q.
func (d *Desk) Agreed(q Question) grant.Needs {
	d.mu.Lock()
	all := []grant.Needs{d.given[q.Plugin]}
	d.mu.Unlock()
	answers, _ := d.store.List() // Decide reports the trouble.
	for _, kept := range answers {
		if kept.Client == q.Client && kept.Plugin == q.Plugin && kept.Workspace == q.Workspace {
			all = append(all, kept.Needs)
		}
	}
	return grant.Join(all...)
}

// ForgetNeeds ends each once that a plugin's needs have had.
func (d *Desk) ForgetNeeds(plugin string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.given, plugin)
}

// unanswered returns q without the needs that the user has agreed to, and whether anything is left to ask.
func (d *Desk) unanswered(q Question) (_ Question, left bool) {
	if !q.Widens() {
		return q, true
	}
	rest := grant.Beyond(q.Needs, d.Agreed(q))
	if rest.Len() == 0 {
		return q.ForCommand(), q.AlsoRun
	}
	q.Needs = rest
	return q, true
}

// takeBack ends each once that a no to q overrules. The caller holds d.mu.
func (d *Desk) takeBack(q Question) {
	given := d.given[q.Plugin]
	switch {
	case q.Destination != "":
		d.given[q.Plugin] = grant.Except(given, grant.Reaching(given, q.Destination))
	case q.Widens():
		d.given[q.Plugin] = grant.Except(given, q.Needs)
	}
}
