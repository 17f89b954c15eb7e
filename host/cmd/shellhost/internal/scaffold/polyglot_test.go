//go:build polyglot

package scaffold

import "testing"

func TestNewRustPlugin(t *testing.T) { threeCommands(t, "rust") }

func TestNewAssemblyScriptPlugin(t *testing.T) { threeCommands(t, "assemblyscript") }

func TestNewCPlugin(t *testing.T) { threeCommands(t, "c") }
