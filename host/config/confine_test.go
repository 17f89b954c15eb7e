package config

import (
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestConfineKeys(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]host.Confine{
		"{network: Loopback}":                          {Loopback: true},
		"{network: []}":                                {Loopback: true, Reach: []string{}},
		"{network: example.com}":                       {Loopback: true, Reach: []string{"example.com"}},
		`{network: ["*.example.org", localhost:6379]}`: {Loopback: true, Reach: []string{"*.example.org", "localhost:6379"}},
		"{publish: true}":                              {},
		"{publish: no}":                                {Publish: []int{}},
		"{publish: 1}":                                 {Publish: []int{1}},
		"{publish: [3000, '8080']}":                    {Publish: []int{3000, 8080}},
		"{isolate: false, ask: yes}":                   {Isolate: new(false), Ask: true},
		"{protect: Makefile, show: [/a]}":              {Protect: []string{"Makefile"}, Show: []string{"/a"}},
	} {
		check.Equal(t, text, *mustLoad(t, "plugins: {shell: {confine: "+text+"}}").Host.Plugins[0].Grant.Confine, want)
	}
	for text, want := range map[string]string{
		"{network: lopback}":                   "write none, loopback, inet, or a list",
		"{network: true}":                      "write none, loopback, inet, or a list",
		"{network: [inet]}":                    "inet cannot be in a list",
		"{network: ['https://example.com/a']}": "example.com",
		"{publish: [70000]}":                   "is not a port",
		"{publish: some}":                      "a list of ports",
		"{protect: ['*.md']}":                  "is a pattern",
	} {
		if _, err := load(t, "plugins: {shell: {confine: "+text+"}}"); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "shellhost.yaml:1") {
			t.Errorf("%s: got %v, want %q and a line", text, err, want)
		}
	}
}

func TestLoadSandboxed(t *testing.T) {
	t.Chdir(t.TempDir())
	sandboxed := func(entry string, allow ...string) (*host.Confine, error) {
		check.Must(t, os.WriteFile("shellhost.yaml", []byte("plugins: {shell: "+entry+"}"), 0o644))
		f, err := LoadSandboxed("shellhost.yaml")
		if err != nil {
			return nil, err
		}
		return f.Host.Plugins[0].Grant.Confine, f.AllowNet(allow...)
	}
	yes := new(true)
	for _, c := range []struct {
		entry   string
		allow   []string
		want    host.Confine
		refusal string
	}{
		{entry: "{}", want: host.Confine{Isolate: yes, Loopback: true, Ask: true}},
		{entry: "{confine: {hide: [.env]}}", want: host.Confine{Isolate: yes, Loopback: true, Ask: true, Hide: []string{".env"}}},
		{entry: "{confine: {network: none, ask: false}}", want: host.Confine{Isolate: yes}},
		{entry: "{confine: {network: inet}}", allow: []string{"a.test"}, want: host.Confine{Isolate: yes, Network: true, Ask: true}},
		{entry: "{confine: {network: [a.test]}}", allow: []string{"b.test"}, want: host.Confine{Isolate: yes, Loopback: true, Ask: true, Reach: []string{"a.test", "b.test"}}},
		{entry: "{allow: [ls]}", want: host.Confine{Isolate: yes}},
		{entry: "{allow: [ls]}", allow: []string{"a.test"}, refusal: "would change nothing"},
		{entry: "{}", allow: []string{"a.test/path"}, refusal: "--allow-net: "},
		{entry: "{confine: false}", refusal: "has confine: false"},
		{entry: "{confine: {isolate: false}}", refusal: "has isolate: false"},
	} {
		switch got, err := sandboxed(c.entry, c.allow...); {
		case c.refusal == "":
			check.Must(t, err)
			check.Equal(t, c.entry, *got, c.want)
		case err == nil || !strings.Contains(err.Error(), c.refusal):
			t.Errorf("%s: got %v, want %q", c.entry, err, c.refusal)
		}
	}
}
