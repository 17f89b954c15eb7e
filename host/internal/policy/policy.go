// Package policy decides what a plugin may start. It turns a grant and a
// request into a tracker.Command or a refusal, and neither runs anything nor
// touches a file itself.
package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// Grant is the part of host.Grant that bears on requests.
type Grant struct {
	Plugin                       string
	Allow, Deny, SetEnv, PassEnv []string
	Stdin                        bool
	// Ask lists what needs the user's answer. Guard does too, but allows nothing that Allow lacks.
	Ask, Guard []string
	BinPath    []string

	// inheritEnv has what a client's PassEnv names and its plugin's does not. Shells inherit those, but without any secret.
	inheritEnv []string
	// AsksForNeeds means that a start's needs can let a withheld variable through.
	AsksForNeeds bool
}

// Resolver tells a Policy what it must know of the files where its commands run.
type Resolver interface {
	// Resolve follows the symbolic links in as much of a clean, absolute path as exists.
	Resolve(path string) string
	// IsProgram reports whether the file at an absolute path can be executed.
	IsProgram(path string) bool
}

// Scope is where a grant applies.
type Scope struct {
	// Workspace is an absolute path.
	Workspace string
	// Shell runs lines. Empty means bash, or sh where there is no bash.
	Shell string
	// Environ is the host's environment. Secrets names the variables in it
	// that no shell inherits.
	Environ, Secrets []string
	Files            Resolver
	// Untrusted has the folders that confined shells can write. The shell is never found in one,
	// and if the commands are Unconfined, nor are the programs of a closed grant.
	Untrusted  paths.Untrusted
	Unconfined bool
	// Hooked says that a hook starts the commands, perhaps where there are
	// programs that Files lacks. A line that names one is then passed on whole.
	Hooked bool
}

// Policy is a grant made ready for one workspace. It is safe for concurrent use.
type Policy struct {
	grant       Grant
	open        bool
	hooked      bool
	allow, deny []rule
	ask, guard  []rule
	files       Resolver
	untrusted   paths.Untrusted
	unconfined  bool
	workspace   string
	shell       string
	home        string

	inherited []string          // the host's variables that the grant lets through
	withheld  map[string]reason // the names of the others
	base      []string          // inherited, with the defaults that stop prompts
	env       []string          // base, with git's configuration: what a plain request gets

	path     searchPath // where a closed grant finds programs
	fullPath searchPath // path with the untrusted folders of the host's PATH, or nil if there are none
}

// IsOpen reports whether a grant with these allow rules is an open one.
func IsOpen(allow []string) bool {
	return len(allow) == 1 && strings.TrimSpace(allow[0]) == "*"
}

// New checks the grant and does once the work that all its starts share.
func New(grant Grant, scope Scope) (*Policy, error) {
	p := &Policy{grant: grant, open: IsOpen(grant.Allow), hooked: scope.Hooked, files: scope.Files, untrusted: scope.Untrusted, unconfined: scope.Unconfined, workspace: scope.Workspace, shell: scope.Shell}
	var err error
	if p.allow, err = parseRules(grant.Allow); err != nil {
		return nil, fmt.Errorf("allow: %w", err)
	}
	if p.deny, err = parseRules(grant.Deny); err != nil {
		return nil, fmt.Errorf("deny: %w", err)
	}
	if p.ask, err = parseRules(grant.Ask); err == nil {
		p.guard, err = parseRules(grant.Guard)
	}
	if err != nil {
		return nil, fmt.Errorf("ask: %w", err)
	}
	for _, name := range slices.Concat(grant.SetEnv, grant.PassEnv, grant.inheritEnv) {
		if err := CheckName(name); err != nil {
			return nil, err
		}
	}
	if !p.open {
		if err := p.findPrograms(environ.Get(scope.Environ, "PATH")); err != nil {
			return nil, err
		}
	} else if len(grant.BinPath) > 0 {
		return nil, ErrOpenBinPath
	} else if !p.hooked {
		p.shell = p.findShell(splitPath(environ.Get(scope.Environ, "PATH")))
	}
	p.home = environ.Get(scope.Environ, "HOME")
	p.inherit(scope)
	return p, nil
}

// Start returns the command that carries out req: what runs, where, and with
// which environment and input. A missing directory or program is left for the
// tracker to report, so that the failure is listed.
func (p *Policy) Start(req *abi.StartRequest) (tracker.Command, *abi.Refusal) {
	cmd := tracker.Command{Line: req.Command, Argv: req.Argv, Shell: p.shell, CloseStdin: req.CloseStdin}
	cmd.Label = cmd.String()
	script, refusal := p.approve(req)
	if refusal != nil {
		return tracker.Command{}, refusal
	}
	if refusal := p.Input(); refusal != nil {
		if req.StdinContent != "" {
			return tracker.Command{}, refusal
		}
		cmd.CloseStdin = true
	}
	if req.StdinContent != "" {
		cmd.Input = []byte(req.StdinContent)
	}
	if cmd.Dir, refusal = p.dir(req.Cwd); refusal != nil {
		return tracker.Command{}, refusal
	}
	if cmd.Env, refusal = p.environment(req, cmd.Dir); refusal != nil {
		return tracker.Command{}, refusal
	}
	if !p.open {
		if refusal := p.rewrite(&cmd, script); refusal != nil {
			if hint := p.MissingHint(req); hint != "" && refusal.Code == abi.CodeSpawnFailed {
				refusal.Message += ". " + hint
			}
			return tracker.Command{}, refusal
		}
	}
	return cmd, nil
}

