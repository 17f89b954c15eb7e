//go:build polyglot

package daywork

import (
	"path/filepath"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// installManagers gives a home folder the real rustup and pyenv, each where its own installer puts it.
// Their toolchains are copies of the tester's, and pyenv's is a virtual environment.
//
// nvm is a stand-in: its makers publish no package. It is a shell function that puts one of these folders on PATH.
const installManagers = `set -e
mkdir -p .cargo/bin .rustup/toolchains/copied/{bin,lib/rustlib}
cp "$tools/managers/rustup" .cargo/bin
ln .cargo/bin/rustup .cargo/bin/cargo
ln .cargo/bin/rustup .cargo/bin/rustc
rust=$(rustc --print sysroot)
cp "$rust"/bin/{cargo,rustc} .rustup/toolchains/copied/bin
cp -P "$rust"/lib/*.so* .rustup/toolchains/copied/lib
cp -R "$rust/lib/rustlib/$(rustc --print host-tuple)" .rustup/toolchains/copied/lib/rustlib
.cargo/bin/rustup default copied

cp -R "$tools/managers/pyenv/usr/share/pyenv" .pyenv
mkdir .pyenv/bin
ln -s ../libexec/pyenv .pyenv/bin
/usr/bin/python3 -m venv --copies .pyenv/versions/copied
.pyenv/bin/pyenv global copied
.pyenv/bin/pyenv rehash

node=.nvm/versions/node/$(node --version)
mkdir -p "$node"/{bin,lib/node_modules}
cp "$(command -v node)" "$node/bin"
cp -RL "$(dirname "$(realpath "$(command -v npm)")")/.." "$node/lib/node_modules/npm"
ln -s ../lib/node_modules/npm/bin/npm-cli.js "$node/bin/npm"
sed -i /^prefix=/d .npmrc
`

func TestToolchainsUnderVersionManagers(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.outside(t, d.home, "tools='"+dayTools(t)+"'\n"+installManagers)
	node := filepath.Join(d.home, ".nvm/versions/node", ask(t, "node", "--version"))
	d.path = []string{d.home + "/.pyenv/shims", d.home + "/.pyenv/bin", node + "/bin", d.home + "/.cargo/bin", "/usr/bin", "/bin"}
	d.env = append(d.env, "PYENV_ROOT="+d.home+"/.pyenv", "NVM_DIR="+d.home+"/.nvm", "NVM_BIN="+node+"/bin")
	before := d.homeFiles(t)

	a := d.startAgent(t, d.newProject(t, "project"))
	for manager, steps := range map[string][]step{
		"rustup": {
			{"rustc --print sysroot", d.home + "/.rustup/toolchains/copied"},
			{"cd cargo && cargo add stored@1 fresh@1 && cargo run", "42"},
			{"rustup override set copied && rustup override list", "copied"},
		},
		"pyenv": {
			{"python -c 'import sys; print(sys.prefix)'", d.home + "/.pyenv/versions/copied"},
			{"pip install stored fresh", "Successfully installed"},
			{"python pip/app", "42"},
			{"pyenv rehash && command -v pip-fresh && pip-fresh", "shims/pip-fresh"},
		},
		"nvm": {
			{"node -p process.execPath", node + "/bin/node"},
			{"npm install -g fresh", "added 1 package"},
			{"command -v npm-fresh && npm-fresh", node + "/bin/npm-fresh"},
		},
	} {
		t.Run(manager, func(t *testing.T) {
			for _, step := range steps {
				a.run(t, step.line, step.want)
			}
		})
	}
	check.Equal(t, "the home folder", d.homeFiles(t), before)

	t.Run("what the user installs meanwhile", func(t *testing.T) {
		d.outside(t, d.home, "npm install -g stored")
		a.run(t, "npm-fresh && npm-stored", "number 40")
	})
}
