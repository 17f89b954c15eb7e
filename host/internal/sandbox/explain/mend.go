package explain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// askFor is a sentence on how to get a path or a destination. The key is one of those of needs.
func (s *Sandbox) askFor(key, value string) string {
	switch {
	case s.Ask:
		quoted, _ := json.Marshal(value) // A string always encodes.
		return fmt.Sprintf(`To ask the user for it, start the command again with needs: {"%s": [%s]}.`, key, quoted)
	case key == "network":
		return fmt.Sprintf("If the work needs it, ask the user to add --allow-net %s, or that entry in confine.network.", value)
	}
	return fmt.Sprintf("If the work needs it, ask the user to add %s to confine.%s.", value, key)
}

// lastResort is the sentence that ends a hint about what no needs can mend, if the user can be asked.
func (s *Sandbox) lastResort() string {
	if !s.Ask {
		return ""
	}
	return " As a last resort, start it again with unconfined: true, which asks the user to let it run outside the sandbox."
}

// mayWrite is a sentence on where shells may write.
func (s *Sandbox) mayWrite() string {
	var places []string
	for _, path := range s.Write {
		if path == paths.Resolve(s.Workspace) {
			path = "the workspace"
		}
		places = append(places, path)
	}
	if s.Isolated {
		places = append(places, "their own ~", "/tmp")
	}
	if len(places) == 0 {
		return "Shells may write only $TMPDIR."
	}
	return "Shells may write " + list(places) + " and $TMPDIR."
}

// A Stray is a file in one of the sandbox's own folders that might be taken for the user's.
type Stray struct {
	// Path is the one that shells know, and Outside is where the user finds it.
	Path, Outside string
	// Twin means that the user has a file at Path too, and Passing that the sandbox's goes when that closes.
	Twin, Passing bool
}

// Strayed is the hint about Strays.
func (s *Sandbox) Strayed() string {
	const most = 3
	var sentences []string
	for _, stray := range s.Strays[:min(most, len(s.Strays))] {
		state := "the user has no such file"
		if stray.Twin {
			state = "the user's is unchanged"
		}
		sentences = append(sentences, fmt.Sprintf("%s is the sandbox's own, and %s; outside it is %s.", stray.Path, state, stray.Outside))
	}
	if len(s.Strays) > most {
		sentences = append(sentences, fmt.Sprintf("So are %d more.", len(s.Strays)-most))
	}
	if slices.ContainsFunc(s.Strays, func(stray Stray) bool { return stray.Passing }) {
		sentences = append(sentences, "The sandbox's /tmp goes when it closes.")
	}
	if len(sentences) > 0 {
		sentences = append(sentences, "Put what is meant for the user in the workspace.")
		if path := paths.Resolve(s.Strays[0].Path); s.Strays[0].Twin && s.Config.CheckWrite(s.Layout, s.Plan, path) == nil && !s.Plan.Given(path) {
			sentences = append(sentences, "Shells cannot write the user's "+path+". "+s.askFor("write", path))
		}
	}
	return strings.Join(sentences, " ")
}
