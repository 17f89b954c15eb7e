// Package shell embeds the built-in plugin, so that installing the host needs
// only Go. Its source is guest/relay.c. After changing that or package abi, run
// task generate, which needs clang 14.
package shell

import _ "embed"

//go:generate make --silent --always-make -C guest

//go:embed shell.wasm
var wasm []byte

// Wasm returns the plugin's module. Callers must not change it.
func Wasm() []byte { return wasm }
