package tools

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shellhost/shellhost/host/internal/secret"
)

// maxSettings is the size from which a file of settings is refused.
const maxSettings = 1 << 20

// A file is where a tool looks for settings.
type file struct {
	paths  string
	format format
	keys   *keys
	// pointer has the variables that can point the tool at a copy.
	pointer string
	// unless is a variable that keeps the tool from reading the file, if it is set.
	unless string
	// yields means that it moves no place that an earlier file has moved.
	yields bool
}

// A format is the syntax of a file of settings.
type format struct {
	// clean returns a text with only what the reader's keys let through.
	clean func(r *reader, text string) (string, error)
	// failing returns a text that makes the tool fail, and show the message if it can. That has neither quotes nor line ends.
	failing func(message string) string
	// comments has the characters that can begin a comment.
	comments string
}

// notSettings is a line that git, pip, TOML and YAML all refuse. All but git quote it.
func notSettings(message string) string {
	return "]] " + strings.NewReplacer(":", ",", "=", " ").Replace(message) + "\n"
}

func (f *finder) addSettings(all []file) {
	for _, spec := range all {
		if spec.unless != "" && f.variable(spec.unless) != "" {
			continue
		}
		for _, path := range f.glob(spec.paths) {
			f.addSetting(path, spec, nil)
		}
	}
}

// addSetting adds a file of settings, which another may include. It returns nil if shells need no copy, and read the file itself if there is one.
func (f *finder) addSetting(path string, spec file, includer *reader) *Setting {
	if f.inWorkspace(path) {
		return nil
	}
	add(&f.kit.Sources, path)
	e := f.follow(path)
	// Debian links Maven's settings from /usr to /etc, where the copy is.
	if !e.isFile() || e.target != path && f.isSystem(path) && f.isSystem(e.target) && slices.Contains(f.kit.Sources, e.target) {
		return nil
	}
	r := &reader{finder: f, file: spec, path: path, includer: includer, trusted: !f.isUntrusted(path)}
	original, text, err := r.copy()
	if errors.Is(err, errUnreadable) {
		return nil
	} else if err != nil {
		message := fmt.Sprintf("the sandbox cannot copy %s without its secrets: %v", path, err)
		f.warn("%s", message)
		text = spec.format.failing(strings.Map(plainRune, message))
	}
	s := Setting{Path: path, Text: text, Same: err == nil && text == original, Variables: strings.Fields(spec.pointer)}
	if s.Same && f.isSystem(e.target) && f.isSystem(path) {
		return nil
	}
	return f.put(s)
}

// errUnreadable means that the tool could not read the file outside the sandbox either.
var errUnreadable = errors.New("it cannot be read")

// copy returns the text of the reader's file, and that of its copy. No error quotes the file.
func (r *reader) copy() (original, text string, err error) {
	if r.follow(r.path).planted {
		return "", "", errors.New("a link on the way to it lies where shells can write")
	}
	original, ok := r.read(r.path, maxSettings)
	switch {
	case !ok:
		return "", "", errUnreadable
	case len(original) == maxSettings:
		return "", "", errors.New("it must be smaller than 1 MiB")
	}
	text, _, err = transform.String(unicode.BOMOverride(transform.Nop), original)
	if err != nil || strings.Contains(text, "\x00") {
		return "", "", errors.New("it is not text; save it as UTF-8")
	}
	cleaned, err := r.format.clean(r, text)
	if err == nil && !r.changed && r.mayKeepComments(text) {
		return original, original, nil
	}
	return original, cleaned, err
}

// mayKeepComments reports whether a file whose settings are all kept can be shown as it is. People comment out old
// passwords, so comments are kept only in the system's files, and where no copy can be used and none speaks of a secret.
func (r *reader) mayKeepComments(text string) bool {
	for line := range strings.Lines(text) {
		start := strings.IndexAny(line, r.format.comments)
		if start < 0 {
			continue
		}
		left, ok := secret.Remove(line)
		isPlain := ok && left == line && !secret.Mentions(line[start:])
		if !r.isSystem(r.path) && (r.Isolated || r.pointer != "" || !isPlain) {
			return false
		}
	}
	return true
}

func plainRune(r rune) rune {
	if r < ' ' || strings.ContainsRune(`"'\$<>&`, r) {
		return ' '
	}
	return r
}

// put adds a setting, in the place of any that has its path.
func (f *finder) put(s Setting) *Setting {
	s.Name = copyName(s.Path)
	if old := f.setting(s.Path); old != nil {
		for _, name := range old.Variables {
			add(&s.Variables, name)
		}
		*old = s
	} else {
		f.kit.Settings = append(f.kit.Settings, s)
	}
	return &s
}

func copyName(path string) string {
	return fmt.Sprintf("%.4x-%s", sha256.Sum256([]byte(path)), strings.TrimPrefix(filepath.Base(path), "."))
}

// setting returns the kit's setting at a path, or nil. It is valid until another is added.
func (f *finder) setting(path string) *Setting {
	if i := slices.IndexFunc(f.kit.Settings, func(s Setting) bool { return s.Path == path }); i >= 0 {
		return &f.kit.Settings[i]
	}
	return nil
}

// merge is for a variable whose file takes the place of several. If shells that are not isolated
// need a copy of any, the last gets what join makes of the texts of all, and alone keeps the variable.
func (f *finder) merge(variable string, join func(texts []string) string) {
	var all []*Setting
	var texts []string
	for i, s := range f.kit.Settings {
		if slices.Contains(s.Variables, variable) {
			all = append(all, &f.kit.Settings[i])
			texts = append(texts, s.Text)
		}
	}
	if f.Isolated || len(all) < 2 || !slices.ContainsFunc(all, func(s *Setting) bool { return !s.Same }) {
		return
	}
	for _, s := range all[:len(all)-1] {
		s.Variables = nil
	}
	last := all[len(all)-1]
	last.Text = join(texts)
	last.Same = false
}
