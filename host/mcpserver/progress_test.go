package mcpserver

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// newNotifyingHost runs the plugin that reports progress as n, which must ask before touch.
func newNotifyingHost(t *testing.T) *askingHost {
	t.Helper()
	plugin := host.Plugin{Name: "n", Path: "../testdata/notifier.wasm", Grant: host.Grant{Allow: []string{"*"}, Ask: []string{"touch"}}}
	h, err := host.New(t.Context(), host.Config{Plugins: []host.Plugin{plugin}, Workspace: t.TempDir(), CacheDir: cacheDir})
	check.Must(t, err)
	t.Cleanup(func() { h.Close() })
	check.Must(t, h.Ready(t.Context()))
	return &askingHost{Host: h}
}

// notifying returns the params of a call of one of n's tools, which runs command. A nil token asks for no progress.
func (s *session) notifying(tool, command string, token any) object {
	meta := object{}
	if s.revision >= firstStateless {
		meta = metaWith(formCapabilities)
	}
	if token != nil {
		meta["progressToken"] = token
	}
	return object{"name": tool, "arguments": object{"command": command, "timeout": 50_000}, "_meta": meta}
}

// nextProgress returns the next message if it is progress, or else nil and its text.
func (s *session) nextProgress() (*mcp.ProgressNotificationParams, []byte) {
	s.t.Helper()
	var m struct {
		Method string
		Params *mcp.ProgressNotificationParams
	}
	text := s.nextText()
	check.Must(s.t, json.Unmarshal(text, &m))
	if m.Method != "notifications/progress" {
		return nil, text
	}
	return m.Params, nil
}

// steps returns the plugin's own figures, up to the next message of another kind, which it returns too.
func (s *session) steps(token any) (figures []float64, after wireMessage) {
	s.t.Helper()
	for last := -1.0; ; {
		p, text := s.nextProgress()
		if p == nil {
			return figures, s.decode(text)
		}
		check.Equal(s.t, "the token", p.ProgressToken, token)
		if p.Progress <= last {
			s.t.Errorf("the progress went from %v to %v", last, p.Progress)
		}
		last = p.Progress
		if last == float64(int(last)) { // A heartbeat has a fraction.
			check.Equal(s.t, "the total and message", []any{p.Total, p.Message}, []any{10000.0, "step"})
			figures = append(figures, last)
		}
	}
}

func TestPluginsReportProgress(t *testing.T) {
	h := newNotifyingHost(t)
	eachWay(t, []string{lastHandshake, firstStateless}, func(t *testing.T, transport, revision string) {
		s := h.connect(t, transport, revision)
		for _, token := range []any{"tick", 7.0} {
			s.send(request(1, methodCallTool, s.notifying("n-steps", "true", token)))
			figures, result := s.steps(token)
			check.Equal(t, "the figures", figures, []float64{1, 2, 3})
			check.Equal(t, "the id of what follows them", string(result.ID), "1")
		}

		began := time.Now()
		s.send(request(2, methodCallTool, s.notifying("n-flood", "true", "flood")))
		figures, _ := s.steps("flood")
		if most := 2*progressBurst + int(time.Since(began)/progressGap); len(figures) > most || figures[len(figures)-1] != 10000 {
			t.Errorf("a flood gave %v, want at most %d figures, of which the last is 10000", figures, most)
		}

		s.send(request(3, methodCallTool, s.notifying("n-steps", "true", nil)))
		check.Equal(t, "the id of the next message, with no token", string(s.next().ID), "3")
	})
}

func TestHeartbeatsDoNotOutrunThePlugin(t *testing.T) {
	s := newNotifyingHost(t).connect(t, "stdio", lastHandshake)
	s.send(request(1, methodCallTool, s.notifying("n-steps", "until [ -e go ]; do sleep 0.05; done", "tick")))
	for _, want := range []float64{1, 2, 2 + progressStep} {
		p, _ := s.nextProgress()
		check.Equal(t, "the notification", p, &mcp.ProgressNotificationParams{ProgressToken: "tick", Progress: want, Total: 10000, Message: "step"})
	}
	check.Must(t, os.WriteFile(filepath.Join(s.workspace, "go"), nil, 0o600))
	figures, _ := s.steps("tick")
	check.Equal(t, "the figures that follow", figures, []float64{3})
}

func TestProgressFollowsARepeat(t *testing.T) {
	h := newNotifyingHost(t)
	eachWay(t, []string{firstStateless}, func(t *testing.T, transport, revision string) {
		s := h.connect(t, transport, revision)
		s.send(request(1, methodCallTool, s.notifying("n-steps", "touch made", "first")))
		figures, question := s.steps("first")
		check.Equal(t, "the figures before the question", figures, []float64{1, 2})
		repeat := s.notifying("n-steps", "touch made", "second")
		repeat["requestState"], repeat["inputResponses"] = question.Result.RequestState, object{inputKey: form("once")}
		s.send(request(2, methodCallTool, repeat))
		figures, _ = s.steps("second")
		check.Equal(t, "the figures after it", figures, []float64{3})
	})
}

func TestAStalledClientDelaysNoPlugin(t *testing.T) {
	r := &progressReporter{added: make(chan struct{}, 1), stopped: make(chan struct{})}
	var last atomic.Value
	resumed := make(chan struct{})
	r.sending.Go(func() {
		r.run(func() bool { return true }, func(p *mcp.ProgressNotificationParams) {
			<-resumed
			last.Store(int(p.Progress))
		})
	})
	for i := range 100_000 {
		r.add(host.Progress{Done: float64(i)})
	}
	r.mu.Lock()
	check.Equal(t, "no more than a burst waits", len(r.waiting) <= progressBurst, true)
	r.mu.Unlock()
	close(resumed)
	r.stop()
	check.Equal(t, "the last figure", last.Load(), any(99_999))
}

func TestFiguresOnlyGrow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var series progressSeries
		last := -1.0
		for i, done := range rapid.SliceOf(rapid.SampledFrom([]float64{-1, 0, 0.5, 3, 10, 1e18})).Draw(t, "reports, or -1 for a heartbeat") {
			var p *mcp.ProgressNotificationParams
			if done < 0 {
				p = series.heartbeat(time.Duration(i+1)*time.Second, true)
			} else {
				p = series.next(host.Progress{Done: done, Total: 10})
			}
			if 0 <= done && done <= 10 && p.Total != 0 && p.Progress-done > 0.01 {
				t.Fatalf("%v of 10 went out as %v of %v", done, p.Progress, p.Total)
			}
			if p.Progress <= last {
				t.Fatalf("the progress went from %v to %v", last, p.Progress)
			}
			last = p.Progress
		}
	})
}