// Shell returns the program that runs lines. It is empty for an open grant whose commands a hook runs.
func (p *Policy) Shell() string { return p.shell }

// Environ returns the variables of a shell whose request sets none. The caller must not change them.
func (p *Policy) Environ() []string { return p.env }

// Input refuses if the plugin may not write to its shells.
func (p *Policy) Input() *abi.Refusal {
	if p.open || p.grant.Stdin {
		return nil
	}
	return p.denied("may not write to stdin: its grant lacks stdin: true")
}

// Explain says by which rules a line is allowed, one command to a line of text.
func (p *Policy) Explain(line string) (string, *abi.Refusal) {
	if len(line) > abi.MaxWord {
		return "", abi.Refuse(abi.CodeLimit, "command is past the limit of %d KiB", abi.MaxWord>>10)
	}
	script, refusal := p.approve(&abi.StartRequest{Command: line})
	switch asked := slices.IndexFunc(script, func(c command) bool { return p.asking(c) != nil }); {
	case refusal != nil:
		return "", refusal
	case p.open && asked >= 0:
		return fmt.Sprintf("%q is allowed only if the user agrees, by ask rule %q", script[asked], p.asking(script[asked]).text), nil
	case p.open && len(p.deny) > 0:
		return `allowed by rule "*"; no deny rule matches (` + list(p.grant.Deny) + ")", nil
	case p.open:
		return `allowed by rule "*"`, nil
	}
	lines := make([]string, len(script))
	for i, c := range script {
		how := "but no such program is on the host's PATH, outside the workspace"
		if program, ok := p.program(c.words[0].text); ok {
			how = "runs " + program
		}
		if r := p.asking(c); r != nil {
			lines[i] = fmt.Sprintf("%q is allowed only if the user agrees, by ask rule %q; %s", c, r.text, how)
		} else {
			lines[i] = fmt.Sprintf("%q is allowed by rule %q; %s", c, p.allowing(c).text, how)
		}
	}
	return strings.Join(lines, "\n"), nil
}

// approve checks each command of req against the rules, and returns those that it had to look at.
func (p *Policy) approve(req *abi.StartRequest) ([]command, *abi.Refusal) {
	if p.open && len(p.deny)+len(p.ask)+len(p.guard) == 0 {
		return nil, nil
	}
	script, refusal := p.commands(req)
	if refusal != nil {
		return nil, refusal
	}
	for _, c := range script {
		for _, r := range p.deny {
			if r.begins(c.words) {
				return nil, p.deniedBy(r, c)
			}
		}
		if !p.open && p.allowing(c) == nil && !slices.ContainsFunc(p.ask, func(r rule) bool { return r.matches(c.words) }) {
			return nil, p.denied("may not run %q: %s", excerpt(c.String()), p.allowed())
		}
	}
	return script, nil
}

func (p *Policy) commands(req *abi.StartRequest) ([]command, *abi.Refusal) {
	if len(req.Argv) > 0 {
		return []command{literalCommand(req.Argv)}, nil
	}
	file, err := parse(req.Command)
	var script []command
	switch {
	case err != nil:
	case p.open:
		script, err = literalCommands(file)
	default:
		script, err = simpleCommands(file)
	}
	switch {
	case err == nil:
		return script, nil
	case errors.Is(err, errTooDeep):
		return nil, abi.Refuse(abi.CodeLimit, "%v", err)
	case p.open && len(p.deny) == 0:
		return nil, p.denied("may not run %q: %v, so the ask rules cannot be checked; mend it, or use argv", excerpt(req.Command), err)
	case p.open:
		return nil, p.denied("may not run %q: %v, so the deny rules cannot be checked; mend it, or use argv", excerpt(req.Command), err)
	}
	return nil, p.denied("may not run %q: %v. Use plain or quoted words, joined by |, &&, || or ;, or use argv; %s",
		excerpt(req.Command), err, p.allowed())
}

func (p *Policy) allowing(c command) *rule {
	for i, r := range p.allow {
		if r.matches(c.words) {
			return &p.allow[i]
		}
	}
	return nil
}

func (p *Policy) denied(format string, args ...any) *abi.Refusal {
	return abi.Refuse(abi.CodeDenied, "%s %s", p.grant.Plugin, fmt.Sprintf(format, args...))
}

func (p *Policy) deniedBy(r rule, c command) *abi.Refusal {
	why := "its grant denies " + r.text
	if slices.ContainsFunc(c.words[:min(len(r.words), len(c.words))], word.isGlob) {
		why += ", which the pattern could expand to (begin it with ./)"
	}
	if !p.open {
		why += "; otherwise " + p.allowed()
	}
	return p.denied("may not run %q: %s", excerpt(c.String()), why)
}

func (p *Policy) allowed() string {
	switch {
	case len(p.allow) == 0 && len(p.ask) == 0:
		return "its grant allows no commands (the operator lists them under allow)"
	case len(p.allow) == 0:
		return "its grant allows, if the user agrees, " + list(p.grant.Ask)
	case len(p.ask) > 0:
		return "its grant allows " + list(p.grant.Allow) + ", and if the user agrees, " + list(p.grant.Ask)
	}
	return "its grant allows " + list(p.grant.Allow)
}

func list(items []string) string { return strings.Join(items, ", ") }

// excerpt shortens text that a refusal repeats: the caller has the rest.
func excerpt(text string) string { return phrase.Clip(text, 200) }
