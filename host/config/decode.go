package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/document"
)

// A decoder turns the values of one file into settings.
type decoder struct {
	file string
	// said records the keys that each confine entry sets, since LoadSandboxed overrides only the others.
	said map[*host.Confine]confineKeys
}

func newDecoder(file string) decoder { return decoder{file, map[*host.Confine]confineKeys{}} }

// A setter stores the value of one key. An error that does not yet say where
// it happened is given the key's line and name.
type setter func(*document.Value) error

func (d decoder) errorAt(at *document.Value, message string) error {
	return &document.Error{File: d.file, Line: at.Line, Message: message}
}

// checkSize bounds the work of decoding v: a rule is parsed anew for each alias of it.
func (d decoder) checkSize(v *document.Value) error {
	if v != nil && v.TextSize() > maxExpanded {
		return d.errorAt(v, fmt.Sprintf("with their aliases written out, these settings are past the limit of %d MiB; use fewer aliases", maxExpanded>>20))
	}
	return nil
}

// place gives err the line of at and the name of a key, unless it has a line already.
func (d decoder) place(err error, at *document.Value, key string) error {
	if _, placed := errors.AsType[*document.Error](err); placed || err == nil {
		return err
	}
	return d.errorAt(at, key+": "+err.Error())
}

// each calls visit for the entries of a map, which may be absent.
func (d decoder) each(v *document.Value, visit func(key, value *document.Value) error) error {
	if v.Absent() {
		return nil
	}
	if v.Kind != document.Map {
		return errors.New("expected keys with values here, each as key: value, with a space after the colon and no dash before it")
	}
	for i, key := range v.Keys {
		if err := visit(key, v.Items[i]); err != nil {
			return d.place(err, key, key.Text)
		}
	}
	return nil
}

// object decodes a map that has fixed keys.
func (d decoder) object(v *document.Value, setters map[string]setter) error {
	return d.each(v, func(key, value *document.Value) error {
		if set, ok := setters[key.Text]; ok {
			return set(value)
		}
		return d.errorAt(key, fmt.Sprintf("unknown key %q; %s", key.Text, document.Suggest(key.Text, slices.Sorted(maps.Keys(setters)))))
	})
}

// text returns a scalar as it was typed: 1.10 is not 1.1, and ~ is not nothing.
func text(v *document.Value) (string, error) {
	switch {
	case v.Tilde:
		return "~", nil
	case v.Kind == document.Map:
		return "", errors.New("expected text, but this is a key with a value; put it in quotes if it has a colon or braces")
	case v.Kind == document.List:
		return "", errors.New("expected one value, not a list; remove the brackets or dash, or put it in quotes")
	}
	return v.Text, nil
}

// one returns a setter for a single value. An empty one leaves the default.
func one[T any](to *T, parse func(string) (T, error)) setter {
	return func(v *document.Value) error {
		s, err := text(v)
		s = strings.TrimSpace(s)
		if err != nil || s == "" {
			return err
		}
		*to, err = parse(s)
		return err
	}
}

// list returns a setter for a list. An empty one is not the default: whoever
// comments out the last line of allow does not mean to allow everything.
func (d decoder) list(to *[]string, parse func(string) (string, error)) setter {
	return func(v *document.Value) error {
		*to = []string{}
		for _, item := range v.List() {
			s, err := text(item)
			s = strings.TrimSpace(s)
			if err == nil && s == "" {
				continue
			}
			if err == nil {
				err = checkOneItem(item, s)
			}
			if err == nil {
				s, err = parse(s)
			}
			if err != nil {
				return d.errorAt(item, err.Error())
			}
			*to = append(*to, s)
		}
		return nil
	}
}

// checkOneItem refuses what was meant as several items but reads as one.
func checkOneItem(item *document.Value, s string) error {
	switch {
	case !item.Quoted && strings.Contains(s, ", "):
		return fmt.Errorf("%q reads as one item; write [%s] for a list, or put it in quotes", s, s)
	case !item.Quoted && (strings.HasPrefix(s, "-") || item.Folded):
		return fmt.Errorf("%q reads as one item; give each a dash with a space after it, and line up the dashes", s)
	case strings.HasPrefix(s, "“") || strings.HasPrefix(s, "‘"):
		return fmt.Errorf("%s has curly quotes; use straight ones", s)
	}
	return nil
}
