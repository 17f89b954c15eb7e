package bundled_test

import (
	"bytes"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/plugins/bundled"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// Whether the modules are what their source builds is for task plugins:check, which has the compilers.
func TestEachPluginLoadsWithItsGrant(t *testing.T) {
	for _, name := range bundled.Names() {
		t.Run(name, func(t *testing.T) {
			text, err := bundled.Config(name)
			check.Must(t, err)
			file, err := config.Parse(name+".yaml", text)
			check.Must(t, err)
			if len(file.Host.Plugins) != 1 {
				t.Fatalf("its configuration has %d plugins, not one", len(file.Host.Plugins))
			}
			plugin := file.Host.Plugins[0]
			check.Equal(t, "name", plugin.Name, name)
			confine := plugin.Grant.Confine
			check.Equal(t, "it has the machine's network", plugin.Grant.Unconfined || confine != nil && confine.Network, false)

			plugin.Path = ""
			plugin.Wasm, err = bundled.Module(name)
			check.Must(t, err)
			for _, place := range []string{"/home/", "/Users/", "/root/", "/.cargo/", "/pkg/mod/"} {
				check.Equal(t, "it has a path with "+place, bytes.Contains(plugin.Wasm, []byte(place)), false)
			}

			h, err := host.New(t.Context(), host.Config{Workspace: t.TempDir(), CacheDir: t.TempDir(), Plugins: []host.Plugin{plugin}})
			check.Must(t, err)
			defer h.Close()
			client, err := h.Client("agent", host.ClientOptions{})
			check.Must(t, err)
			tools, err := client.Tools(t.Context())
			check.Must(t, err)
			check.Equal(t, "it has tools", len(tools) > 0, true)
		})
	}
}
