package tools

import (
	"cmp"
	"strings"

	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/secret"
)

// npmKeys are those of npm, of pnpm before its release 11, and of Yarn 1.
var npmKeys = &keys{
	keep: `` +
		// Which packages are taken, and from where.
		`allow-directory allow-file allow-git allow-remote also before block-exotic-subdeps cpu dev engine-strict
		frozen-lockfile globalconfig include libc lockfile manage-package-manager-versions min-release-age min-release-age-exclude
		minimum-release-age minimum-release-age-exclude offline omit only optional os package-lock prefer-dedupe prefer-frozen-lockfile
		prefer-offline prefer-online production resolution-mode scope shrinkwrap tag trust-policy trust-policy-exclude verify-store-integrity ` +
		// Whether their scripts run, and with what.
		`allow-scripts allow-scripts-pin dangerously-allow-all-builds dangerously-allow-all-scripts dry-run
		enable-pre-post-scripts foreground-scripts git ignore-dep-scripts ignore-pnpmfile ignore-scripts never-built-dependencies node-gyp
		only-built-dependencies rebuild-bundle script-shell shell side-effects-cache strict-allow-scripts strict-dep-builds yes ` +
		// How they are fetched.
		`always-auth ca cafile fetch-retries fetch-retry-factor fetch-retry-maxtimeout fetch-retry-mintimeout fetch-timeout
		maxsockets network-concurrency strict-ssl ` +
		// What is written, and where.
		`access auto-install-peers bin-links commit-hooks format-package-lock git-tag-version global global-style hoist
		hoist-pattern init-author-email init-author-name init-license init-private init-type init-version install-links install-strategy
		legacy-bundling legacy-peer-deps link-workspace-packages location lockfile-version node-linker omit-lockfile-registry-resolved
		package-import-method package-lock-only prefix provenance public-hoist-pattern save save-dev save-exact save-prefix shamefully-hoist
		sign-git-commit sign-git-tag strict-peer-dependencies strict-peer-deps tag-version-prefix umask ` +
		// What is said.
		`audit audit-level color fund loglevel progress unicode update-notifier ` +
		// Yarn's own.
		`yarn-offline-mirror yarn-path network-timeout lastupdatecheck ignore-engines child-concurrency --*`,
	drop:         "//* _* *:_* key cert otp",
	urls:         `registry @*:registry replace-registry-host disturl dist-url node-mirror:* *_mirror *-mirror *binary_host *binary-host *binary_site *binary-site`,
	proxies:      "proxy http-proxy https-proxy noproxy no-proxy",
	certificates: "cafile",
	toolchains:   "script-shell yarn-path",
	moves: map[string]string{
		"cache": "npm_config_cache", "prefix": "npm_config_prefix", "globalconfig": "npm_config_globalconfig",
		"store-dir": "pnpm_config_store_dir", "cache-dir": "pnpm_config_cache_dir", "cache-folder": "YARN_CACHE_FOLDER",
	},
}

var (
	npmFormat = format{clean: cleanNpm, comments: "#;[", failing: func(message string) string {
		return "; " + message + "\nregistry=" + unreadableURL + "\nignore-scripts=true\n"
	}}
	yarnFormat = format{clean: cleanYarn, comments: "#", failing: notSettings}
)

// unreadableURL is the registry of a tool that takes any text for settings, if the user's cannot be copied.
const unreadableURL = "https://sandbox-cannot-copy-the-settings.invalid/"

var (
	// npmSwitch matches the values that are too plain to be a secret.
	npmSwitch       = lazy.Regexp(`^(true|false|\d{1,5})$`)
	npmPlainKey     = lazy.Regexp(`^[\w@.~!*():-]+(\[\])?$`)
	urlUserVariable = lazy.Regexp(`^(\w+://)[^/]*\$\{[^/]*@`)
	urlPastHost     = lazy.Regexp(`[^:/][/?#]`)
)

func cleanNpm(r *reader, text string) (string, error) {
	var kept strings.Builder
	for key, written := range npmEntries(text) {
		key = npmExpand(key, r.expandable(), nil)
		name := strings.TrimSuffix(key, "[]")
		// A line without a value may be anything that was pasted there.
		if !npmPlainKey().MatchString(key) || written == "true" && !matchesAny(r.keys.keep, name) && (name != strings.ToLower(name) || secret.In(name)) {
			r.changed = true
			continue
		}
		if value, ok := r.filter(name, r.expandNpm(name, written)); ok {
			r.changed = r.changed || value != written
			kept.WriteString(npmLine(key, value))
		}
	}
	return kept.String(), nil
}

// expandNpm expands the variables that cannot be secrets. Shells may lack the host's, and npm ignores a setting that is invalid without one.
func (r *reader) expandNpm(key, value string) string {
	switch {
	case !strings.Contains(value, "${"):
		return value
	case matchesAny(r.keys.urls+" "+r.keys.proxies, key):
		// A variable before the host is a credential, and some registries take a token as a part of the path.
		return npmExpand(urlUserVariable().ReplaceAllString(value, "$1"), r.expandable(), urlPastHost())
	case r.keys.moves[key] != "" || key == "cafile":
		return npmExpand(value, r.expandable(), nil)
	}
	return cmp.Or(npmSwitch().FindString(npmExpand(value, r.expandable(), nil)), value)
}

// cleanYarn copies a .yarnrc, each of whose lines is a key and a value, in quotes or not.
func cleanYarn(r *reader, text string) (string, error) {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		key, rest := cutYarnWord(line)
		value, rest := cutYarnWord(strings.TrimPrefix(rest, ":"))
		r.changed = r.changed || rest != ""
		name := strings.TrimSuffix(key, ":")
		if strings.HasSuffix(name, "registry") && strings.HasPrefix(name, "--") {
			name = "registry"
		}
		if value, ok := r.filter(name, value); ok && value != "" {
			kept.WriteString(quote(strings.TrimSuffix(key, ":")) + " " + cmp.Or(npmSwitch().FindString(value), quote(value)) + "\n")
		}
	}
	return kept.String(), nil
}
