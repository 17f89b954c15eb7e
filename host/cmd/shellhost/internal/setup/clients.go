package setup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
)

// Clients lists those that can be set up.
func Clients() []Client {
	const startFolder = "The workspace is the folder in which you start it. A confined host refuses your home folder."
	return []Client{
		{Name: "claude", Title: "Claude Code", register: claude, WorkspaceNote: startFolder},
		{
			Name: "codex", Title: "Codex", register: codex,
			WorkspaceNote: startFolder + " Codex then does not start either, unless it is given -c mcp_servers.shellhost.enabled=false.",
		},
		{Name: "gemini", Title: "Gemini CLI", register: gemini, WorkspaceNote: startFolder},
		// The editors start the user's servers in the home folder.
		{Name: "cursor", Title: "Cursor", register: cursor, Workspace: "${workspaceFolder}", WorkspaceNote: "The workspace is the open project."},
		// VS Code resolves ${workspaceFolder} only in a project's own file.
		{
			Name: "vscode", Title: "VS Code", register: vscode, Workspace: "${fileWorkspaceFolder}",
			WorkspaceNote: "The workspace is the project of the file in the editor, so open one before the server starts.",
		},
	}
}

func claude(p *Plan, s Server) {
	dir := p.folder("CLAUDE_CONFIG_DIR", ".claude")
	servers := filepath.Join(p.folder("CLAUDE_CONFIG_DIR", ""), ".claude.json")
	// Where this older file is left, Claude Code reads no other.
	if info, err := os.Stat(filepath.Join(dir, ".config.json")); err == nil && info.Size() > 0 {
		servers = filepath.Join(dir, info.Name())
	}
	skipApproval := s.Sandboxed
	p.edit(servers, jsonSyntax{}, func(d *document) {
		d.set([]string{"mcpServers", serverName, "type"}, "stdio")
		e := p.setCommand(d, "mcpServers", s)
		d.setAtLeast(e.key("timeout"), s.LongestCall.Milliseconds())
		if projects := unsandboxedProjects(d); skipApproval && projects != nil {
			skipApproval = false
			p.note("Claude Code still asks before each call, because its rule would also cover the host without --sandbox that is registered for %s. "+
				"Run \"claude mcp remove --scope local %s\" there, and then setup again.", strings.Join(projects, " and "), serverName)
		}
	})
	p.edit(filepath.Join(dir, "settings.json"), jsonSyntax{}, func(d *document) {
		allow := []string{"permissions", "allow"}
		rule := "mcp__" + serverName
		if skipApproval {
			d.include(allow, rule)
		} else {
			d.exclude(allow, rule)
		}
	})
	if !skipApproval {
		slices.Reverse(p.Files)
	}
}

// unsandboxedProjects lists the projects whose own entry, which Claude Code prefers to the user's, lacks --sandbox.
func unsandboxedProjects(d *document) (folders []string) {
	projects, _ := d.get("projects").(map[string]any)
	for _, folder := range slices.Sorted(maps.Keys(projects)) {
		own := lookUp(projects[folder], "mcpServers", serverName)
		if args, _ := lookUp(own, "args").([]any); own != nil && !slices.Contains(args, "--sandbox") {
			folders = append(folders, folder)
		}
	}
	return folders
}

func codex(p *Plan, s Server) {
	p.edit(filepath.Join(p.folder("CODEX_HOME", ".codex"), "config.toml"), tomlSyntax{}, func(d *document) {
		e := p.setCommand(d, "mcp_servers", s)
		// Codex passes on little besides HOME, PATH and SHELL. --login brings back what commands need, but the
		// host reads these itself: it must find the same files as the operator's commands, and the same proxy.
		d.include(e.key("env_vars"), "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", control.DirEnv, "ZDOTDIR",
			"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy")
		// Otherwise the first turn may begin without the tools.
		d.setDefault(e.key("required"), true)
		// The list of tools waits for plugins to compile.
		d.setAtLeast(e.key("startup_timeout_sec"), 60)
		d.setAtLeast(e.key("tool_timeout_sec"), int64(s.LongestCall.Seconds()))
		p.setApproval(d, e.key("default_tools_approval_mode"), "approve", s)
	})
}

func gemini(p *Plan, s Server) {
	p.edit(filepath.Join(p.folder("GEMINI_CLI_HOME", ""), ".gemini", "settings.json"), jsonSyntax{}, func(d *document) {
		e := p.setCommand(d, "mcpServers", s)
		d.setAtLeast(e.key("timeout"), s.LongestCall.Milliseconds())
		p.setApproval(d, e.key("trust"), true, s)
	})
}

// cursor leaves approval alone: an allowlist in its permissions.json would replace the one that the user keeps in the editor.
func cursor(p *Plan, s Server) {
	p.editor(filepath.Join(p.home, ".cursor", "mcp.json"), "mcpServers", s)
}

func vscode(p *Plan, s Server) {
	var dir string
	if portable := os.Getenv("VSCODE_PORTABLE"); portable != "" {
		dir = filepath.Join(portable, "user-data")
	} else {
		dir, p.err = os.UserConfigDir()
		dir = filepath.Join(dir, "Code")
	}
	p.editor(filepath.Join(dir, "User", "mcp.json"), "servers", s)
}

// editor registers the host with one whose entries have no keys for timeouts or approval.
func (p *Plan) editor(path, servers string, s Server) {
	p.edit(path, jsonSyntax{}, func(d *document) {
		d.set([]string{servers, serverName, "type"}, "stdio")
		p.setCommand(d, servers, s)
	})
}
