package mcpserver

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

const (
	// heartbeatInterval is the longest that a call with a progress token stays quiet.
	heartbeatInterval = time.Second
	// A call's first progressBurst reports are all sent. After them the newest is, once in each progressGap.
	progressBurst = 32
	progressGap   = 100 * time.Millisecond
	// progressStep is added to a figure that has not grown, since MCP wants each to be greater than the last.
	progressStep = 1e-6
)

// A progressReporter sends one request's notifications of progress: the plugin's reports, and between them
// a heartbeat. It sends on a goroutine of its own, so that a slow client does not delay the plugin.
type progressReporter struct {
	added, stopped chan struct{}
	sending        sync.WaitGroup

	mu      sync.Mutex // guards what follows, and no other lock is taken while it is held
	waiting []host.Progress
	count   int // of all the reports so far
}

// reportProgress begins to report on req, whose handler was given ctx.
func (s *server) reportProgress(ctx context.Context, req *mcp.CallToolRequest, token any) *progressReporter {
	r := &progressReporter{added: make(chan struct{}, 1), stopped: make(chan struct{})}
	r.sending.Go(func() {
		r.run(func() bool { return s.client.MayReportProgress(req.Params.Name) }, func(params *mcp.ProgressNotificationParams) {
			params.ProgressToken = token
			if ctx.Err() == nil && !s.transport.isBehind() {
				_ = req.Session.NotifyProgress(ctx, params) // If the peer has gone, the call is about to be cancelled.
			}
		})
	})
	return r
}

// add takes a report of the plugin's, and never waits. A nil reporter drops it.
func (r *progressReporter) add(p host.Progress) {
	if r == nil {
		return
	}
	r.mu.Lock()
	r.count++
	if r.count > progressBurst && len(r.waiting) > 0 {
		r.waiting[len(r.waiting)-1] = p
	} else {
		r.waiting = append(r.waiting, p)
	}
	r.mu.Unlock()
	select {
	case r.added <- struct{}{}:
	default:
	}
}

// take returns the reports that wait, and whether the burst is over.
func (r *progressReporter) take() (reports []host.Progress, paced bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reports = r.waiting
	r.waiting = nil
	return reports, r.count >= progressBurst
}

// stop sends what still waits. Nothing is sent once it has returned, as nothing may follow the response.
func (r *progressReporter) stop() {
	close(r.stopped)
	r.sending.Wait()
}

func (r *progressReporter) run(pluginMayReport func() bool, send func(*mcp.ProgressNotificationParams)) {
	var series progressSeries
	began := time.Now()
	heartbeat := time.NewTicker(heartbeatInterval)
	defer heartbeat.Stop()
	for last := false; !last; {
		select {
		case <-heartbeat.C:
			send(series.heartbeat(time.Since(began).Truncate(time.Second), pluginMayReport()))
			continue
		case <-r.added:
		case <-r.stopped:
			last = true
		}
		reports, paced := r.take()
		for _, report := range reports {
			send(series.next(report))
			heartbeat.Reset(heartbeatInterval)
		}
		if paced {
			select {
			case <-time.After(progressGap):
			case <-r.stopped:
			}
		}
	}
}

// A progressSeries turns reports and heartbeats into notifications whose figures only grow.
type progressSeries struct {
	begun  bool
	sent   float64 // the last figure
	peak   float64 // the greatest that was reported
	latest host.Progress
}

func (s *progressSeries) next(p host.Progress) *mcp.ProgressNotificationParams {
	params := &mcp.ProgressNotificationParams{Progress: p.Done, Total: p.Total, Message: p.Message}
	if s.begun && p.Done <= s.sent {
		params.Progress = max(s.sent+progressStep, math.Nextafter(s.sent, math.MaxFloat64))
		if p.Done < s.peak || params.Progress > p.Total { // The share would be false.
			params.Total = 0
		}
	}
	s.begun = true
	s.sent = params.Progress
	s.peak = max(s.peak, p.Done)
	s.latest = p
	return params
}

// heartbeat counts seconds, unless those could outrun the plugin's own figures. It then repeats the latest report.
func (s *progressSeries) heartbeat(waited time.Duration, pluginMayReport bool) *mcp.ProgressNotificationParams {
	p := s.latest
	if !pluginMayReport {
		p.Done = waited.Seconds()
	}
	s.begun = true
	params := s.next(p)
	if params.Message == "" {
		params.Message = fmt.Sprintf("waiting for %v", waited)
	}
	return params
}
