package policy

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/lazy"
)

var (
	reference = lazy.Regexp(`\$\{?([A-Za-z_]\w*)`)
	// aboutVariables matches the words with which programs complain of a variable.
	aboutVariables = lazy.Regexp(`(?i)\b(env|environ\w*|vars?|variables?|set|unset|export|undefined|defined|missing|required|empty|KeyError)\b`)
)

// Hint returns what the environment may have had to do with the outcome of a request that
// Start accepted, or "". It looks at output, the text of a reply, only if the command failed.
func (p *Policy) Hint(req *abi.StartRequest, failed bool, output ...string) string {
	withheld := ""
	if failed {
		withheld = p.withheldHint(req, output)
	}
	return sentences(p.literalHint(req), p.workspaceHint(req, false), withheld)
}

// MissingHint returns why a program of a request that Start accepted may not have been found, or "".
func (p *Policy) MissingHint(req *abi.StartRequest) string {
	return sentences(p.literalHint(req), p.workspaceHint(req, true))
}

func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

// literalHint tells of a value in env that was written as if a shell would expand it.
func (p *Policy) literalHint(req *abi.StartRequest) string {
	if len(req.Env) == 0 {
		return ""
	}
	mend := "write the value in full, or export it in the command, with a session to keep it"
	if !p.open {
		mend = "write the value in full, or ask the operator for passEnv or binPath"
	}
	for _, name := range slices.Sorted(maps.Keys(req.Env)) {
		for _, match := range reference().FindAllStringSubmatch(req.Env[name], -1) {
			// Elsewhere a $ is more likely part of a password or a script.
			if other := match[1]; other == "PATH" || other == name || other == "HOME" && strings.HasSuffix(name, "PATH") {
				return fmt.Sprintf("env is not expanded, so %s has a literal $%s; %s.", excerpt(name), excerpt(other), mend)
			}
		}
	}
	return ""
}

// workspaceHint tells of the first program that the host's PATH would have found in the workspace.
func (p *Policy) workspaceHint(req *abi.StartRequest, onlyMissing bool) string {
	if p.fullPath == nil {
		return ""
	}
	script, _ := p.commands(req)
	cwd, _ := p.dir(req.Cwd)
	seen := map[string]bool{}
	for _, c := range script {
		name := c.words[0].text
		if seen[name] || strings.Contains(name, "/") {
			continue
		}
		seen[name] = true
		folder, passedOver := p.passedOver(name, cwd)
		if !passedOver {
			continue
		}
		mend := fmt.Sprintf("a closed grant takes no program from the workspace unless the operator adds binPath: [%s] to it.", folder)
		if program, found := p.program(name); !found {
			return fmt.Sprintf("%s is in %s, but %s", excerpt(name), folder, mend)
		} else if !onlyMissing {
			return fmt.Sprintf("%s is %s here, not the one in %s: %s", excerpt(name), program, folder, mend)
		}
	}
	return ""
}

// withheldHint tells of the first few withheld variables that output names.
func (p *Policy) withheldHint(req *abi.StartRequest, output []string) string {
	const most = 3
	var passable, tokens []string
	for name := range p.withheldIn(output) {
		_, given := req.Env[name]
		switch {
		case given || name == "TERM" && req.TTY || assigns(req.Command, name) || slices.Contains(passable, name) || slices.Contains(tokens, name):
		case p.withheld[name] == hostToken:
			tokens = append(tokens, name)
		default:
			passable = append(passable, name)
		}
		if len(passable) == most {
			break
		}
	}
	lack := "did not inherit"
	if slices.ContainsFunc(passable, func(name string) bool { return p.withheld[name] == hasSecret }) {
		lack = "got without its secret, or not at all"
	}
	switch {
	case len(passable) > 0 && p.grant.AsksForNeeds:
		return fmt.Sprintf(`The host has %s, which this shell %s; if the command needs that, start it again with needs: {"env": ["%s"]}, which asks the user.`,
			list(passable), lack, strings.Join(passable, `", "`))
	case len(passable) > 0:
		return fmt.Sprintf("The host has %s, which this shell %s; if the command needs that, ask the operator to add passEnv: [%[1]s] to the grant of %[3]s.", list(passable), lack, p.grant.Plugin)
	case len(tokens) > 0:
		return tokens[0] + " has a token of the host's own, which no shell inherits, even by passEnv."
	}
	return ""
}

// assigns reports whether a line seems to set the variable itself.
func assigns(line, name string) bool {
	before, _, found := strings.Cut(line, name+"=")
	return found && (before == "" || strings.ContainsAny(before[len(before)-1:], " \t\n;&|("))
}

// withheldIn yields each withheld variable that output names. A name that could be
// an ordinary word, as PASS, KEY and DEBUG are, counts only where a variable is spoken of.
func (p *Policy) withheldIn(output []string) iter.Seq[string] {
	const longestWord, near = 8, 40
	isWord := func(c byte) bool { return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
	return func(yield func(string) bool) {
		if len(p.withheld) == 0 {
			return
		}
		for _, text := range output {
			for start, end := 0, 0; start < len(text); start = end + 1 {
				for end = start; end < len(text) && isWord(text[end]); {
					end++
				}
				name := text[start:end]
				if p.withheld[name] == 0 {
					continue
				}
				before := text[max(0, start-near):start]
				before = before[strings.LastIndexByte(before, '\n')+1:]
				after, _, _ := strings.Cut(text[end:min(len(text), end+near)], "\n")
				distinct := strings.Contains(name, "_") || len(name) > longestWord && name == strings.ToUpper(name)
				expanded := strings.HasSuffix(before, "$") || strings.HasSuffix(before, "${")
				if (distinct || expanded || aboutVariables().MatchString(before+" "+after)) && !yield(name) {
					return
				}
			}
		}
	}
}
