package host

import (
	"context"
	"slices"

	"github.com/shellhost/shellhost/host/internal/wasm"
)

// Progress is a plugin's report of how far a call has come.
type Progress struct {
	// Done is in units of the plugin's choosing, and is not negative. It should grow, but nothing enforces that.
	Done float64
	// Total is what Done will reach. Zero means that it is not known.
	Total float64
	// Message is valid UTF-8 of at most 1 KiB, and may be empty. It is the plugin's own text: escape it for a terminal.
	Message string
}

// WithProgress returns a context with which Client.Call passes each of the plugin's reports to report.
// That runs on the goroutine of the call, so never after the call has returned. The plugin waits
// for it, out of its ComputeTime, and may report very often: hand slow work to another goroutine.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	if report == nil {
		report = func(Progress) {}
	}
	return wasm.WithProgress(ctx, func(p wasm.Progress) { report(Progress(p)) })
}

// MayReportProgress reports whether a call of a tool could report Progress. It does not wait
// for the plugins to load, and until they have it says that any could.
func (c *Client) MayReportProgress(tool string) bool {
	if !c.host.isLoaded() {
		return true
	}
	return slices.ContainsFunc(c.current(), func(b *instances) bool {
		return slices.ContainsFunc(b.tools, func(t Tool) bool { return t.Name == tool }) && b.module.ReportsProgress()
	})
}
