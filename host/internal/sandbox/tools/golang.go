package tools

import (
	"strings"

	"github.com/shellhost/shellhost/host/internal/secret"
)

var goKeys = &keys{
	keep:  "go* cgo_* cc cxx fc ar gccgo pkg_config",
	drop:  "goauth",
	moves: map[string]string{"gopath": "GOPATH", "gomodcache": "GOMODCACHE", "gocache": "GOCACHE", "gobin": "GOBIN", "goroot": "GOROOT", "gotmpdir": "GOTMPDIR"},
}

var goFormat = format{clean: cleanGo, comments: "#", failing: func(message string) string {
	return "# " + message + "\nGOPROXY=" + unreadableURL + "\nGOSUMDB=off\n"
}}

// cleanGo copies the file that go env -w writes.
func cleanGo(r *reader, text string) (string, error) {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		if !ok || name == "" || name[0] < 'A' || name[0] > 'Z' {
			r.changed = r.changed || strings.TrimSpace(line) != ""
			continue
		}
		filtered, ok := r.filter(name, value)
		if !ok && (name == "GOPROXY" || name == "GOSUMDB") {
			filtered = secret.UnusableURL
		} else if !ok {
			continue
		}
		kept.WriteString(name + "=" + filtered + "\n")
	}
	return kept.String(), nil
}
