package approval

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shellhost/shellhost/host/internal/grant"
)

// Label returns the text of a choice: the answer, and how long it lasts. Claude Code cuts one past 48 characters.
func (q Question) Label(answer Answer) string {
	labels := map[Answer]string{
		No:     "no: not this time",
		Once:   "once: this run only",
		Always: "always: every run, until you take it back",
	}
	switch {
	case q.Destination != "":
		labels[No] = "no: any command, until the client closes"
		labels[Once] = "once: any command, until the client closes"
		labels[Always] = "always: any command, until you take it back"
	case q.Unconfined:
		labels[Once] = "once: this run, with all your files and network"
	case q.AlsoRun:
		labels[Once] = "once: this run; access until the client closes"
		labels[Always] = "always: run and access, until you take them back"
	case q.Widens():
		labels[No] = "no: not for this command"
		labels[Once] = "once: any command, until the client closes"
		labels[Always] = "always: any command, until you take it back"
	}
	return labels[answer]
}

// String returns the whole question for a person, beginning with what would be approved. Each line
// has a label of ours and ends with at most one unquoted text of the model's, so that text cannot pass for another part.
// An ordinary question has three or four lines, which is as many as Claude Code shows.
func (q Question) String() string {
	var lines []string
	add := func(label, value string) {
		if value == "" {
			return
		}
		// The label tells an escape from a backslash that the text has of its own.
		if escaped, changed := escape(value); changed {
			label += " (escaped)"
			value = escaped
		}
		lines = append(lines, label+": "+value)
	}
	switch {
	case q.Destination != "":
		add("Connect to", q.Destination)
		add("command", q.Command)
	case q.Unconfined && q.Needs.Len() > 0:
		add("Run OUTSIDE THE SANDBOX, and let it "+Describe(q.Needs), q.Command)
	case q.Unconfined:
		add("Run OUTSIDE THE SANDBOX", q.Command)
	case q.AlsoRun:
		add("Let the sandbox "+Describe(q.Needs)+"; and run", q.Command)
	case q.Widens():
		lines = append(lines, "Let the sandbox "+Describe(q.Needs))
		add("command", q.Command)
	default:
		add("Run", q.Command)
	}
	for _, name := range slices.Sorted(maps.Keys(q.Env)) {
		add("env", name+"="+q.Env[name])
	}
	add("stdinContent", q.Stdin)
	if q.TTY {
		add("tty", "true")
	}
	add("for", q.origin())
	add("agent's words", q.Description)
	return strings.Join(lines, "\n")
}

// Describe words needs so that they can follow "may". The gravest come first.
func Describe(n grant.Needs) string {
	var clauses []string
	add := func(verb, quote string, entries []string) {
		var words []string
		for _, entry := range entries {
			escaped, _ := escape(entry)
			words = append(words, quote+strings.ReplaceAll(escaped, `"`, `\"`)+quote)
		}
		if len(words) > 0 {
			clauses = append(clauses, verb+" "+strings.Join(words, ", "))
		}
	}
	add("write", `"`, n.Write)
	add("read", `"`, n.Show)
	add("see the value of", "", n.Env)
	add("connect to", "", n.Network)
	return strings.Join(clauses, "; ")
}

// origin says who asks, and where.
func (q Question) origin() string {
	who := fmt.Sprintf("plugin %s, client %s", q.Plugin, q.Client)
	if q.Tool != "" {
		who = fmt.Sprintf("%s (%s)", q.Tool, who)
	}
	where := q.Workspace
	if below, ok := strings.CutPrefix(q.Cwd, q.Workspace+string(filepath.Separator)); ok {
		where += ", cwd ./" + below
	} else if q.Cwd != "" && q.Cwd != q.Workspace {
		where += ", cwd " + q.Cwd
	}
	return who + " in " + where
}

// maxSpaces is the longest run of spaces that is shown as it is. A longer one could push what follows out of sight.
const maxSpaces = 24

// escape writes as Go would each character that a terminal would act on, or that does not show.
// It writes a long run of spaces as \{N spaces}.
func escape(text string) (escaped string, changed bool) {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		spaces := len(text) - len(strings.TrimLeft(text, " "))
		switch {
		case spaces > maxSpaces:
			fmt.Fprintf(&out, `\{%d spaces}`, spaces)
			size = spaces
			changed = true
		case r == '\\':
			out.WriteString(`\\`)
		case isHidden(r) || r == utf8.RuneError && size == 1:
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
			changed = true
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String(), changed
}

func isHidden(r rune) bool {
	const blankBraille = '\u2800'
	return !unicode.IsPrint(r) || r == blankBraille || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}
