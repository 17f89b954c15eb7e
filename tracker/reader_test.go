package tracker_test

import (
	"context"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// However reads and their undoing interleave, the reads that stand have each byte once.
func TestUnreadGivesBackOnlyItsOwnRead(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line(`for i in $(seq 0 255); do printf "\\$(printf %o $i)"; done | tee both; cat both >&2`)
	b.exit(sh)
	rapid.Check(t, func(t *rapid.T) {
		reader := sh.NewReader()
		var standing []tracker.Output
		read := func(most int) (more bool) {
			out, _ := reader.Read(tracker.View{Format: tracker.Exact, Max: most})
			standing = append(standing, out)
			return out.More
		}
		t.Repeat(map[string]func(*rapid.T){
			"read": func(t *rapid.T) { read(rapid.IntRange(1, 80).Draw(t, "max")) },
			"unread": func(t *rapid.T) {
				if len(standing) > 0 {
					i := rapid.IntRange(0, len(standing)-1).Draw(t, "which")
					tracker.Unstable.Unread(reader, standing[i])
					standing[i] = tracker.Output{}
				}
			},
		})
		for more := true; more; {
			more = read(100)
		}
		var times [2][256]int
		for _, out := range standing {
			for stream, text := range [][]byte{out.Stdout, out.Stderr} {
				for _, offset := range text {
					times[stream][offset]++
				}
			}
		}
		for stream := range times {
			for offset, n := range times[stream] {
				if n != 1 {
					t.Fatalf("byte %d of stream %d was read %d times", offset, stream, n)
				}
			}
		}
	})
}

func TestAWaitSeesWhatIsGivenBack(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line("echo first; echo other; sleep 300")
	b.await(sh, "other\n")
	reader := tracker.Unstable.Reader(sh, "")
	first, _ := reader.Read(tracker.View{Max: 6})
	check.Equal(t, "the other read", b.read(sh), "other\n")
	time.AfterFunc(20*time.Millisecond, func() { tracker.Unstable.Unread(reader, first) }) // It may come before or during the wait.
	b.await(sh, "first")
	outcome, err := reader.Wait(t.Context(), tracker.Until{Pattern: regexp.MustCompile("other")})
	check.Must(t, err)
	check.Equal(t, "what stayed read matched", outcome.Matched, false)
	again, _ := reader.ReadAfter(t.Context(), outcome, tracker.View{})
	check.Equal(t, "stdout", string(again.Stdout), "first\n")
	check.Equal(t, "late", again.Late, true)
	check.Equal(t, "more", again.More, false)
}

// A hastyClock moves on a second whenever it is read, so every search runs out of time at its first look.
type hastyClock struct {
	tracker.Clock
	seconds atomic.Int64
}

func (c *hastyClock) Now() time.Time { return time.Unix(c.seconds.Add(1), 0) }

func TestAWaitThatExpiresPassesOverNothing(t *testing.T) {
	b := newBench(t, tracker.Options{Clock: &hastyClock{Clock: tracker.Unstable.Clock(tracker.New("", tracker.Options{}))}})
	for _, c := range []struct {
		line   string
		format tracker.Format
	}{
		{"seq 500000; echo READY; seq 1000", tracker.Text},
		{"seq 500000; { seq 500000; echo READY; seq 1000; } >&2", tracker.Base64},
		{"head -c 3000000 /dev/zero | tr '\\0' x; echo READY", tracker.Text},
	} {
		sh := b.line(c.line)
		<-sh.Done()
		reader := tracker.Unstable.Reader(sh, "")
		// The first wait is for something else, which must not cost the later ones their match.
		for pattern, waits := "OTHER", 0; ; pattern, waits = "READY", waits+1 {
			outcome, err := reader.Wait(t.Context(), tracker.Until{Pattern: regexp.MustCompile(pattern)})
			check.Must(t, err)
			if outcome.Matched {
				break
			}
			out, _ := reader.ReadAfter(t.Context(), outcome, tracker.View{Format: c.format, Cut: true})
			if !outcome.Behind || !out.More || waits > 20 {
				t.Fatalf("%s: wait %d missed it, with behind %v and more %v", c.line, waits, outcome.Behind, out.More)
			}
		}
	}
}

func TestOutputBetweenAWaitAndItsReadStaysUnread(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line("echo early; read x; echo READY; sleep 300")
	b.await(sh, "early\n")
	outcome, err := tracker.Unstable.Reader(sh, "").Wait(t.Context(), tracker.Until{Pattern: regexp.MustCompile("READY")})
	check.Must(t, err)
	b.write(sh, "\n")
	check.Eventually(t, "the later line", func() bool { return strings.Contains(string(sh.Stdout()), "READY") })
	out, _ := tracker.Unstable.Reader(sh, "").ReadAfter(t.Context(), outcome, tracker.View{Cut: true})
	check.Equal(t, "stdout", string(out.Stdout), "early\n")
	check.Equal(t, "more", out.More, true)
	b.await(sh, "READY")
}

func TestCostlyWorkEndsWithItsContextOrTracker(t *testing.T) {
	costly := regexp.MustCompile(strings.Repeat(`.{0,1000}`, 10) + `\PL\PL`) // for hours
	for _, end := range []string{"cancel", "close"} {
		b := newBench(t, tracker.Options{})
		sh := b.line(`head -c 20000000 /dev/zero | tr '\0' x`)
		b.exit(sh)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		searched, waited := make(chan tracker.Found, 1), make(chan error, 1)
		go func() { searched <- sh.Find(ctx, tracker.Query{Pattern: costly}) }()
		go func() {
			_, err := tracker.Unstable.Reader(sh, "").Wait(ctx, tracker.Until{Pattern: costly, Timeout: time.Hour})
			waited <- err
		}()
		time.Sleep(50 * time.Millisecond) // so that they have likely begun, though it passes either way
		want := context.Canceled
		if end == "cancel" {
			cancel()
		} else {
			want = b.Close()
		}
		check.Eventually(t, "both to return on "+end, func() bool { return len(searched)+len(waited) == 2 })
		found := <-searched
		check.Equal(t, "what the search did not cover", append(found.Left, found.Lost...), []tracker.Range{{Bytes: 20_000_000}})
		check.Equal(t, "the wait's error", <-waited, want)
	}
}

func TestOverridesOfTheEchoOverlap(t *testing.T) {
	var heard []string
	b := newBench(t, tracker.Options{Logger: slog.New(handlerFunc{handle: func(stream, text string) { heard = append(heard, stream+" "+text) }})})
	sh := b.line("cat")
	reader := tracker.Unstable.Reader(sh, "")
	say := func(word string, show bool) {
		_, _ = io.WriteString(sh, word+"\n")
		b.await(sh, word+"\n")
		_, _ = reader.Read(tracker.View{Show: show})
	}
	first, second := tracker.Unstable.Show(reader, false, true), tracker.Unstable.Show(reader, false, true)
	first()
	first()
	say("kept", false)
	quiet := tracker.Unstable.Show(reader, false, false)
	say("hushed", false)
	say("asked", true)
	quiet()
	say("resumed", false)
	second()
	say("after", false)
	check.Equal(t, "the echo", heard, []string{"stdout kept", "stdout asked", "stdout resumed"})
}
