package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/policy"
)

// lazyRegexp compiles an expression when it is first used, so that it adds nothing to a program's start.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

func squeeze(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), "")) }

// choice parses one of two names, as false and true.
func choice(no, yes string) func(string) (bool, error) {
	return func(s string) (bool, error) {
		if word := squeeze(s); word == no || word == yes {
			return word == yes, nil
		}
		return false, fmt.Errorf("%q is not a choice; write %s or %s", s, no, yes)
	}
}

func parseCount(s string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSuffix(strings.ReplaceAll(s, "_", ""), ".0"))
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a count; write a whole number above 0, such as 256", s)
	}
	return n, nil
}

var sizeSyntax = lazyRegexp(`^(\d+(?:\.\d+)?)(?:([kmgt])i?)?(?:b|bytes?)?$`)

func parseSize(s string) (int64, error) {
	if m := sizeSyntax().FindStringSubmatch(strings.ReplaceAll(squeeze(s), "_", "")); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64) // out of range gives an infinity
		if m[2] != "" {
			n = math.Ldexp(n, 10*(1+strings.Index("kmgt", m[2])))
		}
		if n >= 1 && n < 1<<62 {
			return int64(n), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size; write a number above 0 and a unit, such as 64MiB or 1.5GiB", s)
}

func parseMemory(s string) (int64, error) {
	const page, addressable = 64 << 10, 4 << 30
	n, err := parseSize(s)
	if err == nil && (n < page || n > addressable) {
		return 0, fmt.Errorf("%q is not between 64KiB and 4GiB, which is what Wasm can have; write it as in 256MiB", s)
	}
	return n, err
}

var digestSyntax = lazyRegexp(`^(?:sha256:)?([0-9a-f]{64})$`)

func parseDigest(s string) (string, error) {
	if m := digestSyntax().FindStringSubmatch(squeeze(s)); m != nil {
		return m[1], nil
	}
	return "", fmt.Errorf("%q is not 64 hexadecimal digits; shellhost inspect prints a module's", s)
}

func parseRule(s string) (string, error) { return s, policy.CheckRule(s) }

func parseName(s string) (string, error) { return s, policy.CheckName(s) }

var variableSyntax = lazyRegexp(`^[A-Za-z_]\w*$`)

func parseTokenEnv(s string) (string, error) {
	if !variableSyntax().MatchString(s) {
		// It may be the token itself, so it is not repeated.
		return "", errors.New("give the name of the variable that has the token, such as CI_AGENT_TOKEN, without a $")
	}
	return s, nil
}

// expandHome expands a leading ~ or $HOME, and refuses what a shell would
// expand besides: a hide that silently named nothing would hide nothing.
func expandHome(path string) (string, error) {
	first, rest, _ := strings.Cut(path, "/")
	switch {
	case first == "~" || first == "$HOME" || first == "${HOME}":
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	case strings.HasPrefix(first, "~") || strings.HasPrefix(first, "$"):
		return "", fmt.Errorf("%q is not expanded, only ~ and $HOME are; write the path in full", first)
	}
	return path, nil
}

// parseConfinePath leaves a relative path as it is: it starts at each client's workspace.
func parseConfinePath(s string) (string, error) {
	if strings.Contains(s, "*") {
		return "", fmt.Errorf("%q is a pattern; name a file or folder, which covers all below it", s)
	}
	return expandHome(s)
}

func parseBinPath(s string) (string, error) {
	if err := policy.CheckBinPath(s); err != nil {
		return "", err
	}
	return parseConfinePath(s)
}

// parsePath makes a path absolute, starting at the file's own folder.
func (d decoder) parsePath(s string) (string, error) {
	path, err := expandHome(s)
	if err != nil {
		return "", err
	}
	return filepath.Abs(paths.Abs(filepath.Dir(d.file), path))
}

func (d decoder) parseProgram(s string) (string, error) {
	if strings.Contains(s, "/") {
		return d.parsePath(s)
	}
	return s, nil
}
