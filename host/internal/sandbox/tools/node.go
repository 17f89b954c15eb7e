package tools

import (
	"path/filepath"
	"slices"
	"strings"
)

// prepareNpm finds the prefix that npm has if the user sets none. It is node's, unless npm's packager has set another.
func prepareNpm(f *finder) {
	if node := f.lookPath("node"); filepath.Base(node) == "node" && filepath.Base(filepath.Dir(node)) == "bin" {
		f.usual["npm_config_prefix"] = filepath.Dir(filepath.Dir(node))
	}
	if npm := f.lookPath("npm"); filepath.Base(npm) == "npm-cli.js" {
		text, _ := f.read(filepath.Join(npm, "../../npmrc"), maxSettings)
		for key, value := range npmEntries(text) {
			if key == "prefix" || key == "globalconfig" {
				f.usual["npm_config_"+key] = value
			}
		}
	}
}

// finishNpm makes npm install -g work. It moves a prefix that is read-only by way of the global
// settings, since nvm refuses to run if a variable or the user's own .npmrc names one.
func finishNpm(f *finder) {
	prefix := f.place("npm_config_prefix")
	if prefix == "" {
		return
	}
	target := f.follow(prefix).target
	if !f.isSystem(target) || f.rootOf(target) != "" {
		f.addFolders(tool{toolchains: "$npm_config_prefix/lib/node_modules $npm_config_prefix/bin", bins: "$npm_config_prefix/bin", own: "$npm_config_prefix/lib"})
		return
	}
	own := f.locate("~/.local")
	if !f.Isolated || own == "" {
		return
	}
	global := f.place("npm_config_globalconfig")
	line := npmLine("prefix", own)
	switch user := f.setting(f.place("npm_config_userconfig")); {
	case f.variable("npm_config_prefix") != "":
		f.setVariable("npm_config_prefix", own)
		f.setVariable("NPM_CONFIG_PREFIX", own)
		f.setVariable("npm_config_globalconfig", global)
	case user != nil && strings.Contains("\n"+user.Text, "\nprefix") && f.moved["npm_config_prefix"] != "":
		f.amend(user.Path, line)
		f.setVariable("npm_config_globalconfig", global)
	case f.follow(global).isFile():
		f.amend(global, line)
	default:
		global = filepath.Join(own, "etc/npmrc")
		f.put(Setting{Path: global, Text: line})
		f.setVariable("npm_config_globalconfig", global)
	}
}

// finishPnpm tells pnpm where its store is. Otherwise it would start one in the workspace, since it cannot make hard links from the user's.
// Its own files tell it, since npm complains of the variable, and a project's settings should win.
func finishPnpm(f *finder) {
	store := f.place("pnpm_config_store_dir")
	if !f.Isolated || store == "" || f.inWorkspace(store) {
		return
	}
	f.amend(f.locate("$XDG_CONFIG_HOME/pnpm/rc"), npmLine("store-dir", store))
	yaml := f.locate("$XDG_CONFIG_HOME/pnpm/config.yaml")
	if s := f.setting(yaml); s == nil || !strings.Contains(s.Text, "storeDir") {
		f.amend(yaml, "storeDir: "+quote(store)+"\n")
	}
}

// preparePnpm honours the variable that pnpm read before its release 11.
func preparePnpm(f *finder) {
	if older := f.passOn("npm_config_store_dir"); len(older) > 0 && f.variable("pnpm_config_store_dir") == "" {
		f.env = append(slices.Clip(f.env), "pnpm_config_store_dir="+older[0])
	}
}

// finishBun keeps Bun from the public registry in shells that cannot read a file which names another. It would pass over that file.
func finishBun(f *finder) {
	for _, path := range f.all("~/.npmrc ~/.bunfig.toml $XDG_CONFIG_HOME/.bunfig.toml") {
		s := f.setting(path)
		if !f.Isolated && s != nil && (!s.Same || slices.Contains(f.credentials, path)) && strings.Contains(s.Text, "://") && f.variable("BUN_CONFIG_REGISTRY") == "" {
			f.setVariable("BUN_CONFIG_REGISTRY", unreadableURL)
		}
	}
}

// amend adds a line to the copy of a file, which the user need not have.
func (f *finder) amend(path, line string) {
	if path == "" || f.inWorkspace(path) {
		return
	}
	var text string
	if s := f.setting(path); s != nil {
		text = s.Text
	} else if f.isSystem(path) {
		text, _ = f.read(path, maxSettings) // It has no copy since it has no secret.
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	f.put(Setting{Path: path, Text: text + line})
}
