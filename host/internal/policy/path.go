package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// A searchPath is the folders of a PATH.
type searchPath []string

func splitPath(path string) searchPath { return filepath.SplitList(cmp.Or(path, paths.StandardPath)) }

// ErrOpenBinPath is the error for binPath in an open grant.
var ErrOpenBinPath = errors.New("binPath is for closed grants, and this one allows any command; list its commands under allow, or remove binPath")

// CheckBinPath reports what is wrong with a folder of binPath.
func CheckBinPath(dir string) error {
	if dir == "" || strings.ContainsAny(dir, ":\x00") {
		return fmt.Errorf("%q cannot be in a PATH; give each folder as an item of its own, with no colon in its path", dir)
	}
	return nil
}

// findPrograms settles where a closed grant finds programs: in its binPath, and then in what can be trusted of the host's PATH.
func (p *Policy) findPrograms(hostPath string) error {
	var own searchPath
	for _, dir := range p.grant.BinPath {
		own = append(own, paths.Abs(p.workspace, dir))
		if err := cmp.Or(CheckBinPath(dir), CheckBinPath(own[len(own)-1])); err != nil {
			return fmt.Errorf("binPath: %w", err)
		}
	}
	all := splitPath(hostPath)
	trusted := slices.DeleteFunc(slices.Clone(all), p.isUntrusted)
	p.path = slices.Concat(own, trusted)
	if len(trusted) < len(all) {
		p.fullPath = slices.Concat(own, all)
	}
	// The shell reads the line that was checked, so binPath does not choose it.
	p.shell = p.findShell(trusted)
	return nil
}

// isUntrusted reports whether a repository or a confined shell could have filled a folder.
func (p *Policy) isUntrusted(dir string) bool {
	dir = filepath.Clean(dir)
	resolved := p.files.Resolve(p.workspace)
	return !filepath.IsAbs(dir) || paths.Within(p.workspace, dir) || paths.Within(resolved, dir) || paths.Within(resolved, p.files.Resolve(dir)) ||
		p.unconfined && p.untrusted.Has(dir)
}

// passedOver returns the folder, relative to the workspace, in which a shell
// at cwd would find a program by the host's PATH, if the grant does not look there.
func (p *Policy) passedOver(name, cwd string) (folder string, ok bool) {
	for _, entry := range p.fullPath {
		dir := paths.Abs(cwd, entry)
		if !p.files.IsProgram(filepath.Join(dir, name)) {
			continue
		}
		if slices.Contains(p.path, entry) || slices.Contains(p.path, dir) {
			break
		}
		if !paths.Within(p.workspace, dir) {
			dir = p.files.Resolve(dir)
		}
		for _, top := range []string{p.workspace, p.files.Resolve(p.workspace)} {
			if folder, err := filepath.Rel(top, dir); err == nil && filepath.IsLocal(folder) {
				return folder, true
			}
		}
		break
	}
	return "", false
}

func (s searchPath) String() string {
	// An empty PATH would mean the current directory.
	return cmp.Or(strings.Join(s, ":"), "/dev/null")
}

func (s searchPath) find(files Resolver, name string) (string, bool) {
	for _, dir := range s {
		if path := filepath.Join(dir, name); files.IsProgram(path) {
			return path, true
		}
	}
	return "", false
}

// findShell returns the absolute path of the shell, so that no PATH can replace it later.
// A configured one that is in no trusted folder keeps its name.
func (p *Policy) findShell(search searchPath) string {
	if strings.Contains(p.shell, "/") {
		return p.shell
	}
	for _, dir := range append(slices.Clip(search), "/bin") {
		if path := dir + "/" + cmp.Or(p.shell, "bash"); filepath.IsAbs(dir) && p.files.IsProgram(path) && !p.untrusted.Has(path) {
			return filepath.Clean(path)
		}
	}
	return cmp.Or(p.shell, "/bin/sh")
}

// dir returns the folder that a request's cwd names.
func (p *Policy) dir(cwd string) (string, *abi.Refusal) {
	dir := paths.Abs(p.workspace, cwd)
	if cwd == "~" || strings.HasPrefix(cwd, "~/") {
		if !filepath.IsAbs(p.home) {
			return "", abi.Refuse(abi.CodeInvalid, "cwd begins with ~, but the host has no HOME; write the path in full")
		}
		dir = filepath.Join(p.home, cwd[1:])
	}
	if p.open || cwd == "" {
		return dir, nil
	}
	dir = p.files.Resolve(dir)
	if !paths.Within(p.files.Resolve(p.workspace), dir) {
		return "", p.denied("may not use cwd %q: it is outside the workspace %s", excerpt(cwd), filepath.Clean(p.workspace))
	}
	return dir, nil
}
