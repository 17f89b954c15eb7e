package tools

var cargoKeys = &keys{
	keep: `alias.* build.* cache.* cargo-new.* doc.* future-incompat-report.* http.* install.* net.* patch.* paths profile.* registry.default
		registries.*.protocol resolver.* source.* target.* host.* term.* unstable.* env.* include include.*`,
	drop:         "*credential-provider *credential-providers credential-alias.* *.token *.secret-key",
	urls:         "registries.*.index registry.index source.*.registry",
	proxies:      "http.proxy",
	certificates: "http.cainfo http.proxy-cainfo",
	named:        "source.*.directory source.*.local-registry",
	toolchains:   "build.rustc build.rustc-wrapper build.rustc-workspace-wrapper target.*.linker",
	moves:        map[string]string{"build.target-dir": "CARGO_TARGET_DIR", "install.root": "CARGO_INSTALL_ROOT"},
}

// pnpmKeys are those of its release 11. Its logins are in another file.
var pnpmKeys = &keys{
	keep:         "*",
	drop:         "_* //* key cert *tokenhelper",
	urls:         "registry registries.* @*:registry",
	proxies:      "proxy httpproxy httpsproxy noproxy",
	certificates: "cafile",
	moves:        map[string]string{"storedir": "pnpm_config_store_dir", "cachedir": "pnpm_config_cache_dir"},
}

// berryKeys are those of Yarn 2 and later, which refuses a key that it does not know.
var berryKeys = &keys{
	keep:         "*",
	drop:         "*npmauthtoken *npmauthident *npmalwaysauth *httpskeyfilepath *httpscertfilepath injectenvironmentfiles initfields.*",
	urls:         "*npmregistryserver *npmpublishregistry *npmauditregistry",
	proxies:      "*httpproxy *httpsproxy",
	certificates: "*cafilepath",
	toolchains:   "yarnpath",
	moves:        map[string]string{"globalfolder": "YARN_GLOBAL_FOLDER", "cachefolder": "YARN_CACHE_FOLDER"},
}

var bunKeys = &keys{
	keep:         "install.* run.* test.* loglevel",
	drop:         "*.username *.password *.token",
	urls:         "install.registry install.registry.url install.scopes.*",
	certificates: "install.cafile",
	moves:        map[string]string{"install.cache.dir": "BUN_INSTALL_CACHE_DIR"},
}
