package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/translate"
)

// maxErrors is the most mistakes that are reported for one file.
const maxErrors = 100

// A decoder reads the values of one file, and collects its mistakes. Its
// methods take a nil or null value for an absent one.
type decoder struct {
	path   string
	errors []error
	// fixtures caches the files that have been read, by path, and size counts the content that the scenario asks for.
	fixtures map[string]string
	size     int64
}

func (d *decoder) where(v *document.Value) string { return fmt.Sprintf("%s:%d", d.path, v.Line) }

func (d *decoder) fail(at *document.Value, format string, args ...any) {
	if len(d.errors) < maxErrors {
		d.errors = append(d.errors, errors.New(d.where(at)+": "+fmt.Sprintf(format, args...)))
	}
}

// isMap reports whether v is a map, which it must be unless it is absent.
func (d *decoder) isMap(v *document.Value, what string) bool {
	if !v.Absent() && v.Kind != document.Map {
		d.fail(v, "%s must be keys with values, each as key: value, with a space after the colon", what)
	}
	return v != nil && v.Kind == document.Map
}

// object is isMap for a map with fixed keys. It also reports false for an unknown key.
func (d *decoder) object(v *document.Value, what string, known ...string) bool {
	if !d.isMap(v, what) {
		return false
	}
	i := slices.IndexFunc(v.Keys, func(key *document.Value) bool { return !slices.Contains(known, key.Text) })
	if i >= 0 {
		d.fail(v.Keys[i], "unknown key %q in %s; %s", v.Keys[i].Text, what, document.Suggest(v.Keys[i].Text, known))
	}
	return i < 0
}

// list takes a lone value for a list of one, and any null for an empty one.
func list(v *document.Value) []*document.Value {
	if v.Absent() {
		return nil
	}
	return v.List()
}

func (d *decoder) text(v *document.Value) string {
	if v == nil {
		return ""
	}
	if v.Kind == document.List || v.Kind == document.Map {
		d.fail(v, "expected text; put it in quotes if it has a colon, brackets or braces")
	}
	return v.Text
}

func (d *decoder) boolean(v *document.Value) bool {
	on, err := document.ParseBool(cmp.Or(strings.TrimSpace(d.text(v)), "false"))
	if err != nil {
		d.fail(v, "%v", err)
	}
	return on
}

func (d *decoder) integer(v *document.Value, what string, least, most int) int {
	n, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(d.text(v)), "_", ""), 64)
	if err != nil || n < float64(least) || n > float64(most) || n != float64(int(n)) {
		d.fail(v, "%s must be a whole number from %d to %d, not %q", what, least, most, v.Text)
		return least
	}
	return int(n)
}

func (d *decoder) duration(v *document.Value) time.Duration {
	duration, err := document.ParseDuration(d.text(v))
	if err != nil {
		d.fail(v, "%v", err)
	}
	return duration
}

func (d *decoder) signal(v *document.Value) syscall.Signal {
	sig := translate.ParseSignal(d.text(v))
	if sig == 0 {
		d.fail(v, "%q is not a signal; write one such as SIGINT", v.Text)
	}
	return sig
}

// file returns the path of a file that the scenario names.
func (d *decoder) file(v *document.Value) string {
	path := d.text(v)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.path), path)
}
