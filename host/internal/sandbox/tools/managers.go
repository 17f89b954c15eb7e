package tools

import (
	"maps"
	"slices"
)

// managers are the table's rows for the tools that install others and choose their versions.
var managers = []tool{
	{name: "pyenv", homes: []place{{"PYENV_ROOT", "~/.pyenv"}}, versions: "PYENV_VERSION", roots: "$PYENV_ROOT", named: "../.python-version"},
	{
		name: "rbenv", homes: []place{{"RBENV_ROOT", "~/.rbenv"}}, versions: "RBENV_VERSION", roots: "$RBENV_ROOT", named: "../.ruby-version",
		settings: []file{{paths: "$RBENV_ROOT/vars", format: blank("")}},
	},
	{
		name: "nodenv", homes: []place{{"NODENV_ROOT", "~/.nodenv"}}, versions: "NODENV_VERSION", roots: "$NODENV_ROOT", named: "../.node-version",
		settings: []file{{paths: "$NODENV_ROOT/vars", format: blank("")}},
	},
	{name: "goenv", homes: []place{{"GOENV_ROOT", "~/.goenv"}}, versions: "GOENV_VERSION", roots: "$GOENV_ROOT", named: "../.go-version"},
	{name: "jenv", homes: []place{{"JENV_ROOT", "~/.jenv"}}, versions: "JENV_VERSION", roots: "$JENV_ROOT", named: "../.java-version"},
	{name: "nvm", homes: []place{{"NVM_DIR", "~/.nvm"}}, roots: "$NVM_DIR $XDG_CONFIG_HOME/nvm", named: "../.nvmrc"},
	{name: "fnm", homes: []place{{"FNM_DIR", "$XDG_DATA_HOME/fnm"}}, roots: "$FNM_DIR ~/.fnm"},
	{name: "Volta", homes: []place{{"VOLTA_HOME", "~/.volta"}}, roots: "$VOLTA_HOME", named: "$VOLTA_HOME/hooks.json", credentials: "$VOLTA_HOME/log"},
	{name: "SDKMAN", homes: []place{{"SDKMAN_DIR", "~/.sdkman"}}, roots: "$SDKMAN_DIR"},
	{
		name:     "asdf",
		homes:    []place{{"ASDF_DIR", ""}, {"ASDF_DATA_DIR", "~/.asdf"}},
		places:   []place{{"ASDF_CONFIG_FILE", "~/.asdfrc"}},
		versions: "ASDF_*_VERSION",
		roots:    "$ASDF_DIR $ASDF_DATA_DIR",
		named:    "~/.tool-versions ../.tool-versions $ASDF_CONFIG_FILE",
	},
	{
		name:  "mise",
		homes: []place{{"MISE_DATA_DIR", "$XDG_DATA_HOME/mise"}},
		places: []place{
			{"MISE_CONFIG_DIR", "$XDG_CONFIG_HOME/mise"}, {"MISE_GLOBAL_CONFIG_FILE", "$MISE_CONFIG_DIR/config.toml"},
			{"MISE_STATE_DIR", "$XDG_STATE_HOME/mise"}, {"MISE_CACHE_DIR", "$XDG_CACHE_HOME/mise"},
		},
		versions:    "MISE_*_VERSION",
		roots:       "$MISE_DATA_DIR $MISE_STATE_DIR/trusted-configs",
		own:         "$MISE_STATE_DIR $MISE_CACHE_DIR",
		credentials: "$MISE_CONFIG_DIR/age.txt",
		settings: []file{
			{paths: "/etc/mise/config.toml $MISE_CONFIG_DIR/conf.d/*.toml ../mise.toml ../.mise.toml", format: tomlFormat, keys: miseKeys},
			{paths: "$MISE_GLOBAL_CONFIG_FILE", format: tomlFormat, keys: miseKeys, pointer: "MISE_GLOBAL_CONFIG_FILE"},
		},
	},
	{
		name:         "conda",
		homes:        []place{{"CONDA_PREFIX", ""}},
		places:       []place{{"CONDA_EXE", ""}, {"MAMBA_ROOT_PREFIX", ""}, {"CONDARC", ""}},
		registries:   "CONDA_CHANNELS CONDA_CHANNEL_ALIAS",
		certificates: "CONDA_SSL_VERIFY",
		roots:        "$CONDA_PREFIX $CONDA_EXE/../.. $MAMBA_ROOT_PREFIX ~/.conda/envs ~/.conda/pkgs",
		credentials:  "~/.continuum/anaconda-client/tokens $XDG_CONFIG_HOME/binstar ~/.mamba/auth",
		marks:        []mark{{path: "conda-meta", settings: &file{paths: ".condarc", format: yamlFormat, keys: condaKeys}}},
		settings: []file{
			{paths: "/etc/conda/condarc /etc/conda/condarc.d/*.yml /etc/conda/condarc.d/*.yaml", format: yamlFormat, keys: condaKeys},
			{paths: "/etc/conda/.condarc $CONDA_EXE/../../.condarc $CONDA_PREFIX/.condarc $MAMBA_ROOT_PREFIX/.condarc", format: yamlFormat, keys: condaKeys},
			{paths: "$XDG_CONFIG_HOME/conda/*condarc ~/.conda/*condarc ~/.condarc ~/.mambarc $CONDARC", format: yamlFormat, keys: condaKeys},
		},
		finish: finishConda,
	},
	{
		name:        "Nix",
		toolchains:  "/nix/store ~/.nix-profile $XDG_STATE_HOME/nix/profile",
		credentials: "$XDG_CONFIG_HOME/nix/netrc $XDG_CONFIG_HOME/cachix",
		settings:    []file{{paths: "/etc/nix/netrc", format: blank("")}},
	},
	{
		name: "Homebrew",
		// Its var has the data and logs of services.
		marks: []mark{{
			path: "Cellar", parts: "bin sbin lib include share etc opt Cellar Homebrew Library",
			settings: &file{paths: "etc/homebrew/brew.env", format: blank("")},
		}},
		settings: []file{{paths: "/etc/homebrew/brew.env", format: blank("")}},
	},
	{name: "versions that are not on PATH", finish: finishVersions},
}

