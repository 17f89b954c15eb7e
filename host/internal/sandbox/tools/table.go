package tools

import "slices"

// table is all that is known of tools. docs/toolchains.md says how to add a row.
var table = slices.Concat(general, languages, managers, logins)

var general = []tool{
	{
		name: "XDG",
		places: []place{
			{"XDG_CACHE_HOME", "~/.cache"}, {"XDG_CONFIG_HOME", "~/.config"}, {"XDG_DATA_HOME", "~/.local/share"}, {"XDG_STATE_HOME", "~/.local/state"},
			{"XDG_BIN_HOME", "~/.local/bin"}, {"XDG_CONFIG_DIRS", "/etc/xdg"},
		},
		own:  "$XDG_CACHE_HOME $XDG_CONFIG_HOME $XDG_DATA_HOME $XDG_STATE_HOME",
		bins: "~/.local/bin $XDG_BIN_HOME",
	},
	{
		name: "TLS",
		certificates: `SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NIX_SSL_CERT_FILE AWS_CA_BUNDLE HTTPLIB2_CA_CERTS
			GRPC_DEFAULT_SSL_ROOTS_FILE_PATH CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE`,
	},
	{
		name:         "git",
		places:       []place{{"GIT_CONFIG_GLOBAL", "~/.gitconfig"}, {"GIT_CONFIG_SYSTEM", "/etc/gitconfig"}, {"GIT_TEMPLATE_DIR", ""}},
		certificates: "GIT_SSL_CAINFO GIT_SSL_CAPATH",
		named:        "$XDG_CONFIG_HOME/git/ignore $XDG_CONFIG_HOME/git/attributes $GIT_TEMPLATE_DIR",
		credentials:  "~/.git-credentials $XDG_CONFIG_HOME/git/credentials ~/.gitcookies",
		marks:        []mark{{path: "libexec/git-core"}},
		settings: []file{
			{paths: "$GIT_CONFIG_SYSTEM", format: gitFormat, keys: gitKeys, pointer: "GIT_CONFIG_SYSTEM"},
			{paths: "$XDG_CONFIG_HOME/git/config", format: gitFormat, keys: gitKeys, pointer: "GIT_CONFIG_GLOBAL", unless: "GIT_CONFIG_GLOBAL"},
			{paths: "$GIT_CONFIG_GLOBAL", format: gitFormat, keys: gitKeys, pointer: "GIT_CONFIG_GLOBAL"},
		},
		finish: finishGit,
	},
	{
		name:   "pre-commit",
		places: []place{{"PRE_COMMIT_HOME", "$XDG_CACHE_HOME/pre-commit"}},
		stores: "$PRE_COMMIT_HOME",
		// A patch has the unstaged changes of some project.
		private: "patch* *.log",
	},
	{
		name:   "Playwright",
		places: []place{{"PLAYWRIGHT_BROWSERS_PATH", "$XDG_CACHE_HOME/ms-playwright"}},
		stores: "$PLAYWRIGHT_BROWSERS_PATH",
		// Beside the browsers, its MCP server and its CLI keep profiles that are logged in to sites.
		private: "mcp* cli* daemon* b *profile",
	},
	{name: "Puppeteer", places: []place{{"PUPPETEER_CACHE_DIR", "~/.cache/puppeteer"}}, roots: "$PUPPETEER_CACHE_DIR"},
	{name: "Cypress", places: []place{{"CYPRESS_CACHE_FOLDER", "$XDG_CACHE_HOME/Cypress"}}, roots: "$CYPRESS_CACHE_FOLDER"},
	{
		name:   "C and C++",
		places: []place{{"CCACHE_DIR", "$XDG_CACHE_HOME/ccache"}, {"SCCACHE_DIR", "$XDG_CACHE_HOME/sccache"}},
		stores: "$CCACHE_DIR $SCCACHE_DIR",
		marks:  []mark{{path: "lib/clang"}, {path: "libexec/gcc"}, {path: "share/aclocal/cmake.m4"}, {path: "lib/std/std.zig"}},
		// It may have the password of a remote cache.
		settings: []file{{paths: "$CCACHE_DIR/ccache.conf", format: blank("")}},
	},
}

// blank is the format of a file that is mostly there for secrets. Its tool would fail if it were hidden, so shells get one that says nothing.
func blank(empty string) format {
	return format{
		clean: func(r *reader, _ string) (string, error) {
			r.changed = true
			return empty, nil
		},
		failing: func(string) string { return empty },
	}
}
