package tools

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/secret"
)

// keys say what a copy keeps of a tool's settings. Each string is a list of patterns for
// matchesAny. A key is in lower case, and begins with those of its sections, joined by dots.
type keys struct {
	// keep has the keys that are known to be harmless. Of the others, only switches are kept.
	keep string
	// drop overrides keep. So does a key's being named as a secret, unless it is in notSecret.
	drop, notSecret string
	// urls say where packages come from. They are never dropped, and lose their queries too.
	urls string
	// proxies are kept only for shells that have the machine's network.
	proxies string
	// These name paths to show.
	named, certificates, hooks, toolchains string
	// moves has the keys that move a place, with the variable of each.
	moves map[string]string
}

// A reader makes the copy of one file.
type reader struct {
	*finder
	file
	path     string
	includer *reader // nil unless another file includes this one
	// trusted is false if a shell could have written the file, which then shows nothing more.
	trusted bool
	// changed means that the copy does not say all that the file does.
	changed bool
}

// filter returns what the copy has for a key's value, or false if it leaves the key out. It also shows what the value names.
func (r *reader) filter(key, value string) (string, bool) {
	kept, ok := r.keys.judge(key, value)
	if !ok || !r.Proxies && matchesAny(r.keys.proxies, strings.ToLower(key)) {
		r.changed = true
		return "", false
	}
	r.changed = r.changed || kept != value
	r.use(strings.ToLower(key), kept)
	return kept, true
}

// judge returns a value without its secrets, or false if nothing of it can be kept. The key is as it was spelt, since camelCase divides words.
func (k *keys) judge(spelt, value string) (string, bool) {
	key := strings.ToLower(spelt)
	isProxy := matchesAny(k.proxies, key)
	switch {
	case matchesAny(k.drop, key):
		return "", false
	case matchesAny(k.urls, key), isProxy && strings.Contains(value, "@"):
		return withoutCredentials(value), true
	case secret.IsNamed(lastName(spelt), value) && !matchesAny(k.notSecret, key):
		return "", false
	case !isProxy && !matchesAny(k.keep, key) && k.moves[key] == "" && !secret.IsSwitch(value):
		return "", false
	}
	if kept, ok := secret.Remove(value); ok {
		return kept, true
	}
	if strings.Contains(value, "://") && !strings.ContainsAny(value, " \t") {
		return secret.UnusableURL, true
	}
	return "", false
}

// lastName returns a key without its sections. Cargo lets a variable be a table that has its value.
func lastName(key string) string {
	key = strings.TrimSuffix(key, ".value")
	return key[strings.LastIndexByte(key, '.')+1:]
}

// use follows a setting that names a path.
func (r *reader) use(key, value string) {
	k := r.keys
	variable := k.moves[key]
	if variable == "" && !matchesAny(k.named+" "+k.certificates+" "+k.hooks+" "+k.toolchains, key) {
		return
	}
	path := r.absolute(r.expand(value))
	switch {
	case path == "":
	case !r.trusted:
		if !r.inWorkspace(path) {
			r.warn("shells cannot read %s, since they can write %s, which names it", path, r.path)
		}
	case variable != "":
		if !r.yields || r.moved[variable] == "" {
			r.moved[variable] = path
		}
	case matchesAny(k.certificates, key):
		r.addCertificates(path)
	case matchesAny(k.hooks, key):
		r.addHooks(path)
	case matchesAny(k.toolchains, key):
		r.addInstallation(path)
	default:
		r.addNamed(path)
		if hooks := filepath.Join(path, "hooks"); r.follow(hooks).exists { // as in a template of git's
			r.addPrograms(hooks)
		}
	}
}

// addInstallation shows a program with what it needs, or a folder that is marked as an installation.
func (f *finder) addInstallation(path string) {
	if e := f.follow(path); !e.mode.IsDir() {
		f.addProgram(path)
	} else if e.exists && !f.isUntrusted(path) && f.addPrefix(e.target) == e.target {
		f.show(&f.kit.Toolchains, path)
	}
}

// expandable returns the variables that the file may use. One that a shell wrote could name any that is withheld.
func (r *reader) expandable() []string {
	if !r.trusted {
		return nil
	}
	return r.env
}

// expand replaces the variables in a path, in the forms that npm, Yarn and Maven take.
func (r *reader) expand(path string) string {
	if !strings.Contains(path, "${") {
		return path
	}
	return os.Expand(path, func(name string) string {
		if name == "user.home" {
			return r.Home
		}
		if value := environ.Get(r.expandable(), strings.TrimPrefix(name, "env.")); value != "" {
			return value
		}
		return "${" + name + "}"
	})
}
