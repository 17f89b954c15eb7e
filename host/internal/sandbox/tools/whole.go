package tools

import (
	"errors"

	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/secret"
)

// wholeFormat is for a file whose keys are not known, but which may name a private registry. It is copied whole,
// less the passwords in its URLs, or not at all.
var wholeFormat = format{clean: cleanWhole, failing: notSettings}

var loginWord = lazy.Regexp(`(?i)passw|api[_-]?key|token|secret|credential`)

func cleanWhole(r *reader, original string) (string, error) {
	text, ok := secret.Remove(original)
	r.changed = text != original
	if !ok || loginWord().MatchString(text) {
		return "", errors.New("it seems to have a login; name it in show if shells may read that")
	}
	return text, nil
}
