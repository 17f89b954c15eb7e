package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// Within returns nil if shells under g can do nothing that those under outer
// cannot. Otherwise its error begins with the key that allows more. Links are resolved.
func (g Grant) Within(outer Grant, workspace string) error {
	g = g.resolved(workspace)
	outer = outer.resolved(workspace)
	return cmp.Or(g.filesWithin(outer), g.networkWithin(outer))
}

// resolved returns a copy whose paths are where they lead, and whose Isolate is set.
func (g Grant) resolved(workspace string) Grant {
	isolated := g.Loopback || len(g.Protect) > 0 || g.Isolate != nil && *g.Isolate
	for _, list := range []*[]string{&g.Write, &g.Hide, &g.Protect, &g.Show} {
		var targets []string
		for _, path := range *list {
			path = paths.Abs(workspace, path)
			if list == &g.Hide {
				_, covered := paths.Covering(append([]string{sharedMemory}, g.Write...), path)
				isolated = isolated || covered
			}
			targets = append(targets, paths.Follow(path).Target)
		}
		*list = targets
	}
	g.Isolate = &isolated
	return g
}

// opensUp reports whether one of the write paths lies in a folder that is hidden or protected, and so opens up path there.
func opensUp(write []string, folder, path string) bool {
	return slices.ContainsFunc(write, func(w string) bool { return paths.Within(folder, w) && paths.Within(w, path) })
}

func (g Grant) filesWithin(outer Grant) error {
	for _, path := range g.Write {
		if !paths.WithinAny(outer.Write, path) {
			return fmt.Errorf("write has %s, which the wider grant cannot write", path)
		}
		closed := slices.Concat(outer.Hide, outer.Protect)
		for dir := path; *outer.Isolate && dir != "/"; dir = filepath.Dir(dir) {
			if name := filepath.Base(dir); name == ".git" && dir != path || slices.Contains(launchers, name) {
				closed = append(closed, dir)
			}
		}
		for _, folder := range closed {
			if paths.Within(folder, path) && !opensUp(outer.Write, folder, path) {
				return fmt.Errorf("write has %s, but the wider grant hides or protects %s", path, folder)
			}
		}
	}
	for _, path := range outer.Hide {
		if !paths.WithinAny(g.Hide, path) {
			return fmt.Errorf("hide lacks %s, which the wider grant hides", path)
		}
	}
	for _, path := range g.Show {
		if !paths.WithinAny(outer.Show, path) {
			return fmt.Errorf("show has %s, which the wider grant does not show", path)
		}
	}
	for _, path := range outer.Protect {
		if paths.WithinAny(g.Write, path) && !paths.WithinAny(g.Protect, path) && !paths.WithinAny(g.Hide, path) {
			return fmt.Errorf("protect lacks %s, which the wider grant protects", path)
		}
	}
	if *outer.Isolate && !*g.Isolate {
		return errors.New("isolate is not set, but the wider grant is isolated")
	}
	return nil
}

func (g Grant) networkWithin(outer Grant) error {
	switch {
	case outer.Network:
	case g.Network:
		return errors.New("network is the machine's, which the wider grant does not have")
	case g.Loopback && !outer.Loopback:
		return errors.New("network is a loopback, but the wider grant has none")
	case g.Loopback:
		for _, rule := range g.Reach {
			if !rule.Within(outer.Reach) {
				return fmt.Errorf("reach has %s, which the wider grant's network does not allow", rule)
			}
		}
		if outer.Publish != nil && g.Publish == nil {
			return fmt.Errorf("publish allows any port, but the wider grant only %v", outer.Publish)
		}
		for _, port := range g.Publish {
			if outer.Publish != nil && !slices.Contains(outer.Publish, port) {
				return fmt.Errorf("publish has %d, which the wider grant does not publish", port)
			}
		}
	}
	if g.Ask && !outer.Ask {
		return errors.New("ask is set, but the wider grant does not ask")
	}
	return nil
}
