package view

import (
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
)

// A Variable is set for every shell, unless its request has set it. An empty Value removes it.
type Variable struct {
	Name, Value string
	// Add means that the value goes before the present one, which can so override it.
	// With overHost it goes after one that the host's environment gave.
	Add, overHost bool
}

// SetVariables sets variables in a shell's environment. It leaves alone what differs from the host's,
// which the request has set: an inherited folder cannot be written, but that one may be.
func (c *Config) SetVariables(env []string, variables []Variable) []string {
	inherited := func(name string) bool {
		value := environ.Get(env, name)
		return value == "" || value == environ.Get(c.Environ, name)
	}
	for _, v := range variables {
		switch {
		case v.Add && v.overHost && inherited(v.Name):
			env = environ.Set(env, v.Name, environ.Get(env, v.Name)+" "+v.Value)
		case v.Add:
			env = environ.Set(env, v.Name, strings.TrimSpace(v.Value+" "+environ.Get(env, v.Name)))
		case !inherited(v.Name) || v.Name == "npm_config_userconfig" && !inherited("NPM_CONFIG_USERCONFIG"):
		case v.Value == "":
			env = environ.Unset(env, v.Name)
		default:
			env = environ.Set(env, v.Name, v.Value)
		}
	}
	return env
}
