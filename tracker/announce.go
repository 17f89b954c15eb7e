package tracker

// maxEventOutput bounds the output of one Event.
const maxEventOutput = 64 << 10

// announceStart tells observers of a new shell, and then lets its other events follow.
func (s *Shell) announceStart(kind EventKind) {
	s.notify(Event{Kind: kind, Shell: s.Snapshot()})
	s.notices.yield()
}

// announceOutput has observers told of n bytes that were just added to a stream. The caller holds s.mu.
func (s *Shell) announceOutput(stream Stream, n int) {
	from := s.announced
	s.announced[stream] += int64(n)
	if s.tracker.observed() {
		s.notices.post(event{kind: outputEvent, from: from, to: s.announced})
	}
}

// announceExit returns once the observers have had the shell's exit, after every event that came before it.
func (s *Shell) announceExit(final Snapshot, alone bool) {
	s.events.flush()
	e := Event{Kind: EventExit, Shell: s.complete(final, alone)}
	if s.notices.claim() { // This saves starting a goroutine.
		s.notify(e)
		s.notices.yield()
	} else {
		s.notices.post(event{kind: noticeEvent, notice: new(e)})
		s.notices.flush()
	}
}

// flushEvents returns once observers have had all that the shell has done so far. Call it before
// publishing an event that must follow those. An observer must not call it.
func (s *Shell) flushEvents() {
	if s.tracker.observed() {
		s.announceWaiting()
		s.notices.flush()
	}
}

// notify is the one way by which an event leaves a shell.
func (s *Shell) notify(e Event) {
	if s.onExit != nil && (e.Kind == EventExit || e.Kind == EventStartFailed) {
		s.onExit(e.Shell)
	}
	if all := s.tracker.observers.Load(); all != nil {
		for _, o := range *all {
			if o.verbose || !e.Kind.isVerbose() {
				o.f(s, e)
			}
		}
	}
}

// deliverNotice passes one of the shell's events to the observers. Output is
// taken from the logs only now, so a slow observer costs no memory.
func (s *Shell) deliverNotice(e event) {
	if e.kind == noticeEvent {
		s.notify(*e.notice)
		return
	}
	now := s.Snapshot()
	for stream, log := range s.logs {
		for offset, end := e.from[stream], e.to[stream]; offset < end && s.tracker.observed(); {
			buf := make([]byte, min(end-offset, maxEventOutput))
			n, lost := log.Copy(buf, offset)
			notice := Event{Kind: EventOutput, Shell: now, Stream: Stream(stream), Offset: offset, Output: buf[:n:n]}
			if lost > 0 {
				notice.Kind = EventMissed
				notice.Output = nil
				notice.Missed = 1
			}
			s.notify(notice)
			offset += int64(n) + lost
		}
	}
}
