package wasm

import (
	"context"
	"log/slog"
	"path"
	"slices"
	"strings"

	extism "github.com/extism/go-sdk"

	"github.com/shellhost/shellhost/abi/phrase"
)

const (
	maxLogLines = 100      // of one call
	maxLogLine  = 2 << 10  // bytes
	maxPrinted  = 32 << 10 // the tail that is kept: enough to reach back past a Go traceback
)

// console takes what a guest logs and prints, and passes a bounded part of it on.
type console struct {
	logger *slog.Logger
	plugin string

	lines   int // logged in this call, or dropped
	printed []byte
}

func (c *console) log(level slog.Level, text []byte) {
	if !c.logger.Enabled(context.Background(), level) {
		return
	}
	c.lines++
	if c.lines <= maxLogLines {
		c.logger.Log(context.Background(), level, "plugin log", "plugin", c.plugin, "text", phrase.Clip(string(text[:min(len(text), maxLogLine+1)]), maxLogLine))
	}
}

// level returns the lowest level that the logger records.
func (c *console) level() extism.LogLevel {
	switch ctx := context.Background(); {
	case c.logger.Enabled(ctx, slog.LevelDebug):
		return extism.LogLevelTrace
	case c.logger.Enabled(ctx, slog.LevelInfo):
		return extism.LogLevelInfo
	case c.logger.Enabled(ctx, slog.LevelWarn):
		return extism.LogLevelWarn
	case c.logger.Enabled(ctx, slog.LevelError):
		return extism.LogLevelError
	}
	return extism.LogLevelOff
}

func (c *console) print(p []byte) {
	c.printed = append(c.printed, tail(p, maxPrinted)...)
	if len(c.printed) > 2*maxPrinted {
		c.printed = append(c.printed[:0], tail(c.printed, maxPrinted)...)
	}
}

// crashMessage returns what a guest printed as it crashed, without a traceback. Go and Rust
// give the reason for a panic nowhere else.
func (c *console) crashMessage() string {
	text := string(c.printed)
	for _, mark := range []string{"panic: ", "fatal error: ", "panicked at "} {
		if i := strings.LastIndex(text, mark); i >= 0 {
			words, traceback, _ := strings.Cut(text[i:], "\n\n")
			return phrase.Clip(strings.TrimSpace(words), maxCause) + goSource(traceback)
		}
	}
	return phrase.Clip(strings.TrimSpace(tail(text, maxCause/4)), maxCause)
}

// goSource returns the first place in a Go traceback that is outside the runtime, as " at folder/file.go:12", or "".
func goSource(traceback string) string {
	var function string
	for line := range strings.Lines(traceback) {
		place, indented := strings.CutPrefix(line, "\t")
		if !indented {
			function = line
		} else if strings.Contains(place, ".go:") && !isGoRuntime(function) {
			place, _, _ = strings.Cut(strings.TrimSpace(place), " +0x")
			return " at " + phrase.Clip(path.Join(path.Base(path.Dir(place)), path.Base(place)), maxFrame)
		}
	}
	return ""
}

// isGoRuntime takes a function's name as a traceback or a module's name section spells it.
func isGoRuntime(function string) bool {
	return slices.ContainsFunc([]string{"runtime.", "panic(", "internal/runtime/", "internal_runtime_"}, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

// flush ends a call.
func (c *console) flush() {
	if len(c.printed) > 0 {
		c.logger.Info("plugin output", "plugin", c.plugin, "text", string(tail(c.printed, 2*maxLogLine)))
	}
	if dropped := c.lines - maxLogLines; dropped > 0 {
		c.logger.Warn("plugin logged too much in one call", "plugin", c.plugin, "dropped", dropped)
	}
	c.lines = 0
	c.printed = nil
}

func tail[S string | []byte](s S, n int) S { return s[max(len(s)-n, 0):] }
