package tools

// languages are the table's rows for compilers, runtimes and their package managers.
var languages = []tool{
	{
		name:  "Go",
		homes: []place{{"GOROOT", ""}, {"GOPATH", "~/go"}, {"GOMODCACHE", "$GOPATH/pkg/mod"}},
		places: []place{
			{"GOENV", "$XDG_CONFIG_HOME/go/env"}, {"GOCACHE", "$XDG_CACHE_HOME/go-build"}, {"GOBIN", "$GOPATH/bin"}, {"GOTMPDIR", ""},
			{"GOLANGCI_LINT_CACHE", "$XDG_CACHE_HOME/golangci-lint"},
		},
		versions:   "GOTOOLCHAIN",
		registries: "GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB",
		toolchains: "$GOROOT",
		stores:     "$GOPATH/pkg $GOMODCACHE $GOCACHE $GOLANGCI_LINT_CACHE",
		own:        "$GOTMPDIR",
		bins:       "$GOBIN",
		marks:      []mark{{path: "pkg/tool", parts: "api bin doc lib misc pkg src test go.env VERSION LICENSE PATENTS *.md codereview.cfg"}},
		settings:   []file{{paths: "$GOENV", format: goFormat, keys: goKeys, pointer: "GOENV"}},
	},
	{
		name:         "Rust",
		homes:        []place{{"RUSTUP_HOME", "~/.rustup"}, {"CARGO_HOME", "~/.cargo"}},
		places:       []place{{"CARGO_INSTALL_ROOT", "$CARGO_HOME"}, {"CARGO_TARGET_DIR", ""}},
		versions:     "RUSTUP_TOOLCHAIN",
		registries:   "CARGO_REGISTRIES_*_INDEX CARGO_REGISTRY_DEFAULT RUSTUP_DIST_SERVER",
		certificates: "CARGO_HTTP_CAINFO",
		toolchains:   "$CARGO_HOME/bin $CARGO_HOME/env",
		roots:        "$RUSTUP_HOME",
		stores:       "$CARGO_HOME/registry $CARGO_HOME/git",
		named:        "../rust-toolchain ../rust-toolchain.toml",
		own:          "$CARGO_HOME $CARGO_INSTALL_ROOT $CARGO_TARGET_DIR",
		bins:         "$CARGO_INSTALL_ROOT/bin",
		credentials:  "$CARGO_HOME/credentials $CARGO_HOME/credentials.toml",
		marks:        []mark{{path: "lib/rustlib"}},
		settings:     []file{{paths: "$CARGO_HOME/config.toml $CARGO_HOME/config ../.cargo/config.toml ../.cargo/config", format: tomlFormat, keys: cargoKeys}},
	},
	{
		name:  "npm",
		homes: []place{{"COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack"}},
		places: []place{
			{"npm_config_userconfig", "~/.npmrc"}, {"npm_config_globalconfig", "$npm_config_prefix/etc/npmrc"}, {"npm_config_prefix", ""},
			{"npm_config_cache", "~/.npm"}, {"npm_config_devdir", "$XDG_CACHE_HOME/node-gyp"},
		},
		registries:   "NPM_CONFIG_*REGISTRY COREPACK_NPM_REGISTRY",
		certificates: "NODE_EXTRA_CA_CERTS npm_config_cafile",
		stores:       "$npm_config_cache/_cacache $npm_config_cache/_npx $npm_config_devdir $COREPACK_HOME",
		own:          "$npm_config_cache",
		credentials:  "~/.npmrc",
		marks:        []mark{{path: "include/node/node.h", parts: "bin etc include lib share LICENSE *.md"}},
		// The user's come first, since they can move the global ones.
		settings: []file{
			{paths: "$npm_config_userconfig", format: npmFormat, keys: npmKeys, pointer: "npm_config_userconfig NPM_CONFIG_USERCONFIG"},
			{paths: "$npm_config_globalconfig", format: npmFormat, keys: npmKeys, pointer: "npm_config_globalconfig NPM_CONFIG_GLOBALCONFIG", yields: true},
		},
		prepare: prepareNpm,
		finish:  finishNpm,
	},
	{
		name:       "pnpm",
		homes:      []place{{"PNPM_HOME", "$XDG_DATA_HOME/pnpm"}},
		places:     []place{{"pnpm_config_store_dir", "$PNPM_HOME/store"}, {"pnpm_config_cache_dir", "$XDG_CACHE_HOME/pnpm"}},
		registries: "PNPM_CONFIG_*REGISTRY",
		// It keeps the releases that projects ask for in its home.
		stores: "$PNPM_HOME $pnpm_config_store_dir $pnpm_config_cache_dir",
		settings: []file{
			{paths: "$XDG_CONFIG_HOME/pnpm/rc $XDG_CONFIG_HOME/pnpm/auth.ini", format: npmFormat, keys: npmKeys},
			{paths: "$XDG_CONFIG_HOME/pnpm/config.yaml", format: yamlFormat, keys: pnpmKeys},
		},
		prepare: preparePnpm,
		finish:  finishPnpm,
	},
	{
		name:       "Yarn",
		places:     []place{{"YARN_CACHE_FOLDER", "$XDG_CACHE_HOME/yarn"}, {"YARN_GLOBAL_FOLDER", "~/.yarn/berry"}},
		registries: "YARN_REGISTRY YARN_NPM_REGISTRY_SERVER",
		toolchains: "~/.yarn/releases ~/.yarn/plugins",
		stores:     "$YARN_CACHE_FOLDER $YARN_GLOBAL_FOLDER",
		// Yarn 2 and later keep their folder here if the variable is set.
		roots: "$XDG_DATA_HOME/yarn/berry",
		marks: []mark{{path: "bin/yarn.js", parts: "bin lib package.json preinstall.js LICENSE *.md"}},
		settings: []file{
			{paths: "~/.yarnrc ../.yarnrc", format: yarnFormat, keys: npmKeys},
			{paths: "~/.yarnrc.yml ../.yarnrc.yml", format: yamlFormat, keys: berryKeys},
		},
	},
	{
		name:       "Bun",
		homes:      []place{{"BUN_INSTALL", "~/.bun"}},
		places:     []place{{"BUN_INSTALL_CACHE_DIR", "$BUN_INSTALL/install/cache"}},
		registries: "BUN_CONFIG_REGISTRY",
		toolchains: "$BUN_INSTALL/bin $BUN_INSTALL/install/global",
		stores:     "$BUN_INSTALL_CACHE_DIR",
		// Its store is here if only this variable is set.
		roots:    "$XDG_CACHE_HOME/.bun/install/cache",
		own:      "$BUN_INSTALL",
		settings: []file{{paths: "~/.bunfig.toml $XDG_CONFIG_HOME/.bunfig.toml", format: tomlFormat, keys: bunKeys}},
		finish:   finishBun,
	},
	{
		name:         "Deno",
		homes:        []place{{"DENO_INSTALL", "~/.deno"}},
		places:       []place{{"DENO_DIR", "$XDG_CACHE_HOME/deno"}},
		certificates: "DENO_CERT",
		toolchains:   "$DENO_INSTALL/bin",
		roots:        "$DENO_DIR/remote $DENO_DIR/npm",
		own:          "$DENO_DIR",
	},
	{
		name:         "pip",
		places:       []place{{"PIP_CONFIG_FILE", ""}, {"PIP_CACHE_DIR", "$XDG_CACHE_HOME/pip"}, {"PYTHONUSERBASE", "~/.local"}, {"PIP_CONSTRAINT", ""}, {"PIP_FIND_LINKS", ""}},
		registries:   "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_NO_INDEX",
		certificates: "PIP_CERT",
		toolchains:   "$PYTHONUSERBASE/lib/python*",
		stores:       "$PIP_CACHE_DIR",
		named:        "$PIP_CONSTRAINT $PIP_FIND_LINKS",
		credentials:  "~/.pypirc $XDG_DATA_HOME/python_keyring",
		marks: []mark{
			// python -m venv . makes one of a project's own folder.
			{path: venvMark, parts: "bin lib lib64 include share etc man pyvenv.cfg pipx_metadata.json uv-receipt.toml CACHEDIR.TAG .gitignore .lock", settings: &file{paths: "pip.conf", format: pipFormat, keys: pipKeys}},
			{path: "bin/python3-config", parts: "bin lib lib64 include share BUILD"},
		},
		settings: []file{
			{paths: "$XDG_CONFIG_DIRS/pip/pip.conf /etc/pip.conf ~/.pip/pip.conf $XDG_CONFIG_HOME/pip/pip.conf", format: pipFormat, keys: pipKeys, pointer: "PIP_CONFIG_FILE"},
			{paths: "$CONDA_PREFIX/pip.conf $VIRTUAL_ENV/pip.conf $PIP_CONFIG_FILE", format: pipFormat, keys: pipKeys, pointer: "PIP_CONFIG_FILE"},
		},
		finish: finishPip,
	},
	{
		name:   "pipx",
		places: []place{{"PIPX_HOME", "$XDG_DATA_HOME/pipx"}, {"PIPX_BIN_DIR", "~/.local/bin"}},
		// Its home used to be ~/.local/pipx, and to have logs too.
		roots: "$PIPX_HOME/venvs $PIPX_HOME/shared $PIPX_HOME/py ~/.local/pipx/venvs ~/.local/pipx/shared",
		own:   "$PIPX_HOME",
		bins:  "$PIPX_BIN_DIR",
		// It notes the arguments that pip was given, such as an index's URL.
		finish: func(f *finder) {
			for _, dir := range f.glob("$PIPX_HOME/venvs/* ~/.local/pipx/venvs/*") {
				f.addNamed(dir + "/pipx_metadata.json")
			}
		},
	},
	{
		name: "uv",
		places: []place{
			{"UV_CONFIG_FILE", ""}, {"UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"}, {"UV_TOOL_BIN_DIR", ""},
			{"UV_PYTHON_INSTALL_DIR", "$XDG_DATA_HOME/uv/python"}, {"UV_TOOL_DIR", "$XDG_DATA_HOME/uv/tools"},
		},
		registries:  "UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL",
		roots:       "$UV_PYTHON_INSTALL_DIR $UV_TOOL_DIR",
		stores:      "$UV_CACHE_DIR",
		own:         "$UV_PYTHON_INSTALL_DIR $UV_TOOL_DIR",
		bins:        "$UV_TOOL_BIN_DIR",
		credentials: "$XDG_DATA_HOME/uv/credentials",
		settings: []file{
			{paths: "/etc/uv/uv.toml $XDG_CONFIG_DIRS/uv/uv.toml $XDG_CONFIG_HOME/uv/uv.toml ../uv.toml", format: tomlFormat, keys: uvKeys},
			{paths: "$UV_CONFIG_FILE", format: tomlFormat, keys: uvKeys, pointer: "UV_CONFIG_FILE"},
		},
		named: "$XDG_CONFIG_HOME/uv/.python-version",
		// No hard link can cross from a store to the workspace, and uv would warn of that at each install.
		env:    []Variable{{Name: "UV_LINK_MODE", Value: "copy"}},
		finish: finishUv,
	},
	{
		name:        "Poetry",
		places:      []place{{"POETRY_CACHE_DIR", "$XDG_CACHE_HOME/pypoetry"}},
		roots:       "$POETRY_CACHE_DIR",
		own:         "$POETRY_CACHE_DIR",
		credentials: "$XDG_CONFIG_HOME/pypoetry/auth.toml $POETRY_CONFIG_DIR/auth.toml",
	},
	{
		name:       "Java",
		homes:      []place{{"JAVA_HOME", ""}, {"JDK_HOME", ""}},
		toolchains: "$JAVA_HOME $JDK_HOME ~/.jdks",
		marks:      []mark{{path: "lib/jvm.cfg"}, {path: "jre/lib/rt.jar"}, {path: "lib/kotlin-compiler.jar"}},
		finish:     finishJava,
	},
	{
		name:        "Maven",
		homes:       []place{{"MAVEN_HOME", ""}, {"M2_HOME", ""}},
		places:      []place{{"MAVEN_USER_HOME", "~/.m2"}, {mavenRepository, "~/.m2/repository"}},
		registries:  "MVNW_REPOURL",
		toolchains:  "$MAVEN_HOME $M2_HOME",
		stores:      "$" + mavenRepository + " $MAVEN_USER_HOME/wrapper",
		credentials: "~/.m2/settings-security.xml ~/.m2/settings-security4.xml ~/.m2/.develocity",
		marks:       []mark{{path: "bin/m2.conf"}},
		settings: []file{
			{paths: "/etc/maven/settings.xml $MAVEN_HOME/conf/settings.xml $M2_HOME/conf/settings.xml ~/.m2/settings.xml ~/.m2/toolchains.xml", format: xmlFormat, keys: mavenKeys},
		},
		prepare: prepareMaven,
	},
	{
		name:        "Gradle",
		homes:       []place{{"GRADLE_HOME", ""}, {"GRADLE_USER_HOME", "~/.gradle"}},
		toolchains:  "$GRADLE_HOME",
		roots:       "$GRADLE_USER_HOME/jdks",
		stores:      "$GRADLE_USER_HOME/caches $GRADLE_USER_HOME/wrapper",
		own:         "$GRADLE_USER_HOME",
		credentials: "$GRADLE_USER_HOME/develocity",
		marks:       []mark{{path: "bin/gradle.bat", parts: "bin lib init.d LICENSE NOTICE README"}},
		settings: []file{
			{paths: "$GRADLE_HOME/gradle.properties $GRADLE_USER_HOME/gradle.properties", format: propertiesFormat, keys: gradleKeys},
			{paths: "$GRADLE_USER_HOME/init.gradle $GRADLE_USER_HOME/init.gradle.kts $GRADLE_USER_HOME/init.d/*.gradle $GRADLE_USER_HOME/init.d/*.gradle.kts", format: gradleScript},
		},
	},
	{
		name:       "Android",
		homes:      []place{{"ANDROID_HOME", ""}, {"ANDROID_SDK_ROOT", ""}, {"ANDROID_NDK_HOME", ""}},
		toolchains: "$ANDROID_NDK_HOME",
		roots:      "$ANDROID_HOME $ANDROID_SDK_ROOT",
	},
	{
		name:        "Ruby",
		homes:       []place{{"GEM_HOME", ""}, {"GEM_PATH", ""}},
		toolchains:  "$GEM_PATH",
		roots:       "$GEM_HOME ~/.gem/ruby $XDG_DATA_HOME/gem/ruby",
		credentials: "~/.gem/credentials $XDG_DATA_HOME/gem/credentials ~/.bundle/config",
		settings:    []file{{paths: "~/.gemrc $XDG_CONFIG_HOME/gem/gemrc", format: wholeFormat}},
		marks:       []mark{{path: "lib/ruby", parts: "bin lib include share"}},
	},
	{
		name:       ".NET",
		homes:      []place{{"DOTNET_ROOT", ""}},
		places:     []place{{"NUGET_PACKAGES", "~/.nuget/packages"}},
		toolchains: "$DOTNET_ROOT",
		roots:      "$NUGET_PACKAGES",
		own:        "$NUGET_PACKAGES",
		settings:   []file{{paths: "~/.nuget/NuGet/NuGet.Config $XDG_CONFIG_HOME/NuGet/NuGet.Config", format: wholeFormat}},
		marks:      []mark{{path: "host/fxr", parts: "dotnet host sdk sdk-manifests shared packs templates metadata tools *.txt"}},
	},
	{
		name:        "Haskell",
		homes:       []place{{"GHCUP_INSTALL_BASE_PREFIX", "~"}, {"STACK_ROOT", "~/.stack"}},
		roots:       "$GHCUP_INSTALL_BASE_PREFIX/.ghcup $STACK_ROOT/programs $STACK_ROOT/snapshots $STACK_ROOT/pantry",
		own:         "$STACK_ROOT",
		named:       "$GHCUP_INSTALL_BASE_PREFIX/.ghcup/config.yaml",
		credentials: "$STACK_ROOT/upload",
	},
	{
		name:  "OCaml",
		homes: []place{{"OPAMROOT", "~/.opam"}},
		roots: "$OPAMROOT",
		// Its logs have all the variables of each build that failed.
		credentials: "$OPAMROOT/log",
		finish: func(f *finder) {
			if f.Isolated && f.follow(f.locate("$OPAMROOT")).exists {
				f.setVariable("OPAMLOGS", "/tmp/opam-log")
			}
		},
	},
	{
		name:  "Flutter",
		homes: []place{{"FLUTTER_ROOT", ""}},
		roots: "$FLUTTER_ROOT",
		credentials: `$XDG_CONFIG_HOME/dart/pub-credentials.json ~/.pub-cache/credentials.json $PUB_CACHE/credentials.json
			$FLUTTER_ROOT/.pub-cache/credentials.json`,
		marks: []mark{{path: "packages/flutter_tools"}},
	},
	{name: "Xcode", homes: []place{{"DEVELOPER_DIR", ""}, {"SDKROOT", ""}}, toolchains: "$DEVELOPER_DIR $SDKROOT"},
}
