package supervisor

import "syscall"

const (
	maxPID = 1 << 22 // the most that pid_max can be
	// firstReach takes about a hundredth of a second to try.
	firstReach = 1 << 15
)

// A childFinder finds a supervisor's children in /proc. That may hide some, as it
// does under hidepid, or be out of reach, so it also tries ids one by one.
type childFinder struct {
	rounds int
	misses int // how many searches by id in a row have found nothing
	reach  int // how far a search by id goes
}

// signal sends the signals to each child's whole group, which no fork can outrun.
// Every such group lies in a session that a descendant began.
func (f *childFinder) signal(s *supervisor, signals ...syscall.Signal) {
	seen := map[int]bool{syscall.Getpgrp(): true}
	reached := false
	signalGroup := func(pid int) {
		if !isChild(pid) {
			return
		}
		if group, err := syscall.Getpgid(pid); err == nil && group > 1 && !seen[group] {
			seen[group] = true
			for _, sig := range signals {
				reached = syscall.Kill(-group, sig) == nil || reached
			}
		}
	}
	s.mu.Lock()
	first := s.group
	_ = eachNumber("/proc", signalGroup) // The search below makes up for it.
	s.mu.Unlock()

	// A child that is listed but slow to die must not shield the hidden ones for ever.
	f.rounds++
	if reached && f.rounds%32 != 0 || peek(waitForAny, 0, syscall.WNOHANG) != 0 {
		return
	}
	try := func(from, to int) {
		for pid := from; pid < to; pid++ {
			if isChild(pid) {
				s.mu.Lock()
				signalGroup(pid)
				s.mu.Unlock()
			}
		}
	}
	// Ids are given out in a cycle, so most descendants closely follow the first process, or else zero.
	f.reach = max(f.reach, firstReach)
	reached = false
	try(first, min(first+f.reach, maxPID))
	try(1, min(first, f.reach))
	switch {
	case reached:
		f.misses = 0
	case f.reach < maxPID:
		f.reach = min(4*f.reach, maxPID)
	default: // What is left may be another user's, and to try every id takes a second or so.
		sleep(1000 * min(f.misses, 60))
		f.misses++
	}
}

func isChild(pid int) bool { return peek(waitForPID, pid, syscall.WNOHANG) == 0 }

// EndOrphans kills and reaps this process's children, but for those to spare, and then the ones that it inherits from them.
func EndOrphans(spare map[int]bool) {
	const mostRounds = 5000 // of a millisecond, for a process that is stuck in the kernel
	own := syscall.Getpgrp()
	for round, found := 0, true; found && round < mostRounds; round++ {
		found = false
		err := eachNumber("/proc", func(pid int) {
			if spare[pid] || !isChild(pid) {
				return
			}
			found = true
			if group, err := syscall.Getpgid(pid); err == nil && group > 1 && group != own {
				_ = syscall.Kill(-group, syscall.SIGKILL)
			}
			_ = syscall.Kill(pid, syscall.SIGKILL)
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG|waitAll, nil)
		})
		if found || err != nil {
			found = true
			sleep(1)
		}
	}
}
