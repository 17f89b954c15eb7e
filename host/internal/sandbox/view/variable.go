package view

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
)

// A Variable is set for every shell, unless its request has set it. An empty Value removes it.
type Variable struct {
	Name, Value string
	// Add means that the value goes before the present one, which can so override it.
	// Append means that it goes at the end of a list such as PATH.
	Add, Append bool
}

// SetVariables sets variables in a shell's environment. It leaves alone what differs from the host's,
// which the request has set: an inherited folder cannot be written, but that one may be.
func (c *Config) SetVariables(env []string, variables []Variable) []string {
	given := slices.Clone(env)
	requested := func(name string) bool {
		value := environ.Get(given, name)
		return value != "" && value != environ.Get(c.Environ, name)
	}
	for _, v := range variables {
		present := environ.Get(env, v.Name)
		switch {
		case v.Append:
			if (v.Name != "PATH" || present != "" && !requested("PATH")) && !slices.Contains(filepath.SplitList(present), v.Value) {
				env = environ.Set(env, v.Name, strings.Join(append(filepath.SplitList(present), v.Value), ":"))
			}
		case v.Add:
			env = environ.Set(env, v.Name, strings.TrimSpace(v.Value+" "+present))
		case requested(v.Name):
		case strings.HasPrefix(strings.ToLower(v.Name), "npm_config_") && (requested(strings.ToLower(v.Name)) || requested(strings.ToUpper(v.Name))): // npm takes either.
		case v.Value == "":
			env = environ.Unset(env, v.Name)
		default:
			env = environ.Set(env, v.Name, v.Value)
		}
	}
	return env
}
