package host

import (
	"context"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/login"
	"github.com/shellhost/shellhost/host/internal/policy"
)

// logIn moves every client to the environment of the user's login shell. The caller has the place in h.reloading.
func (h *Host) logIn(ctx context.Context) error {
	own := h.cfg.Environ
	env, err := login.Environ(ctx, own)
	if err != nil {
		return err
	}
	// The sandbox finds the host's own files by these, and tokens are withheld by their values too.
	for _, entry := range own {
		name, value, _ := strings.Cut(entry, "=")
		if name == "HOME" || name == "XDG_RUNTIME_DIR" || strings.HasPrefix(name, "SHELLHOST_") || slices.Contains(h.cfg.Secrets, name) {
			env = environ.Set(env, name, value)
		}
	}
	cfg := *h.set.cfg
	cfg.Environ = env
	sandboxes, err := cfg.sandboxes()
	if err == nil {
		err = sandboxes.Check()
	}
	if err != nil {
		return err
	}
	return h.replace(&pluginSet{cfg: &cfg, plugins: h.set.plugins, sandboxes: sandboxes})
}

// logWithheld tells the operator which secrets the shells of open grants lack. Closed ones inherit next to nothing.
func (s *pluginSet) logWithheld() {
	var names []string
	for _, p := range s.plugins {
		if !policy.IsOpen(p.Grant.Allow) {
			continue
		}
		if rules, err := policy.New(p.Grant.rules(p.Name), s.cfg.scope(s.cfg.Workspace)); err == nil {
			names = append(names, rules.Withheld()...)
		}
	}
	slices.Sort(names)
	if len(names) > 0 {
		s.cfg.Logger.Info("shells do not inherit these secrets, unless passEnv names them", "names", strings.Join(slices.Compact(names), ","))
	}
}
