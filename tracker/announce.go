package tracker

// maxEventOutput bounds the output of one Event.
const maxEventOutput = 64 << 10

// announceStart tells observers of a new shell, and then lets its other events follow.
func (s *Shell) announceStart(kind EventKind) {
	if s.tracker.observed() {
		s.tracker.notify(Event{Kind: kind, Shell: s.Snapshot()})
	}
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

// announceExit delivers the shell's exit, after every event that came before it. It uses the
// caller's goroutine, which holds no lock, so that OnExit can itself wait for the echo.
func (s *Shell) announceExit(final Snapshot, alone bool) {
	s.callOnExit(final)
	if !s.tracker.observed() {
		return
	}
	e := Event{Kind: EventExit, Shell: s.complete(final, alone)}
	if s.notices.claim() {
		s.tracker.notify(e)
		s.notices.yield()
	} else {
		s.notices.post(event{kind: noticeEvent, notice: new(e)})
		s.notices.flush()
	}
}

func (s *Shell) callOnExit(final Snapshot) {
	s.events.flush()
	if s.onExit != nil {
		s.onExit(final)
	}
}

// deliverNotice passes one of the shell's events to the observers. Output is
// taken from the logs only now, so a slow observer costs no memory.
func (s *Shell) deliverNotice(e event) {
	if e.kind == noticeEvent {
		s.tracker.notify(*e.notice)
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
			s.tracker.notify(notice)
			offset += int64(n) + lost
		}
	}
}
