package repo

import (
	"strings"

	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

// gitToken matches a comment, the head of a section, or a setting. The libraries for this format stop at
// some that git accepts, such as a name in Latin-1, and the hooks named after it would go unprotected.
var gitToken = lazy.Regexp(`(?s)[#;][^\n]*` +
	`|\[([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\]` +
	`|([\w-]+)[ \t]*=((?:[^\n"\\#;]|\\.|"(?:[^\n"\\]|\\.)*")*)`)

var gitUnquote = strings.NewReplacer("\\\n", "", `\"`, `"`, `\\`, `\`, `\n`, "\n", `\t`, "\t", `\b`, "\b", `"`, "")

// readGitConfig returns the values in a file by section.key, in lower case and without
// subsections. Under the name of a section alone it has the names of its subsections.
func readGitConfig(files *view.Reader, path string) map[string][]string {
	values := map[string][]string{}
	section := ""
	add := func(key, text string) {
		if value := gitUnquote.Replace(strings.TrimSpace(text)); value != "" {
			values[key] = append(values[key], value)
		}
	}
	for _, token := range gitToken().FindAllStringSubmatch(strings.ReplaceAll(files.Text(path), "\r\n", "\n"), -1) {
		if head, subsection, name, value := token[1], token[2], token[3], token[4]; head != "" {
			section = strings.ToLower(head)
			add(section, subsection)
		} else {
			add(section+"."+strings.ToLower(name), value)
		}
	}
	return values
}