// finishVersions cleans the settings that each installed version has of its own, since a root shows them all.
func finishVersions(f *finder) {
	f.addSettingsIn(f.glob(`$NVM_DIR/versions/node/* $XDG_CONFIG_HOME/nvm/versions/node/* $NODENV_ROOT/versions/* $VOLTA_HOME/tools/image/node/*
		$ASDF_DATA_DIR/installs/nodejs/* $MISE_DATA_DIR/installs/node/*`), file{paths: "etc/npmrc", format: npmFormat, keys: npmKeys})
	f.addSettingsIn(f.glob("$FNM_DIR/node-versions/* ~/.fnm/node-versions/*"), file{paths: "installation/etc/npmrc", format: npmFormat, keys: npmKeys})
	f.addSettingsIn(f.glob("$PYENV_ROOT/versions/* $ASDF_DATA_DIR/installs/python/* $MISE_DATA_DIR/installs/python/*"), file{paths: "pip.conf", format: pipFormat, keys: pipKeys})
	f.addSettingsIn(f.glob("$SDKMAN_DIR/candidates/maven/* $ASDF_DATA_DIR/installs/maven/*"), file{paths: "conf/settings.xml", format: xmlFormat, keys: mavenKeys})
}

// finishConda cleans each environment that is shown. Its manual has users keep keys in state and in env_vars.sh.
func finishConda(f *finder) {
	all := f.glob("~/.conda/envs/* $MAMBA_ROOT_PREFIX/envs/*")
	for _, dir := range slices.Concat(f.kit.Roots, f.kit.Toolchains) {
		if f.follow(dir + "/conda-meta").exists {
			all = append(all, dir)
			all = append(all, f.matching(dir+"/envs", "*")...)
		}
	}
	f.addSettingsIn(all, file{paths: "conda-meta/state", format: blank("{}\n")})
	f.addSettingsIn(all, file{paths: "etc/conda/activate.d/env_vars.sh", format: blank("")})
	f.addSettingsIn(all, file{paths: ".condarc", format: yamlFormat, keys: condaKeys})
	f.addSettingsIn(all, file{paths: "condarc", format: yamlFormat, keys: condaKeys})
	f.addSettingsIn(all, file{paths: "pip.conf", format: pipFormat, keys: pipKeys})
}

