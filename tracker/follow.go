package tracker

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
)

// Wait returns the shell's state once it has exited and all that it wrote before that can be read.
// Background children may live on. A command that fails is no error: see Snapshot.Status.
//
// If ctx ends first, Wait returns its error with the state so far, and the shell runs on.
// The only other error is a *TerminateError, for a shell that could not be ended.
func (s *Shell) Wait(ctx context.Context) (Snapshot, error) {
	w := s.newWaiter()
	defer w.close()
	for {
		switch phase := w.phase(false); {
		case phase.exited:
			return s.Snapshot(), nil
		case phase.failure != nil:
			return s.Snapshot(), phase.failure
		case ctx.Err() != nil:
			return s.Snapshot(), ctx.Err()
		}
		s.awaitChange(ctx, w)
	}
}

// awaitChange is one sleep of a call that has nothing to look for. If nothing
// comes of it, that may be because the shell has stopped its supervisor.
func (s *Shell) awaitChange(ctx context.Context, w *waiter) {
	if !w.sleep(ctx, resumePause) && ctx.Err() == nil && !s.isGone() {
		s.driver.ResumeSupervisor()
	}
}

// GapError means that a reader from Follow has come to output that is no longer
// retained. The next Read goes on after it.
type GapError struct{ Range }

func (e *GapError) Error() string {
	return fmt.Sprintf("%d bytes of %s, from offset %d, are no longer retained; read sooner, or raise Options.OutputPerStream and OutputTotal", e.Bytes, e.Stream, e.Offset)
}

// Follow returns a reader of one stream's bytes as they were written, from the first. It
// moves no Reader, and however slowly it is read, it never delays the shell.
//
// Read waits for output. It returns io.EOF after the last byte, once the shell and its background
// children have gone; a *GapError in place of bytes that were not retained; ctx's error once that
// has ended; and a *TerminateError if the shell could not be ended.
//
// The shell is not forgotten until Read returns io.EOF, ctx ends or Close is called.
// Close ends a Read that is waiting, and leaves the shell running.
func (s *Shell) Follow(ctx context.Context, stream Stream) io.ReadCloser {
	f := &follower{shell: s, stream: stream, release: s.retain()}
	f.ctx, f.cancel = context.WithCancel(ctx)
	context.AfterFunc(f.ctx, f.release)
	return f
}

// A follower is for one Read at a time.
type follower struct {
	shell   *Shell
	stream  Stream
	offset  int64
	release func()
	ctx     context.Context
	cancel  context.CancelFunc
	ended   atomic.Pointer[error] // why the follower itself ended ctx, or nil
}

func (f *follower) Read(p []byte) (int, error) {
	w := f.shell.newWaiter()
	defer w.close()
	for f.ctx.Err() == nil {
		phase := w.phase(true)
		n, lost := f.shell.logs[f.stream].Copy(p, f.offset)
		f.offset += int64(n) + lost
		switch {
		case lost > 0:
			return 0, &GapError{Range{f.stream, f.offset - lost, lost}}
		case n > 0 || len(p) == 0:
			return n, nil
		case phase.gone:
			f.end(io.EOF)
		case phase.failure != nil:
			return 0, phase.failure
		default:
			f.shell.awaitChange(f.ctx, w)
		}
	}
	if ended := f.ended.Load(); ended != nil {
		return 0, *ended
	}
	return 0, f.ctx.Err()
}

func (f *follower) Close() error {
	f.end(fs.ErrClosed)
	return nil
}

func (f *follower) end(err error) {
	f.ended.Store(&err)
	f.cancel()
	f.release()
}
