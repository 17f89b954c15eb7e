// Package lazy compiles regular expressions when they are first used, and not at each start of the program.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is regexp.MustCompile, put off until the function that it returns is called.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
