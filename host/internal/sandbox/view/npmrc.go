package view

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// npmSettings are the keys of npm and pnpm that are known to contain no secret.
var npmSettings = slices.Concat(
	// Which packages are taken, and from where.
	strings.Fields(`allow-directory allow-file allow-git allow-remote also before block-exotic-subdeps cpu dev engine-strict
		frozen-lockfile globalconfig include libc lockfile manage-package-manager-versions min-release-age min-release-age-exclude
		minimum-release-age minimum-release-age-exclude offline omit only optional os package-lock prefer-dedupe prefer-frozen-lockfile
		prefer-offline prefer-online production resolution-mode scope shrinkwrap tag trust-policy trust-policy-exclude verify-store-integrity`),
	// Whether their scripts run, and with what.
	strings.Fields(`allow-scripts allow-scripts-pin dangerously-allow-all-builds dangerously-allow-all-scripts dry-run
		enable-pre-post-scripts foreground-scripts git ignore-dep-scripts ignore-pnpmfile ignore-scripts never-built-dependencies node-gyp
		only-built-dependencies rebuild-bundle script-shell shell side-effects-cache strict-allow-scripts strict-dep-builds yes`),
	// How they are fetched.
	strings.Fields(`always-auth ca cafile fetch-retries fetch-retry-factor fetch-retry-maxtimeout fetch-retry-mintimeout fetch-timeout
		maxsockets network-concurrency strict-ssl`),
	// What is written, and where.
	strings.Fields(`access auto-install-peers bin-links commit-hooks format-package-lock git-tag-version global global-style hoist
		hoist-pattern init-author-email init-author-name init-license init-private init-type init-version install-links install-strategy
		legacy-bundling legacy-peer-deps link-workspace-packages location lockfile-version node-linker omit-lockfile-registry-resolved
		package-import-method package-lock-only prefix provenance public-hoist-pattern save save-dev save-exact save-prefix shamefully-hoist
		sign-git-commit sign-git-tag strict-peer-dependencies strict-peer-deps tag-version-prefix umask`),
	// What is said.
	strings.Fields(`audit audit-level color fund loglevel progress unicode update-notifier`),
)

// unusableURL takes the place of a URL that cannot be told from its credentials.
// npm would answer a missing or malformed one by using the public registry.
const unusableURL = "https://malformed-url-in-npmrc.invalid/"

var (
	// npmURLKey matches the registries, and the mirrors from which install scripts fetch binaries.
	npmURLKey = lazy.Regexp(`^((@[\w.~!*()-]+:)?registry|replace-registry-host|dist-?url|node-mirror:\w+|` +
		`[\w-]+[_-](mirror|binary[_-](host|site)))$`)
	npmProxyKey = lazy.Regexp(`^(https?-)?proxy$`)
	// npmSwitch matches the values that are too plain to be a secret.
	npmSwitch = lazy.Regexp(`^(true|false|\d{1,5})$`)

	// urlParts are the scheme, the host with its port, and what follows. It divides them as npm does, and net/url does not.
	urlParts = lazy.Regexp(`(?is)^(https?:[/\\]*|[a-z][a-z\d+.-]*://)?(?:[^/\\?#]*@)?([^/\\?#]*)(.*)`)
	urlHost  = lazy.Regexp(`^([\pL\d_.${}-]*|\[[\da-fA-F:.]+\])(:(\d*|\$\{\w+\}))?$`)
	// urlLateHost matches a host's name after a password that has a slash. A path may contain an @ too, as in /feed@Release/.
	urlLateHost     = lazy.Regexp(`@([^/]*[.:]|localhost)`)
	urlUserVariable = lazy.Regexp(`^(\w+://)[^/]*\$\{[^/]*@`)
	urlPastHost     = lazy.Regexp(`[^:/][/?#]`)
	urlBeforeQuery  = lazy.Regexp(`^(\$\{\w+\?\}|[^?#])*`)
)

// Npmrc keeps a copy of the user's .npmrc that has no secrets. The real one is hidden,
// and npm without it would fetch a private package's name from the public registry.
type Npmrc struct {
	source string   // empty if shells need no copy
	env    []string // the host's
	// proxies keeps the proxy settings, which are of no use in a network of the shells' own.
	proxies bool
	written *Stamps
	// Exists means that the user has such a file.
	Exists bool
}

// npmVariableOf returns a variable of npm's, which may be spelt in capitals.
func npmVariableOf(env []string, name string) string {
	return cmp.Or(environ.Get(env, name), environ.Get(env, strings.ToUpper(name)))
}

func userNpmrc(env []string, l *Layout) string {
	path := l.expandHome(npmExpand(cmp.Or(npmVariableOf(env, "npm_config_userconfig"), "~/.npmrc"), env, nil))
	if path == "" {
		return ""
	}
	return paths.Abs(l.Workspace, path)
}

// NewNpmrc finds the user's .npmrc. It reads nothing yet.
func NewNpmrc(l *Layout, env []string) Npmrc {
	source := userNpmrc(env, l)
	if slices.ContainsFunc(l.show, func(path string) bool { return paths.Abs(l.Workspace, path) == source }) {
		source = ""
	}
	return Npmrc{source: source, env: env, proxies: !l.Loopback}
}

// Update brings the copy at path up to date, or with anew writes it afresh. It writes
// in place, since the rules of running shells name that very file.
func (n *Npmrc) Update(path string, anew bool) error {
	if anew {
		n.written = nil
	}
	if !n.written.Stale() {
		return nil
	}
	written := newStamps()
	var files Reader
	text := files.Text(n.source)
	written.Watch(n.source)
	if files.Shortage != nil {
		return files.Shortage
	} else if len(text) == maxSettings {
		return fmt.Errorf("cannot read all of %s, without which npm might use another registry; make it smaller than 1 MiB", n.source)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := file.WriteString(n.withoutSecrets(text))
	if err = cmp.Or(err, file.Truncate(int64(size)), file.Close()); err == nil {
		n.written = written
		n.Exists = text != ""
	}
	return err
}

// withoutSecrets returns the text of the copy. Shells may lack the host's variables, and npm
// ignores a setting that is invalid without one, so it expands those that cannot be secrets.
func (n *Npmrc) withoutSecrets(text string) string {
	var kept strings.Builder
	for key, value := range npmEntries(text) {
		key = npmExpand(key, n.env, nil)
		switch name := strings.TrimSuffix(key, "[]"); {
		case npmURLKey().MatchString(name), n.proxies && npmProxyKey().MatchString(name):
			// A variable before the host is a credential, and some registries take a token as a part of the path.
			value = withoutCredentials(npmExpand(urlUserVariable().ReplaceAllString(value, "$1"), n.env, urlPastHost()))
		case !slices.Contains(npmSettings, name) && (name != "noproxy" || !n.proxies), strings.Contains(value, "PRIVATE KEY"):
			continue
		default:
			value = cmp.Or(npmSwitch().FindString(npmExpand(value, n.env, nil)), value)
		}
		kept.WriteString(npmLine(key, value))
	}
	return kept.String()
}

// withoutCredentials returns a URL without its user, password, query and fragment.
func withoutCredentials(url string) string {
	parts := urlParts().FindStringSubmatch(url)
	scheme, host, path := parts[1], parts[2], parts[3]
	if !urlHost().MatchString(host) || urlLateHost().MatchString(path) || strings.Contains(path, "@") && !strings.Contains(host, ".") && !strings.HasPrefix(host, "localhost") {
		return unusableURL
	}
	return scheme + host + urlBeforeQuery().FindString(path)
}
