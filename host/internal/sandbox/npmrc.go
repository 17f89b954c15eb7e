package sandbox

import (
	"cmp"
	"encoding/json"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// npmSettings are the keys of an .npmrc that are known to hold no secret.
var npmSettings = strings.Fields(`
	access allow-git always-auth audit audit-level auto-install-peers before bin-links ca cafile color engine-strict
	fetch-retries fetch-retry-factor fetch-retry-maxtimeout fetch-retry-mintimeout fetch-timeout foreground-scripts fund
	ignore-scripts include init-author-email init-author-name init-license init-version install-links install-strategy
	legacy-peer-deps lockfile-version loglevel maxsockets min-release-age minimum-release-age node-linker offline omit
	omit-lockfile-registry-resolved package-lock prefer-offline prefer-online prefix progress replace-registry-host
	save save-exact save-prefix scope script-shell shamefully-hoist strict-peer-dependencies strict-peer-deps strict-ssl tag update-notifier`)

var (
	npmRegistryKey = regexp.MustCompile(`^(@[^\s:]+:)?registry$`)
	npmProxyKey    = regexp.MustCompile(`^(https?-)?proxy$`)
	// urlCredentials takes all up to the last @ but one that begins a folder's name, since a password may hold a slash.
	urlCredentials = regexp.MustCompile(`^(\w+://)?(.*[^/]@)?([^?#]*)`)
)

// npmrc keeps a copy of the user's .npmrc that has no secrets. The real one is hidden,
// and npm without it would fetch a private package's name from the public registry.
type npmrc struct {
	source string // empty if shells need no copy
	// proxies keeps the proxy settings, which are of no use in a network of the shells' own.
	proxies bool
	written *stamps
	exists  bool
}

func userNpmrc(env []string, home string) string {
	chosen := cmp.Or(environ.Get(env, "npm_config_userconfig"), environ.Get(env, "NPM_CONFIG_USERCONFIG"))
	if chosen == "" || strings.HasPrefix(chosen, "~/") {
		return cmp.Or(below(home, cmp.Or(strings.TrimPrefix(chosen, "~/"), ".npmrc"))...)
	}
	return chosen
}

func newNpmrc(l *layout, env []string) npmrc {
	source := userNpmrc(env, l.home())
	if slices.ContainsFunc(l.Show, func(path string) bool { return paths.Abs(l.workspace, path) == source }) {
		source = ""
	}
	return npmrc{source: source, proxies: !l.Loopback}
}

// update brings the copy at path up to date. It writes in place, since the rules of running shells name that very file.
func (n *npmrc) update(path string) error {
	if !n.written.stale() {
		return nil
	}
	written := newStamps()
	text := readSettings(n.source)
	written.watch(n.source)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := file.WriteString(withoutSecrets(text, n.proxies))
	if err = cmp.Or(err, file.Truncate(int64(size)), file.Close()); err == nil {
		n.written, n.exists = written, text != ""
	}
	return err
}

func withoutSecrets(text string, proxies bool) string {
	var kept strings.Builder
	for key, value := range npmEntries(text) {
		switch name := strings.TrimSuffix(key, "[]"); {
		case npmRegistryKey.MatchString(name), proxies && npmProxyKey.MatchString(name):
			url := urlCredentials.FindStringSubmatch(value)
			value = url[1] + url[3]
		case !slices.Contains(npmSettings, name) && (name != "noproxy" || !proxies):
			continue
		}
		if strings.ContainsAny(value, "\"';#\\\n\r") {
			quoted, _ := json.Marshal(value) // A string always encodes.
			value = string(quoted)
		}
		kept.WriteString(key + "=" + value + "\n")
	}
	return kept.String()
}

// npmEntries yields the keys and values of an .npmrc, without quotes or comments. Those in a section are not settings.
func npmEntries(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\uFEFF"), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if trimmed := strings.TrimSpace(line); strings.HasPrefix(line, "[") && strings.HasSuffix(trimmed, "]") {
				return
			}
			key, value, hasValue := strings.Cut(line, "=")
			if !hasValue {
				value = "true"
			}
			if key = npmText(key); key != "" && !yield(key, npmText(value)) {
				return
			}
		}
	}
}

func npmText(s string) string {
	s = strings.TrimSpace(s)
	if len(s) > 1 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		unquoted := s[1 : len(s)-1]
		_ = json.Unmarshal([]byte(s), &unquoted) // Between double quotes npm reads JSON, if it can.
		return unquoted
	}
	if i := strings.IndexAny(s, ";#"); i >= 0 {
		s = s[:i]
	}
	return strings.TrimSpace(s)
}
