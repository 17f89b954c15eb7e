package view

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// approvals returns the paths of the files of kept answers: this host's, and the user's own, which other hosts read.
func (c *Config) approvals(homes []string) (all []string) {
	if c.Hooked {
		return nil
	}
	if c.Approvals != "" {
		all = append(all, c.Approvals)
	}
	for _, home := range homes {
		all = append(all, filepath.Join(StateHome(c.Environ, home), "shellhost/approvals.json"))
	}
	return all
}

// StateHome returns the user's folder for the state of programs.
func StateHome(env []string, home string) string {
	if state := environ.Get(env, "XDG_STATE_HOME"); filepath.IsAbs(state) {
		return state
	}
	return filepath.Join(home, ".local/state")
}

// SocketFolder returns the folder in which the shellhost command listens for the operator.
func (c *Config) SocketFolder() string {
	if dir := environ.Get(c.Environ, "SHELLHOST_RUN_DIR"); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return fmt.Sprintf("/tmp/shellhost-%d", os.Geteuid())
}

// protectAnswers protects the folders through which the user's answers pass. A mount
// on a file would not do: it goes as soon as the host replaces the file, while shells run.
func (p *Plan) protectAnswers(c *Config) {
	for _, path := range c.approvals(p.Homes) {
		p.protectFolder(filepath.Dir(paths.Follow(path).Target), "the folder of the approvals file")
	}
	p.protectFolder(c.SocketFolder(), "the folder of the operator's sockets")
}

// protectFolder protects a folder of the host's, and first makes it if a shell could.
func (p *Plan) protectFolder(dir, what string) {
	t := paths.Follow(dir)
	if !t.Touches(p.Writable...) { // To watch it would have the plan made again whenever /tmp changes.
		return
	}
	if slices.Contains(p.Writable, t.Target) {
		p.Fail(fmt.Errorf("the write path %s is %s, which shells must not change; move that to a folder of its own", t.Target, what))
		return
	}
	if i := slices.IndexFunc(p.Writable, func(write string) bool { return paths.Within(write, t.Target) }); i >= 0 && !t.Exists() {
		if root, err := os.OpenRoot(p.Writable[i]); err == nil { // Shells can put links here, which must not lead the host elsewhere.
			name, _ := filepath.Rel(p.Writable[i], t.Target) // One lies in the other.
			_ = root.MkdirAll(name, 0o700)                   // protectAlways deals with a folder that is still missing.
			root.Close()
		}
	}
	p.protectAlways(File{Path: dir, What: what})
}
