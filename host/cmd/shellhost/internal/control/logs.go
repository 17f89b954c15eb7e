package control

import (
	"context"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
)

const (
	chunkSize = 256 << 10
	// followInterval bounds one wait of a follower, which then waits again.
	followInterval = time.Minute
)

// sendLogs sends a shell's output. It reads by offset, which moves no plugin's place.
func sendLogs(ctx context.Context, shell *tracker.Shell, opts LogOptions, send func(Chunk) error) (err error) {
	format := tracker.Text
	if opts.Raw {
		format = tracker.Exact
	}
	var offsets [2]int64
	for news := shell.NewReader(); ; {
		// Status before output, so that "ended" means that this round is the last.
		ended := !shell.Snapshot().Live()
		// This reader only tells of what comes next, so it skips to the end.
		if _, err := news.Read(tracker.View{Format: tracker.Exact, Max: 64, Cut: true}); err != nil {
			return err
		}
		for _, stream := range []tracker.Stream{tracker.Stdout, tracker.Stderr} {
			if offsets[stream], err = catchUp(shell, stream, offsets[stream], format, send); err != nil {
				return err
			}
		}
		if ended || !opts.Follow {
			return nil
		}
		if _, err := news.Wait(ctx, tracker.Until{Timeout: followInterval, Bytes: 1, Format: tracker.Exact, Background: true}); err != nil {
			return err
		}
	}
}

// catchUp sends a stream from offset to where it ends now, and returns where to
// go on. Reading until nothing is left would never end on a flood.
func catchUp(shell *tracker.Shell, stream tracker.Stream, offset int64, format tracker.Format, send func(Chunk) error) (int64, error) {
	_, end := tracker.Unstable.ReadAt(shell, stream, -1, tracker.View{Format: tracker.Exact})
	for more := true; more && offset < end; {
		var out tracker.Output
		out, offset = tracker.Unstable.ReadAt(shell, stream, offset, tracker.View{Format: format, Max: chunkSize})
		chunk := Chunk{Stream: abi.Stream(stream.String()), Data: append(out.Stdout, out.Stderr...)}
		for _, gap := range out.Omitted {
			chunk.Lost += gap.Bytes
		}
		if len(chunk.Data) > 0 || chunk.Lost > 0 {
			if err := send(chunk); err != nil {
				return offset, err
			}
		}
		more = out.More
	}
	return offset, nil
}
