package mcpserver

import (
	"io"
	"maps"
	"slices"
	"sync"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker"
)

// latencyBounds reach from a quick command to the longest wait, in seconds.
var latencyBounds = [...]float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}

var (
	statuses = []tracker.Status{tracker.StatusRunning, tracker.StatusCompleted, tracker.StatusError, tracker.StatusTerminated}
	outcomes = []event.Outcome{event.OK, event.Failed, event.Cancelled}
	// refusalCodes are the only codes counted, or a plugin could make series without end.
	refusalCodes = []abi.Code{
		abi.CodeInvalid, abi.CodeNotFound, abi.CodeDenied, abi.CodeLimit,
		abi.CodeSpawnFailed, abi.CodeTerminateFailed, abi.CodePluginFailed, abi.CodeApprovalNeeded,
	}
)

// metrics counts one client's calls.
type metrics struct {
	client *host.Client

	mu       sync.Mutex // guards what follows
	tools    map[string]toolMetrics
	refusals map[abi.Code]int
}

func newMetrics(client *host.Client) *metrics {
	return &metrics{client: client, tools: map[string]toolMetrics{}, refusals: map[abi.Code]int{}}
}

type toolMetrics struct {
	calls   [3]uint64                  // by index in outcomes
	within  [len(latencyBounds)]uint64 // cumulative
	seconds float64
}

func outcomeOf(call host.Event) event.Outcome {
	switch {
	case call.Cancelled:
		return event.Cancelled
	case call.Failed:
		return event.Failed
	}
	return event.OK
}

func (m *metrics) observe(call host.Event) {
	if call.Kind != host.EventCall {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.Contains(refusalCodes, call.Code) {
		m.refusals[call.Code]++
	}
	t := m.tools[call.Tool]
	t.calls[slices.Index(outcomes, outcomeOf(call))]++
	t.seconds += call.Took.Seconds()
	for i, bound := range latencyBounds {
		if call.Took.Seconds() <= bound {
			t.within[i]++
		}
	}
	m.tools[call.Tool] = t
}

// writeMetrics writes the clients' metrics in Prometheus's text format.
func writeMetrics(w io.Writer, clients []*metrics) {
	family := func(name string, kind dto.MetricType, help string) *dto.MetricFamily {
		return &dto.MetricFamily{Name: &name, Type: &kind, Help: &help}
	}
	shells := family("shellhost_shells", dto.MetricType_GAUGE, "Shells that the host remembers, by status.")
	calls := family("shellhost_calls_total", dto.MetricType_COUNTER, "Tool calls, by outcome.")
	refused := family("shellhost_refusals_total", dto.MetricType_COUNTER, "Tool calls that ended in a refusal, by code.")
	latency := family("shellhost_call_duration_seconds", dto.MetricType_HISTOGRAM, "How long tool calls took, waiting included.")
	for _, c := range clients {
		add := func(to *dto.MetricFamily, m *dto.Metric, labels ...string) {
			for pair := range slices.Chunk(append([]string{"client", c.client.Name()}, labels...), 2) {
				m.Label = append(m.Label, &dto.LabelPair{Name: &pair[0], Value: &pair[1]})
			}
			to.Metric = append(to.Metric, m)
		}
		counts := map[tracker.Status]float64{}
		for _, shell := range c.client.Tracker().List() {
			counts[shell.Status]++
		}
		for _, status := range statuses {
			add(shells, &dto.Metric{Gauge: &dto.Gauge{Value: new(counts[status])}}, "status", string(status))
		}
		c.mu.Lock()
		tools := maps.Clone(c.tools)
		refusals := maps.Clone(c.refusals)
		c.mu.Unlock()
		for _, code := range refusalCodes {
			add(refused, &dto.Metric{Counter: &dto.Counter{Value: new(float64(refusals[code]))}}, "code", string(code))
		}
		for _, name := range slices.Sorted(maps.Keys(tools)) {
			t := tools[name]
			h := &dto.Histogram{SampleCount: new(uint64), SampleSum: &t.seconds}
			for i, outcome := range outcomes {
				add(calls, &dto.Metric{Counter: &dto.Counter{Value: new(float64(t.calls[i]))}}, "tool", name, "outcome", string(outcome))
				*h.SampleCount += t.calls[i]
			}
			for i, bound := range latencyBounds {
				h.Bucket = append(h.Bucket, &dto.Bucket{UpperBound: &bound, CumulativeCount: &t.within[i]})
			}
			add(latency, &dto.Metric{Histogram: h}, "tool", name)
		}
	}
	for _, f := range []*dto.MetricFamily{shells, calls, refused, latency} {
		_, _ = expfmt.MetricFamilyToText(w, f) // It fails if the peer has gone, and writes nothing for an empty family.
	}
}
