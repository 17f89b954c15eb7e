package policy

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/secret"
)

// Narrow returns g under the deny and ask rules of outer as well as its own.
// It is an error if g allows anything that outer does not.
func Narrow(g, outer Grant) (Grant, error) {
	if err := g.within(outer); err != nil {
		return Grant{}, err
	}
	passed := g.PassEnv
	g.PassEnv = nil
	for _, name := range passed {
		if named(outer.PassEnv, name) {
			g.PassEnv = append(g.PassEnv, name)
		} else {
			g.inheritEnv = append(g.inheritEnv, name)
		}
	}
	g.Deny = slices.Concat(g.Deny, outer.Deny)
	g.Guard = slices.Concat(g.Guard, outer.Ask, outer.Guard)
	return g, nil
}

func (g Grant) within(outer Grant) error {
	open := IsOpen(outer.Allow)
	for _, name := range g.PassEnv {
		inherited := open && !strings.HasSuffix(name, "*") && !secret.IsPlainName(name)
		// A name in full also beats the defaults that stop prompts, which takes nothing from anybody.
		if !inherited && !named(outer.PassEnv, name) {
			return fmt.Errorf("it passes the variable %s", name)
		}
	}
	if open {
		return nil
	}
	if IsOpen(g.Allow) {
		return errors.New("it allows any command")
	}
	if err := covered(g.Allow, outer.Allow); err != nil {
		return fmt.Errorf("allow: %w", err)
	}
	if err := covered(g.Ask, slices.Concat(outer.Allow, outer.Ask)); err != nil {
		return fmt.Errorf("ask: %w", err)
	}
	if g.Stdin && !outer.Stdin {
		return errors.New("it writes to stdin")
	}
	for _, name := range g.SetEnv {
		if !named(outer.SetEnv, name) {
			return fmt.Errorf("it sets the variable %s", name)
		}
	}
	for _, dir := range g.BinPath {
		if !slices.ContainsFunc(outer.BinPath, func(other string) bool { return filepath.Clean(other) == filepath.Clean(dir) }) {
			return fmt.Errorf("it finds programs in %s", dir)
		}
	}
	return nil
}

// covered returns an error unless each command that one of the rules matches is matched by one of the outer rules.
func covered(texts, outerTexts []string) error {
	rules, err := parseRules(texts)
	outer, outerErr := parseRules(outerTexts)
	if err := errors.Join(err, outerErr); err != nil {
		return err
	}
	for _, r := range rules {
		if !slices.ContainsFunc(outer, r.within) {
			return fmt.Errorf("it has %q", r.text)
		}
	}
	return nil
}

func (r rule) within(outer rule) bool {
	if !outer.rest {
		return !r.rest && slices.Equal(r.words, outer.words)
	}
	return len(r.words) >= len(outer.words) && slices.Equal(r.words[:len(outer.words)], outer.words)
}
