package main

import (
	"context"
	"log/slog"
	"slices"
	"sync"
)

// A warningTap is a log handler that collects warnings for a while. What a host warns of during
// a reload is for the operator, who cannot see the log of a host that an MCP client started.
type warningTap struct {
	mu       sync.Mutex // guards what follows
	on       bool
	warnings []string
}

// during returns the first few warnings that are logged while do runs.
func (t *warningTap) during(do func()) []string {
	t.turn(true)
	do()
	return t.turn(false)
}

func (t *warningTap) turn(on bool) (collected []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	collected = t.warnings
	t.on = on
	t.warnings = nil
	return collected
}

func (t *warningTap) Handle(_ context.Context, record slog.Record) error {
	const most = 20
	text := record.Message
	for attr := range record.Attrs {
		text += " (" + attr.String() + ")"
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.on && len(t.warnings) < most && !slices.Contains(t.warnings, text) {
		t.warnings = append(t.warnings, text)
	}
	return nil
}

func (t *warningTap) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (t *warningTap) WithAttrs([]slog.Attr) slog.Handler { return t }
func (t *warningTap) WithGroup(string) slog.Handler      { return t }
