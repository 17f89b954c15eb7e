package call

import (
	"cmp"
	"math"
	"slices"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

const (
	defaultListLimit = 50
	// verboseOutput bounds the output in all the entries of a list together.
	verboseOutput = 64 << 10
)

// list serves shell_list.
func (c *call) list(request []byte) (*abi.ListReply, *abi.Refusal) {
	req, refusal := abi.ParseList(request)
	if refusal != nil {
		return nil, refusal
	}
	req.Status = cmp.Or(req.Status, abi.StatusAll)
	c.Publish(req)
	var filter []tracker.Status
	if req.Status != abi.StatusAll {
		filter = append(filter, tracker.Status(req.Status))
	}
	shells := slices.DeleteFunc(c.tracker.List(filter...), func(s tracker.Snapshot) bool { return !c.sees(s) })

	reply := &abi.ListReply{Processes: []abi.Process{}, Total: len(shells)}
	now := tracker.Unstable.Clock(c.tracker).Now()
	for _, s := range choose(shells, cmp.Or(req.Limit, defaultListLimit)) {
		entry := translate.Process(s, now, translate.MaxShown)
		if shell, ok := c.tracker.Get(s.ID); ok {
			j := launch.JobOf(shell)
			entry.Name = j.Name
			entry.Session = j.Session
			if s.Live() {
				addActivity(&entry, shell)
			}
		}
		reply.Processes = append(reply.Processes, entry)
	}
	if req.Verbose {
		c.addOutput(reply.Processes)
	}
	reply.Count = len(reply.Processes)
	return reply, nil
}

// addActivity adds what tells a shell that works from one that hangs.
func addActivity(entry *abi.Process, shell *tracker.Shell) {
	entry.WaitingForInput = tracker.Unstable.WaitingForInput(shell)
	if ports := tracker.Unstable.Ports(shell); len(ports) > 0 {
		entry.Ports = &ports
	}
	if usage, ok := tracker.Unstable.Usage(shell); ok {
		entry.CPUSeconds = new(math.Round(usage.CPU.Seconds()*100) / 100)
		entry.MemoryBytes = &usage.Memory
	}
}

// choose keeps limit shells, in their order: the live ones first, then the newest.
func choose(shells []tracker.Snapshot, limit int) []tracker.Snapshot {
	excess := len(shells) - limit
	for _, live := range []bool{false, true} {
		shells = slices.DeleteFunc(shells, func(s tracker.Snapshot) bool {
			drop := excess > 0 && s.Live() == live
			if drop {
				excess--
			}
			return drop
		})
	}
	return shells
}

// addOutput shares verboseOutput out evenly. Those that need less than their
// share get it all, and then the others share what is left.
func (c *call) addOutput(entries []abi.Process) {
	read := func(p *abi.Process, most int) (size int, whole bool) {
		var out tracker.Output
		if shell, ok := c.tracker.Get(p.ID); ok && most > 0 {
			out, _ = shell.NewReader().Read(tracker.View{Max: most, Cut: true}) // Only a screen can fail.
		}
		p.Stdout = new(string(out.Stdout))
		p.Stderr = new(string(out.Stderr))
		return len(out.Stdout) + len(out.Stderr), len(out.Omitted) == 0
	}
	room := verboseOutput
	var long []*abi.Process
	for i := range entries {
		if size, whole := read(&entries[i], verboseOutput/len(entries)); whole {
			room -= size
		} else {
			long = append(long, &entries[i])
		}
	}
	for i, p := range long {
		size, _ := read(p, room/(len(long)-i))
		room -= size
	}
}
