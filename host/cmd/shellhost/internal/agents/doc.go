// Package agents has only tests, which have Claude Code, Codex and Gemini CLI call the
// host's tools, as "shellhost setup" registers them, for a scripted model on loopback.
//
// Run them with "task test:agents".
package agents
