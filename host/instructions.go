package host

import (
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/grant"
)

const shellInstructions = `Use shellStart for any shell command: builds, tests, git, servers, interactive programs. ` +
	`It returns when the command exits, waits for input or passes timeout; the shell runs on, and no output is lost. ` +
	`Give related commands the same session, and cd, export and source last between them. ` +
	`Start a server with a name and waitForPort or waitFor, not with & or sleep. ` +
	`shellMessage waits for, reads, searches, types into or terminates a shell; shellIds waits for the first of several. listShells shows what runs. ` +
	`When a reply has a hint, follow it. If a call is refused with approval_needed, pass its words to the user, and repeat it once they have approved.`

const pluginInstructions = `These tools run commands in the user's workspace, as far as the user has allowed each. ` +
	`If a call is refused with approval_needed, pass its words to the user, and repeat it once they have approved.`

// Instructions tells a model, in at most 1,500 characters, when to use the client's tools, and what its
// shells may write and reach if they are confined. Put it in the system prompt. It does not wait for plugins to load.
func (c *Client) Instructions() string {
	b := c.launcher.Binding(BuiltinName)
	if b == nil || !slices.ContainsFunc(c.current(), (*instances).isBuiltin) {
		return pluginInstructions
	}
	text := shellInstructions
	if !grant.IsOpen(b.Grant) || c.host.cfg.Spawn != nil {
		text = strings.Replace(text, "Give related commands the same session, and cd, export and source last between them. ", "", 1)
	}
	if !grant.IsOpen(b.Grant) {
		text = strings.Replace(text, "any shell command: builds, tests, git, servers, interactive programs.", "the commands that the user has allowed; a refusal lists them.", 1)
	}
	if b.Sandbox != nil {
		text += "\n" + b.Sandbox.Describe()
	}
	return text
}
