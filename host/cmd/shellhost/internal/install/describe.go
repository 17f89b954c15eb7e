package install

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/consent"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/manifest"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/internal/document"
)

// An author's words are clipped, so that they cannot push the grant off the screen.
const longestVersion, longestRemark = 64, 600

// A page is lines of text, none of which can steer a terminal or pass for another line.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(render.Line(fmt.Sprintf(format, args...)) + "\n")
}

func (p *page) remark(title string, entry *document.Value, key string) {
	if words := text(entry, key); words != "" {
		p.line("%s, in its author's words: %q", title, phrase.Clip(words, longestRemark))
	}
}

func version(entry *document.Value) string {
	return phrase.Clip(text(entry, "version"), longestVersion)
}

// Describe explains a manifest for a person. The text is safe to print.
func Describe(m *manifest.Manifest) string {
	grant, err := consent.Read(m.Entry)
	if err != nil {
		return render.Line(err.Error()) + "\n"
	}
	var p page
	p.line("%s", strings.TrimSpace(phrase.Clip(m.Name, longestVersion)+" "+version(m.Entry)))
	p.remark("What it is", m.Entry, "description")
	p.WriteString(grant.Request().Text)
	p.remark("Why", m.Entry, "why")
	return p.String()
}

// Describe explains an addition or an update that has passed File.Check, and says whether an update widens the grant.
func (c *Change) Describe() (request consent.Request, widens bool, err error) {
	grant, err := consent.Read(manifest.AsText(c.after))
	if err != nil {
		return request, false, err
	}
	var p page
	title := strings.TrimSpace(c.Name + " " + version(c.after))
	if was := version(c.before); was != "" && was != version(c.after) {
		title += " (was " + was + ")"
	}
	if IsBundled(c.Module.Source) {
		p.line("%s, bundled with shellhost", title)
	} else {
		p.line("%s, from %s", title, cmp.Or(c.Module.Source, "a pipe"))
	}
	if c.before == nil {
		request = grant.Request()
		p.WriteString(request.Text)
	} else {
		old, err := consent.Read(manifest.AsText(c.before))
		if err != nil {
			return request, false, err
		}
		request = grant.Beyond(old)
		widens = request.Text != ""
		p.WriteString(cmp.Or(request.Text, "Its grant does not widen.\n") + grant.ShortOf(old))
		c.describeSettings(&p)
	}
	if c.before == nil || widens {
		p.remark("What it is", c.after, "description")
		p.remark("Why", c.after, "why")
	}
	p.line("Tools: %s", phrase.Clip(cmp.Or(strings.Join(c.tools, ", "), "none"), longestRemark))
	p.line("SHA-256: %s", c.Module.SHA256)
	for _, note := range c.Notes {
		p.line("%s", phrase.Clip(note, longestRemark))
	}
	request.Text = p.String()
	return request, widens, nil
}

func (c *Change) describeSettings(p *page) {
	was := c.before.Get("config")
	now := c.after.Get("config")
	changed := map[string]bool{}
	for _, key := range slices.Concat(keys(was), keys(now)) {
		if !same(was.Get(key), now.Get(key)) {
			changed[key] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(changed)) {
		p.line("Its setting %q changes from %s to %s.", key, phrase.Clip(show(was.Get(key)), longestRemark), phrase.Clip(show(now.Get(key)), longestRemark))
	}
}

// A Listing is one plugin of a configuration.
type Listing struct {
	Name string `json:"name"`
	// Kind is builtin, declared, installed if it has a source, or else file.
	Kind        string `json:"kind"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Source      string `json:"source,omitempty"`
	Path        string `json:"path,omitempty"`
	SHA256      string `json:"sha256,omitempty"`
	// Problem says that its module is missing, or is not the one that was pinned.
	Problem string `json:"problem,omitempty"`
}

// List returns the file's plugins, in its order.
func (f *File) List() ([]Listing, error) {
	if f.broken != nil {
		return nil, f.broken
	}
	all := []Listing{}
	for _, p := range f.loaded.Host.Plugins {
		entry := f.entry(p.Name)
		l := Listing{p.Name, "file", text(entry, "version"), text(entry, "description"), text(entry, "source"), p.Path, p.SHA256, ""}
		switch {
		case p.Path == "" && p.Name == host.BuiltinName:
			l.Kind = "builtin"
		case p.Path == "":
			l.Kind = "declared"
		case l.Source != "":
			l.Kind = "installed"
		}
		if p.Path != "" {
			if _, err := ReadModule(p); err != nil {
				l.Problem = err.Error()
			}
		}
		all = append(all, l)
	}
	return all, nil
}
