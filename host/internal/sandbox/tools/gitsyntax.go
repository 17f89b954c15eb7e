package tools

import (
	"fmt"
	"strings"
)

// parseGit reads a configuration as git does.
func parseGit(text string) ([]gitEntry, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var all []gitEntry
	var e gitEntry
	for rest := text; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		line := strings.Count(text[:len(text)-len(rest)], "\n") + 1
		ok := true
		switch {
		case rest == "":
			return all, nil
		case rest[0] == '#' || rest[0] == ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case rest[0] == '[':
			e, rest, ok = cutGitHeader(rest[1:])
		default:
			e, rest, ok = cutGitEntry(e, rest)
			all = append(all, e)
		}
		if !ok {
			return nil, fmt.Errorf("git would refuse its line %d", line)
		}
	}
}

func cutGitName(text, others string) (name, rest string) {
	rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"+others)
	return text[:len(text)-len(rest)], rest
}

func cutGitHeader(text string) (e gitEntry, rest string, ok bool) {
	e.section, rest = cutGitName(text, "-.")
	if rest, ok = strings.CutPrefix(rest, "]"); ok {
		return e, rest, e.section != ""
	}
	if rest, ok = strings.CutPrefix(strings.TrimLeft(rest, " \t"), `"`); !ok {
		return e, "", false
	}
	var subsection []byte
	for i := 0; i < len(rest) && rest[i] != '\n'; i++ {
		if rest[i] == '"' {
			e.subsection = string(subsection)
			e.hasSubsection = true
			rest, ok = strings.CutPrefix(rest[i+1:], "]")
			return e, rest, ok
		}
		if rest[i] == '\\' && i+1 < len(rest) && rest[i+1] != '\n' {
			i++
		}
		subsection = append(subsection, rest[i])
	}
	return e, "", false
}

func cutGitEntry(e gitEntry, text string) (_ gitEntry, rest string, ok bool) {
	e.name, rest = cutGitName(text, "-")
	e.value = ""
	rest, e.hasValue = strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
	if e.name == "" || e.name[0] < 'A' {
		return e, "", false
	}
	if !e.hasValue {
		return e, rest, rest == "" || rest[0] == '\n'
	}
	e.value, rest, ok = cutGitValue(rest)
	return e, rest, ok
}

func cutGitValue(text string) (_, rest string, ok bool) {
	var value []byte
	quoted := false
	end := 0 // of the value without the spaces that follow it
	i := 0
	for ; i < len(text) && text[i] != '\n' && (quoted || text[i] != '#' && text[i] != ';'); i++ {
		switch c := text[i]; {
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			value = append(value, c)
		case i+1 == len(text) || text[i+1] == '\n':
			i++
		default:
			i++
			escape := strings.IndexByte(`ntb\"`, text[i])
			if escape < 0 {
				return "", "", false
			}
			value = append(value, "\n\t\b\\\""[escape])
		}
		end = len(value)
	}
	return string(value[:end]), text[min(i, len(text)):], !quoted
}

func (e gitEntry) header() string {
	switch {
	case e.hasSubsection:
		return "[" + e.section + ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(e.subsection) + "\"]\n"
	case e.section == "":
		return ""
	}
	return "[" + e.section + "]\n"
}

func (e gitEntry) line() string {
	if !e.hasValue {
		return "\t" + e.name + "\n"
	}
	value := e.value
	if strings.ContainsAny(value, "#;\\\"\n\t\b\r") || value != strings.TrimSpace(value) {
		value = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\b", `\b`).Replace(value) + `"`
	}
	return "\t" + e.name + " = " + value + "\n"
}
