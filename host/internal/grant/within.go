package grant

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// Within returns nil if shells under c can do nothing that those under outer
// cannot. Otherwise its error begins with the key that allows more. Links are resolved.
func Within(c, outer Confine, workspace string) error {
	c = c.resolved(workspace)
	outer = outer.resolved(workspace)
	return cmp.Or(c.filesWithin(outer), c.networkWithin(outer))
}

// resolved returns a copy whose paths are where they lead, and whose Isolate is set.
func (c Confine) resolved(workspace string) Confine {
	isolated := c.Loopback || len(c.Protect) > 0 || c.Isolate != nil && *c.Isolate
	for _, list := range []*[]string{&c.Write, &c.Hide, &c.Protect, &c.Show} {
		var targets []string
		for _, path := range *list {
			path = paths.Abs(workspace, path)
			if list == &c.Hide {
				_, covered := paths.Covering(append([]string{SharedMemory}, c.Write...), path)
				isolated = isolated || covered
			}
			targets = append(targets, paths.Follow(path).Target)
		}
		*list = targets
	}
	c.Isolate = &isolated
	return c
}

// OpensUp reports whether one of the write paths lies in a folder that is hidden or protected, and so opens up path there.
func OpensUp(write []string, folder, path string) bool {
	return slices.ContainsFunc(write, func(w string) bool { return paths.Within(folder, w) && paths.Within(w, path) })
}

func (c Confine) filesWithin(outer Confine) error {
	for _, path := range c.Write {
		if !paths.WithinAny(outer.Write, path) {
			return fmt.Errorf("write has %s, which the wider grant cannot write", path)
		}
		closed := slices.Concat(outer.Hide, outer.Protect)
		for dir := path; *outer.Isolate && dir != "/"; dir = filepath.Dir(dir) {
			if name := filepath.Base(dir); name == ".git" && dir != path || slices.Contains(Launchers, name) {
				closed = append(closed, dir)
			}
		}
		for _, folder := range closed {
			if paths.Within(folder, path) && !OpensUp(outer.Write, folder, path) {
				return fmt.Errorf("write has %s, but the wider grant hides or protects %s", path, folder)
			}
		}
	}
	for _, path := range outer.Hide {
		if !paths.WithinAny(c.Hide, path) {
			return fmt.Errorf("hide lacks %s, which the wider grant hides", path)
		}
	}
	for _, path := range c.Show {
		if !paths.WithinAny(outer.Show, path) {
			return fmt.Errorf("show has %s, which the wider grant does not show", path)
		}
	}
	for _, path := range outer.Protect {
		if paths.WithinAny(c.Write, path) && !paths.WithinAny(c.Protect, path) && !paths.WithinAny(c.Hide, path) {
			return fmt.Errorf("protect lacks %s, which the wider grant protects", path)
		}
	}
	if *outer.Isolate && !*c.Isolate {
		return errors.New("isolate is not set, but the wider grant is isolated")
	}
	return nil
}

func (c Confine) networkWithin(outer Confine) error {
	switch {
	case outer.Network:
	case c.Network:
		return errors.New("network is the machine's, which the wider grant does not have")
	case c.Loopback && !outer.Loopback:
		return errors.New("network is a loopback, but the wider grant has none")
	case c.Loopback:
		for _, rule := range Destinations(c) {
			if !rule.Within(Destinations(outer)) {
				return fmt.Errorf("reach has %s, which the wider grant's network does not allow", rule)
			}
		}
		if outer.Publish != nil && c.Publish == nil {
			return fmt.Errorf("publish allows any port, but the wider grant only %v", outer.Publish)
		}
		for _, port := range c.Publish {
			if outer.Publish != nil && !slices.Contains(outer.Publish, port) {
				return fmt.Errorf("publish has %d, which the wider grant does not publish", port)
			}
		}
	}
	if c.Ask && !outer.Ask {
		return errors.New("ask is set, but the wider grant does not ask")
	}
	return nil
}