// addSettingsIn adds the file that lies at spec's path below each of some installations. Those are not in use, so they move no place.
func (f *finder) addSettingsIn(dirs []string, spec file) {
	moved := maps.Clone(f.moved)
	for _, dir := range dirs {
		if path := dir + "/" + spec.paths; f.setting(path) == nil {
			f.addSetting(path, spec, nil)
		}
	}
	f.moved = moved
}

// logins are the table's rows for the tools of which only the credentials matter.
var logins = []tool{
	{name: "ssh and GnuPG", credentials: "~/.ssh ~/.gnupg $GNUPGHOME"},
	{
		name: "passwords and keys",
		credentials: `~/.netrc ~/.authinfo ~/.password-store $PASSWORD_STORE_DIR $XDG_DATA_HOME/keyrings $XDG_DATA_HOME/kwalletd ~/.pki
			$XDG_CONFIG_HOME/op $XDG_CONFIG_HOME/sops/age ~/.vault-token`,
	},
	{
		name: "clouds",
		credentials: `~/.aws ~/.azure ~/.oci $XDG_CONFIG_HOME/gcloud ~/.boto ~/.s3cfg $XDG_CONFIG_HOME/rclone $XDG_CONFIG_HOME/doctl $XDG_CONFIG_HOME/hcloud
			~/.fly/config.yml $XDG_CONFIG_HOME/.wrangler/config ~/.wrangler/config $XDG_DATA_HOME/com.vercel.cli $XDG_CONFIG_HOME/netlify ~/.databrickscfg
			~/.terraform.d/credentials.tfrc.json ~/.pulumi/credentials.json`,
	},
	{name: "containers", credentials: "~/.kube ~/.docker $XDG_CONFIG_HOME/containers/auth.json $XDG_CONFIG_HOME/helm/registry $XDG_CONFIG_HOME/helm/repositories.yaml"},
	{name: "forges", credentials: "$XDG_CONFIG_HOME/gh $GH_CONFIG_DIR $XDG_CONFIG_HOME/glab-cli $GLAB_CONFIG_DIR $XDG_CONFIG_HOME/hub"},
	{name: "databases", credentials: "~/.pgpass ~/.my.cnf ~/.mylogin.cnf"},
	{name: "Composer", credentials: "~/.composer/auth.json $XDG_CONFIG_HOME/composer/auth.json"},
	{
		name: "agents",
		credentials: `~/.claude/.credentials.json $CLAUDE_CONFIG_DIR/.credentials.json ~/.claude.json $CLAUDE_CONFIG_DIR/.claude.json
			~/.codex/auth.json $CODEX_HOME/auth.json ~/.gemini/oauth_creds.json ~/.gemini/.env ~/.qwen/oauth_creds.json
			~/.gemini/mcp-oauth-tokens.json ~/.qwen/mcp-oauth-tokens.json
			$XDG_CONFIG_HOME/github-copilot $XDG_DATA_HOME/opencode/auth.json $XDG_CONFIG_HOME/cursor/auth.json`,
	},
	{
		name:        "Hugging Face",
		places:      []place{{"HF_HOME", "$XDG_CACHE_HOME/huggingface"}},
		own:         "$HF_HOME",
		credentials: "$HF_HOME/token $HF_HOME/stored_tokens ~/.huggingface/token ~/.kaggle/kaggle.json",
	},
}
