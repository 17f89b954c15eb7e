package scenario

import (
	"context"
	"log/slog"
	"sync"
)

// refusals is a log handler that keeps the host's refusals, which say why a command never started. A subscription
// would not do: its events may arrive after the call returns, and it makes the tracker poll shells in real time.
type refusals struct {
	mu    sync.Mutex // guards texts
	texts []string
}

func (r *refusals) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelDebug }
func (r *refusals) WithAttrs([]slog.Attr) slog.Handler               { return r }
func (r *refusals) WithGroup(string) slog.Handler                    { return r }

func (r *refusals) Handle(_ context.Context, record slog.Record) error {
	const most = 10
	r.mu.Lock()
	defer r.mu.Unlock()
	for attr := range record.Attrs {
		if record.Message == "refusal" && attr.Key == "error" && len(r.texts) < most {
			r.texts = append(r.texts, attr.Value.String())
		}
	}
	return nil
}

// take returns the refusals since it was last called.
func (r *refusals) take() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	texts := r.texts
	r.texts = nil
	return texts
}
