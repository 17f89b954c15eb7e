// Package setup registers a host in the user's settings of an MCP client. It
// changes only the keys that the host needs, and no other byte of a file.
package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// serverName is the name of the entry in each client's settings.
const serverName = "shellhost"

// A Server is a host as a client should start it.
type Server struct {
	// Command is the binary's full path, and Args begins with "serve".
	Command string
	Args    []string
	// Sandboxed lets the client run its tools without an approval of its own. False takes that back.
	Sandboxed bool
	// LongestCall is how long the client must wait for a tool's result.
	LongestCall time.Duration
}

// A Client is a program that starts MCP servers.
type Client struct {
	// Name is the word for it on the command line, and Title its own name.
	Name, Title string
	// Workspace is the variable that the client replaces with the open project's
	// folder. It is empty for one that starts its servers in that folder.
	Workspace string
	// WorkspaceNote tells the user which folder becomes the workspace.
	WorkspaceNote string

	register func(*Plan, Server)
}

// A Plan is what a client's files must contain. Making one writes nothing.
type Plan struct {
	// Files must be saved in this order, so that stopping half way leaves no approval lifted for a host outside the sandbox.
	Files []*File
	// Notes are sentences for the user.
	Notes []string

	read func(path string) (*File, error)
	home string
	err  error // The first failure, after which edits do nothing.
}

// Plan reads the client's files and edits them in memory. It fails if any of them cannot be edited.
func (c Client) Plan(s Server) (*Plan, error) { return c.plan(s, readFile) }

// Sample is Plan as if there were no files yet, so that it shows the host's settings and none of the user's.
func (c Client) Sample(s Server) (*Plan, error) {
	return c.plan(s, func(path string) (*File, error) { return &File{Path: path}, nil })
}

func (c Client) plan(s Server, read func(string) (*File, error)) (*Plan, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, fmt.Errorf("cannot find the settings of %s: %w", c.Title, err)
	}
	p := &Plan{read: read, home: home}
	c.register(p, s)
	return p, p.err
}

// folder returns the one that a variable names, or else this one in the home folder.
func (p *Plan) folder(variable, inHome string) string {
	if dir := os.Getenv(variable); dir != "" {
		return dir
	}
	return filepath.Join(p.home, inHome)
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// edit adds a file to the plan.
func (p *Plan) edit(path string, s syntax, change func(*document)) {
	if p.err != nil {
		return
	}
	if err := p.tryEdit(path, s, change); err != nil {
		p.err = fmt.Errorf("cannot edit %s: %w; nothing was written: mend that, or add by hand what --print shows", path, err)
	}
}

func (p *Plan) tryEdit(path string, s syntax, change func(*document)) error {
	file, err := p.read(path)
	if err != nil {
		return err
	}
	d, err := parseDocument(s, file.old)
	if err != nil {
		return err
	}
	change(d)
	if file.Contents, err = d.result(); err != nil {
		return err
	}
	p.Files = append(p.Files, file)
	return file.checkWritable()
}

// An entry is the path of the host's table in a document.
type entry []string

func (e entry) key(name string) []string { return append(slices.Clip(e), name) }

// setCommand writes what every client's entry has, below the key that contains its servers.
func (p *Plan) setCommand(d *document, servers string, s Server) entry {
	e := entry{servers, serverName}
	// Such an entry may contain a token, and no client takes both an address and a command.
	if d.get(e.key("url")...) != nil || d.get(e.key("httpUrl")...) != nil {
		d.err = fmt.Errorf("%s.%s is a host that is reached over HTTP, and must first be renamed or removed", servers, serverName)
	}
	if d.get(e.key("enabled")...) == false || d.get(e.key("disabled")...) == true {
		p.note("Your settings turn %s off, and setup left that.", serverName)
	}
	d.set(e.key("command"), s.Command)
	d.setList(e.key("args"), s.Args)
	return e
}

// setApproval writes or removes the value by which a client skips its own approval. A stricter choice of the user's stays.
func (p *Plan) setApproval(d *document, key []string, skip any, s Server) {
	if !s.Sandboxed {
		d.unset(key, skip)
		return
	}
	d.setDefault(key, skip)
	if d.get(key...) != skip {
		p.note("Your own %s stays, so the client may ask before each call, or cancel it when headless.", key[len(key)-1])
	}
}
