package launch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/login"
)

// LoginEnviron returns the environment of the user's login shell, which runs outside any sandbox.
func (r *Rules) LoginEnviron(ctx context.Context) ([]string, error) {
	if path := r.sandboxes.ExposedStartUp(); path != "" {
		return nil, fmt.Errorf("confined shells can change its start-up file %s, so it was not run; use --sandbox or isolate: true, which protect that file", path)
	}
	own := r.cfg.Environ
	env, err := login.Environ(ctx, own, r.untrusted(r.cfg.Workspace))
	if err != nil {
		return nil, err
	}
	// The sandbox finds the host's own files by these, and tokens are withheld by their values too.
	for _, entry := range own {
		name, value, _ := strings.Cut(entry, "=")
		if name == "HOME" || name == "XDG_RUNTIME_DIR" || strings.HasPrefix(name, "SHELLHOST_") || slices.Contains(r.cfg.Secrets, name) {
			env = environ.Set(env, name, value)
		}
	}
	return env, nil
}

// LogWithheld tells the operator which secrets the shells of open grants lack. Closed ones inherit next to nothing.
func (r *Rules) LogWithheld() {
	var names []string
	for _, g := range r.cfg.Grantees {
		if !grant.IsOpen(g.Grant) {
			continue
		}
		if terms, err := grant.NewTerms(g.Name, g.Grant, nil, r.scope(r.cfg.Workspace)); err == nil {
			names = append(names, terms.Policy.Withheld()...)
		}
	}
	if len(names) > 0 {
		slices.Sort(names)
		r.cfg.Logger.Info("shells do not inherit these secrets, unless passEnv names them", "names", strings.Join(slices.Compact(names), ","))
	}
}
