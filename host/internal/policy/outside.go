package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// OutsideHint tells how a request differs under p, the policy for leaving the sandbox, from under inside.
// It names the first program that is another one, or else the variables that are. It is "" if there is neither.
func (p *Policy) OutsideHint(inside *Policy, req *abi.StartRequest) string {
	const why = "Outside the sandbox nothing is taken unasked from a folder that shells can write, so "
	cwd, _ := p.dir(req.Cwd)
	find := func(in *Policy, name string) string {
		for _, dir := range filepath.SplitList(environ.Get(in.env, "PATH")) {
			if path := filepath.Join(paths.Abs(cwd, dir), name); p.files.IsProgram(path) {
				return path
			}
		}
		return ""
	}
	if _, given := req.Env["PATH"]; !given {
		script, _ := p.commands(req)
		seen := map[string]bool{}
		for _, c := range script {
			name := c.words[0].text
			if seen[name] || strings.Contains(name, "/") {
				continue
			}
			seen[name] = true
			if usual := find(inside, name); usual != find(p, name) && usual != "" {
				return fmt.Sprintf(why+"%s was not %s. To run that one, give its path, which the user then sees.", excerpt(name), usual)
			}
		}
	}
	var changed []string
	for _, entry := range inside.env {
		name, value, _ := strings.Cut(entry, "=")
		if _, given := req.Env[name]; !given && name != "PATH" && environ.Get(p.env, name) != value {
			changed = append(changed, name)
		}
	}
	if len(changed) == 0 {
		return ""
	}
	return fmt.Sprintf(why+"such paths were left out of %s. If the command needs them, give them in env, which the user then sees.", list(slices.Sorted(slices.Values(changed))))
}
