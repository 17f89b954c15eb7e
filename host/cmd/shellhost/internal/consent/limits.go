package consent

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shellhost/shellhost/host"
)

// The defaults of host.Plugin and host.Limits.
const (
	defaultMemory      = 256 << 20
	defaultComputeTime = 30 * time.Second
	defaultMaxWait     = 55 * time.Second
)

func (g *Grant) resources() {
	// typed returns a limit as the entry has it, which is how its reader would find it there.
	typed := func(fallback string, keys ...string) string {
		v := g.entry
		for _, key := range keys {
			v = v.Get(key)
		}
		if v.Absent() {
			return fallback
		}
		return cmp.Or(v.Text, fallback)
	}
	// A limit is the right to use that much. Whether one is set or left to its default, no more is no widening.
	limit := func(of func(host.Plugin) int64, fallback int64, format, amount string) {
		own := cmp.Or(of(g.plugin), fallback)
		g.add(ordinary, func(other *Grant) bool { return own <= cmp.Or(of(other.plugin), fallback) }, format, amount).implied = of(g.plugin) == 0
	}
	const unbounded = 1<<63 - 1
	limit(func(p host.Plugin) int64 { return p.Memory }, defaultMemory,
		"use %s of memory in each instance (memory)", typed("256MiB", "memory"))
	limit(func(p host.Plugin) int64 { return int64(p.ComputeTime) }, int64(defaultComputeTime),
		"compute for %s in each call (computeTime)", typed("30s", "computeTime"))
	limit(func(p host.Plugin) int64 { return p.EachShell.Memory }, unbounded,
		"let each shell use %s of memory (eachShell)", typed("any amount", "eachShell", "memory"))
	limit(func(p host.Plugin) int64 { return int64(p.EachShell.Processes) }, unbounded,
		"let each shell have %s processes (eachShell)", typed("any number of", "eachShell", "processes"))
	if wait := g.plugin.MaxWait; wait > 0 {
		g.add(ordinary, func(other *Grant) bool { return wait <= cmp.Or(other.plugin.MaxWait, defaultMaxWait) }, "wait on its shells for %s in each call (maxWait)", typed("", "maxWait"))
	} else {
		g.add(ordinary, func(other *Grant) bool { return other.plugin.MaxWait == 0 }, "wait on its shells for as long as the host lets a call (maxWait)").implied = true
	}
}

func (g *Grant) settings() {
	for _, key := range slices.Sorted(maps.Keys(g.plugin.Config)) {
		value := g.plugin.Config[key]
		if !g.choosesCommands(key, value) {
			g.add(ordinary, always, "have the setting %q = %q (config)", key, value)
			continue
		}
		g.add(ordinary, func(other *Grant) bool { return other.plugin.Config[key] == value }, "have the setting %q = %q, which chooses among its commands (config)", key, value)
		g.add(restraint, func(other *Grant) bool { _, has := other.plugin.Config[key]; return has }, "the setting %q = %q", key, value).implied = true
	}
}

// commandKey matches the names of settings that seem to choose a command.
var commandKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)command|cmd|run|exec|program|script|arg[sv]|shell|tools`)
})

// choosesCommands guesses, from a setting's name or its first word. A wrong guess grants nothing, since the rules apply whatever a setting says.
func (g *Grant) choosesCommands(key, value string) bool {
	if commandKey().MatchString(key) {
		return true
	}
	program, _, _ := strings.Cut(strings.TrimSpace(value), " ")
	return program != "" && slices.ContainsFunc(slices.Concat(g.plugin.Grant.Allow, g.plugin.Grant.Ask), func(rule string) bool {
		return strings.HasPrefix(rule+" ", program+" ")
	})
}
