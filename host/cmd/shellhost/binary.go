package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// goRunFolder matches the path of a binary that "go run" has built.
var goRunFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/go-build\d*/`) })

// lastingPath returns the full path of this binary. It prefers the link by which PATH found it, since
// a package manager moves the file itself with each version, but not a link that a shell could point elsewhere.
func lastingPath(untrusted paths.Untrusted) (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find this binary: %w", err)
	}
	if !strings.Contains(os.Args[0], "/") {
		if link, found := untrusted.LookPath(os.Args[0], os.Getenv("PATH")); found && sameFile(link, path) {
			return link, nil
		}
	}
	if goRunFolder().MatchString(path) {
		return "", errors.New(`this binary is a temporary one of "go run"; install it with "go install", and run setup from there`)
	}
	return paths.Resolve(path), nil // On macOS it is the link by which the binary was started.
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
