package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// ApprovalsFile is the What of the File in Config.Sensitive that has the user's kept answers.
const ApprovalsFile = "the approvals file"

// approvals returns the paths of the files of kept answers: this host's, and the user's own, which other hosts read.
func (c *Config) approvals(homes []string) (all []string) {
	for _, file := range c.Sensitive {
		if file.What == ApprovalsFile && file.Path != "" {
			all = append(all, file.Path)
		}
	}
	for _, home := range homes {
		all = append(all, filepath.Join(stateHome(c.Environ, home), "shellhost/approvals.json"))
	}
	return all
}

func stateHome(env []string, home string) string {
	if state := environ.Get(env, "XDG_STATE_HOME"); filepath.IsAbs(state) {
		return state
	}
	return filepath.Join(home, ".local/state")
}

// socketFolder returns the folder in which the shellhost command listens for the operator.
func (c *Config) socketFolder() string {
	if dir := environ.Get(c.Environ, "SHELLHOST_RUN_DIR"); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return fmt.Sprintf("/tmp/shellhost-%d", os.Geteuid())
}

// checkAnswers refuses a layout whose shells could answer a question for the user. Only isolation can protect
// a file in a write path. A host that asks nothing is not refused, since such grants were valid before there were questions.
func (c *Config) checkAnswers(l *layout) error {
	asks := c.Asks || l.Ask || slices.ContainsFunc(c.Grants, func(g Grant) bool { return g.Ask })
	if l.isolated || c.Hooked || !asks {
		return nil
	}
	writable := append([]string{sharedMemory}, l.write...)
	for _, path := range c.approvals(l.homes) {
		if write, ok := paths.Covering(writable, path); ok {
			return fmt.Errorf("plugin %s: the approvals file %s lies under the write path %s, so its shells could approve their own requests; set isolate: true, narrow write, or move the file with XDG_STATE_HOME", l.Plugin, path, write)
		}
	}
	if write, ok := paths.Covering(writable, c.socketFolder()); ok {
		c.Logger.Warn("the operator's sockets lie under a write path, so confined shells can replace them, though not use them; set isolate: true, or move them with SHELLHOST_RUN_DIR",
			"plugin", l.Plugin, "folder", c.socketFolder(), "write", write)
	}
	return nil
}

// protectAnswers protects the folders through which the user's answers pass. A mount
// on a file would not do: it goes as soon as the host replaces the file, while shells run.
func (p *plan) protectAnswers(c *Config) {
	for _, path := range c.approvals(p.homes) {
		p.protectFolder(filepath.Dir(paths.Follow(path).Target), "the folder of "+ApprovalsFile)
	}
	p.protectFolder(c.socketFolder(), "the folder of the operator's sockets")
}

// protectFolder protects a folder of the host's, and first makes it if a shell could.
func (p *plan) protectFolder(dir, what string) {
	t := paths.Follow(dir)
	if !t.Touches(p.writable...) { // To watch it would have the plan made again whenever /tmp changes.
		return
	}
	if slices.Contains(p.writable, t.Target) {
		p.err = cmp.Or(p.err, fmt.Errorf("the write path %s is %s, which shells must not change; move that to a folder of its own", t.Target, what))
		return
	}
	if i := slices.IndexFunc(p.writable, func(write string) bool { return paths.Within(write, t.Target) }); i >= 0 && !t.Exists() {
		if root, err := os.OpenRoot(p.writable[i]); err == nil { // Shells can put links here, which must not lead the host elsewhere.
			name, _ := filepath.Rel(p.writable[i], t.Target) // One lies in the other.
			_ = root.MkdirAll(name, 0o700)                   // protectAlways deals with a folder that is still missing.
			root.Close()
		}
	}
	p.protectAlways(File{Path: dir, What: what})
}
