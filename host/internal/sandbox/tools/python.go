package tools

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const venvMark = "pyvenv.cfg"

// addBasePython shows the interpreter from which a virtual environment was made.
func (f *finder) addBasePython(venv string) {
	if f.isUntrusted(venv) {
		return
	}
	text, _ := f.read(filepath.Join(venv, venvMark), maxSettings)
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		if home := f.absolute(strings.TrimSpace(value)); strings.TrimSpace(key) == "home" && home != "" {
			f.addProgram(filepath.Join(home, "python3"))
		}
	}
	f.addProgram(filepath.Join(venv, "bin/python"))
}

var pipKeys = &keys{
	// Each key is the long name of an option, and none of those takes a secret but in a URL.
	keep:         "*",
	drop:         "*.client-cert *.keyring-provider",
	urls:         "*.index-url *.extra-index-url *.index *.pypi-url",
	proxies:      "*.proxy",
	certificates: "*.cert",
	named:        "*.constraint *.build-constraint *.find-links",
	moves:        map[string]string{"global.cache-dir": "PIP_CACHE_DIR", "install.cache-dir": "PIP_CACHE_DIR"},
}

var pipFormat = format{clean: cleanPip, failing: notSettings, comments: "#;"}

// A pipEntry has a line of its value for each item, if the option takes several.
type pipEntry struct {
	section, key string
	lines        []string
}

func cleanPip(r *reader, text string) (string, error) {
	entries, err := parsePip(text)
	var kept []pipEntry
	for _, e := range entries {
		key := e.section + "." + e.key
		var lines []string
		for _, line := range e.lines {
			items := []string{line}
			if matchesAny("*.extra-index-url *.find-links", key) {
				items = strings.Fields(line)
			}
			for _, item := range items {
				if item, ok := r.filter(key, item); ok {
					lines = append(lines, item)
				}
			}
		}
		if len(lines) > 0 || len(e.lines) == 0 {
			kept = append(kept, pipEntry{e.section, e.key, lines})
		}
	}
	return writePip(kept), err
}

// parsePip reads a file as Python's configparser does.
func parsePip(text string) (all []pipEntry, err error) {
	section := ""
	indent := -1 // of the key whose value may go on
	for n, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		trimmed := strings.TrimSpace(line)
		depth := strings.Index(line, trimmed)
		delimiter := strings.IndexAny(trimmed, "=:")
		switch {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case indent >= 0 && depth > indent:
			all[len(all)-1].lines = append(all[len(all)-1].lines, trimmed)
		case trimmed[0] == '[' && strings.Contains(trimmed, "]"):
			section = trimmed[1:strings.LastIndexByte(trimmed, ']')]
			indent = -1
		case section == "" || delimiter < 1:
			return nil, fmt.Errorf("pip would refuse its line %d", n+1)
		default:
			key := strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(trimmed[:delimiter])), "_", "-"), "--")
			e := pipEntry{section: section, key: key}
			add(&e.lines, strings.TrimSpace(trimmed[delimiter+1:]))
			all = append(all, e)
			indent = depth
		}
	}
	return all, nil
}

// writePip writes each section once, and of each key the last value.
func writePip(entries []pipEntry) string {
	slices.SortStableFunc(entries, func(a, b pipEntry) int { return cmp.Compare(a.section, b.section) })
	var text strings.Builder
	for i, e := range entries {
		if i == 0 || e.section != entries[i-1].section {
			text.WriteString("[" + e.section + "]\n")
		}
		if !slices.ContainsFunc(entries[i+1:], func(later pipEntry) bool { return later.section == e.section && later.key == e.key }) {
			text.WriteString(e.key + " = " + strings.Join(e.lines, "\n    ") + "\n")
		}
	}
	return text.String()
}

// finishPip gives shells that are not isolated one file for all, since pip passes over one that it cannot read.
func finishPip(f *finder) {
	// The file that the variable names takes the place of the user's own, and the null device that of all.
	chosen := f.place("PIP_CONFIG_FILE")
	for i, s := range f.kit.Settings {
		isReplaced := f.variable("PIP_CONFIG_FILE") == os.DevNull || f.follow(chosen).exists && s.Path != chosen && !f.isSystem(s.Path)
		if isReplaced && slices.Contains(s.Variables, "PIP_CONFIG_FILE") {
			f.kit.Settings[i].Variables = nil
		}
	}
	f.merge("PIP_CONFIG_FILE", func(texts []string) string {
		var all []pipEntry
		for _, text := range texts {
			entries, err := parsePip(strings.TrimPrefix(text, "\uFEFF"))
			if err != nil {
				return text
			}
			all = append(all, entries...)
		}
		return writePip(all)
	})
}

var uvKeys = &keys{
	// uv refuses a key that it does not know, and none that it knows takes a secret but in a URL.
	keep:    "*",
	drop:    "*keyring-provider extra-build-variables.* pip.extra-build-variables.*",
	urls:    "*index-url index.url *publish-url *check-url *install-mirror",
	proxies: "http-proxy https-proxy no-proxy",
	named:   "*find-links",
	// These say when to build again.
	notSecret: "cache-keys",
	moves:     map[string]string{"cache-dir": "UV_CACHE_DIR"},
}

// finishUv makes uv fail in shells that cannot read its settings, which it would pass over.
// It cannot be pointed at a copy, since it would then ignore those of the project.
func finishUv(f *finder) {
	for _, s := range f.kit.Settings {
		if !f.Isolated && !s.Same && filepath.Base(s.Path) == "uv.toml" && f.variable("UV_CONFIG_FILE") == "" {
			f.setVariable("UV_CONFIG_FILE", s.Path)
		}
	}
}

var condaKeys = &keys{
	keep: `channels default_channels channel_alias custom_channels.* custom_multichannels.* channel_priority allowlist_channels denylist_channels
		solver subdir subdirs pinned_packages create_default_packages envs_dirs pkgs_dirs ssl_verify env_prompt`,
	proxies:      "proxy_servers.*",
	certificates: "ssl_verify",
}

// miseKeys leave out [env] and [vars], which is where its secrets are, and the tasks and hooks that use them.
var miseKeys = &keys{keep: "tools.* settings.* alias.* tool_alias.* plugins.* min_version*", drop: "env.* vars.* tools.*install_env"}
