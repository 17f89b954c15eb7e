package grant

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/policy"
)

// Terms are a grant made ready for one plugin in one workspace. They never change: a reload makes new ones.
type Terms struct {
	Plugin string
	// Grant is the plugin's, or the client's narrower one.
	Grant Grant
	// Confine has its defaults filled in. It is nil if the shells are not confined.
	Confine *Confine
	// Policy turns requests into commands.
	Policy *policy.Policy

	rules policy.Grant
	scope policy.Scope
}

// NewTerms checks a plugin's grant. Unless narrower is nil, that takes its place, and must allow nothing more.
func NewTerms(plugin string, g Grant, narrower *Grant, scope policy.Scope) (t *Terms, err error) {
	t = &Terms{Plugin: plugin, Grant: g, rules: g.rules(plugin), scope: scope}
	if t.Confine, err = Confinement(g); err != nil {
		return nil, err
	}
	if narrower != nil {
		if err := t.narrow(*narrower); err != nil {
			return nil, err
		}
	}
	t.scope.Unconfined = t.Confine == nil
	t.rules.AsksForNeeds = t.Confine != nil && t.Confine.Ask
	t.Policy, err = policy.New(t.rules, t.scope)
	return t, err
}

func (t *Terms) narrow(g Grant) error {
	inner, err := Confinement(g)
	if err != nil {
		return fmt.Errorf("the client's grant: %w", err)
	}
	rules, err := policy.Narrow(g.rules(t.Plugin), t.rules)
	switch {
	case g.AllShells && !t.Grant.AllShells:
		err = errors.New("it has AllShells")
	case err != nil || t.Confine == nil || !CanStart(g):
	case inner == nil:
		err = errors.New("it is not confined")
	default:
		inner.inherit(*t.Confine)
		err = Within(*inner, *t.Confine, t.scope.Workspace)
	}
	if err != nil {
		return fmt.Errorf("the client's grant must be within the plugin's, but %w", err)
	}
	t.Grant = g
	t.Confine = inner
	t.rules = rules
	return nil
}

// inherit adds what a narrower confinement need not repeat of a wider one.
func (c *Confine) inherit(outer Confine) {
	c.Hide = slices.Concat(c.Hide, outer.Hide)
	if len(c.Write) > 0 {
		c.Protect = slices.Concat(c.Protect, outer.Protect)
	}
	if c.Isolate == nil && outer.Isolate != nil && *outer.Isolate {
		c.Isolate = outer.Isolate
	}
}

// Permits checks the parts of a request that are not the policy's.
func (t *Terms) Permits(req *abi.StartRequest) *abi.Refusal {
	unconfined := req.Unconfined && t.Confine != nil
	switch {
	case req.Session != "" && unconfined:
		return abi.Refuse(abi.CodeInvalid, "an unconfined command has no session; leave session out, and give cwd and env")
	case req.Session != "" && !IsOpen(t.Grant):
		return abi.Refuse(abi.CodeDenied, "%s may not use session: that needs a grant which allows any command; give cwd instead", t.Plugin)
	case req.Session != "" && t.scope.Hooked:
		return abi.Refuse(abi.CodeDenied, "this host runs its commands elsewhere, where it cannot keep a session; give cwd and env instead")
	case unconfined && !t.Confine.Ask:
		return abi.Refuse(abi.CodeDenied, "%s may not ask to run a command unconfined: its grant lacks confine.ask, which the user can set; leave unconfined out", t.Plugin)
	}
	return nil
}

// Outside returns the policy for a command that leaves its confinement. Its shell, its programs and the
// code that they load come from no folder that a confined shell can write, so what runs is what the user was shown.
func (t *Terms) Outside(untrusted paths.Untrusted) (*policy.Policy, *abi.Refusal) {
	rules, scope := t.rules, t.scope
	rules.BinPath = slices.DeleteFunc(slices.Clone(rules.BinPath), func(dir string) bool { return untrusted.Has(paths.Abs(scope.Workspace, dir)) })
	scope.Environ = environ.WithoutCode(scope.Environ, untrusted)
	scope.Untrusted = untrusted
	scope.Unconfined = true
	p, err := policy.New(rules, scope)
	if err == nil && !scope.Hooked && untrusted.Has(p.Shell()) {
		err = fmt.Errorf("the shell %s is missing, or lies where confined shells can write; ask the user to set shell to one that does not", p.Shell())
	}
	if err != nil {
		return nil, abi.Refuse(abi.CodeDenied, "%s may not run a command outside the sandbox: %v", t.Plugin, err)
	}
	return p, nil
}

// TempDir returns the TMPDIR that the shells inherit, or else the folder that programs use without one.
func (t *Terms) TempDir() string { return cmp.Or(environ.Get(t.Policy.Environ(), "TMPDIR"), "/tmp") }

// Started is how a shell was started.
type Started struct {
	Terms *Terms
	// Asked means that the user agreed to it, and Unconfined that it left its confinement so.
	Asked, Unconfined bool
}

// Stale says why these terms would not start a live shell as it is, or returns "" if they would.
// sameSandbox means that later starts share its sandbox, which has so followed them.
func (t *Terms) Stale(was Started, req *abi.StartRequest, sameSandbox bool) string {
	if t == was.Terms {
		return ""
	}
	_, refusal := t.Policy.Start(req)
	if refusal = cmp.Or(refusal, t.Permits(req)); refusal != nil {
		return refusal.Message
	}
	switch {
	case t.Policy.Asks(req) && !was.Asked:
		return "its command now needs the user's approval"
	case t.Confine == nil || sameSandbox || was.Unconfined:
		return ""
	case was.Terms.Confine == nil:
		return "its plugin's shells are now confined"
	}
	// A running sandbox follows a reload in these.
	running := *was.Terms.Confine
	running.Ask = t.Confine.Ask
	running.Publish = t.Confine.Publish
	if running.Loopback && t.Confine.Loopback {
		running.Reach = t.Confine.Reach
	}
	if err := Within(running, *t.Confine, t.scope.Workspace); err != nil {
		return "its plugin's shells are now confined more tightly: " + err.Error()
	}
	return ""
}
