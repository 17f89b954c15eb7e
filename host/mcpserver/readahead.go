package mcpserver

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/sys/unix"
)

const (
	// maxAhead bounds the cost of the lines that are read ahead while there is no room for requests.
	maxAhead = 16 << 20
	// lineCost is about what such a line takes besides its own bytes.
	lineCost = 64
)

// nextLine returns the next line once there is room for a request. Until then it reads ahead,
// to find answers to questions, and the end of the input, which must end the client's shells all the same.
func (c *lineConn) nextLine() inputLine {
	var ticks <-chan time.Time
	for c.broken.Err() == nil {
		room := cmp.Or(c.backlog.above(), c.unanswered.above())
		if room == nil && len(c.ahead) > 0 {
			line := c.ahead[0]
			c.ahead[0] = inputLine{}
			c.ahead = c.ahead[1:]
			c.aheadCost -= lineCost + len(line.text)
			return line
		}
		if room != nil && ticks == nil {
			ticks = time.Tick(lastCallsTime / 10)
		}
		lines := c.lines
		if c.aheadCost >= maxAhead {
			lines = nil
		}
		select {
		case line := <-lines:
			if room == nil {
				return line
			}
			c.ahead = append(c.ahead, line)
			c.aheadCost += lineCost + len(line.text)
			c.settleEarly(line.text)
		case <-ticks:
			c.checkStall()
		case <-room:
		case <-c.broken.Done():
		}
	}
	return inputLine{err: io.EOF}
}

// settleEarly takes the answers in a line out of turn, since the calls that wait for them may be what fills
// the room. It notes cancellations too, which an answer must not overtake. In its turn the line does the rest.
func (c *lineConn) settleEarly(line []byte) {
	if !c.questions.anyOpen() {
		return
	}
	batch, _ := splitBatch(bytes.TrimSpace(line))
	for _, data := range append(batch, line) {
		message, _, _ := decodeMessage(data)
		if req, ok := message.(*jsonrpc.Request); ok {
			c.noteCancellation(req)
		}
		c.questions.settle(message)
	}
}

// checkStall ends the session of a client that has stopped reading, if it has left or cannot be heard any more.
func (c *lineConn) checkStall() {
	stalled, writing := c.stalled()
	switch {
	case stalled < lastCallsTime: // A client that is still reading gets to the end of its requests in the usual way.
	case len(c.ahead) > 0 && c.ahead[len(c.ahead)-1].err != nil:
		c.end()
	case c.aheadCost < maxAhead:
	case hasHungUp(c.in):
		c.end()
	case writing && stalled > c.stallTimeout:
		c.breakOff(fmt.Errorf("the client has read no answer for %v, and has sent %d MiB of requests meanwhile; it must read while it writes",
			c.stallTimeout, maxAhead>>20))
	}
}

// hasHungUp reports whether r is a pipe or a Unix socket that its writer has closed, even if data is left in it.
func hasHungUp(r io.Reader) bool {
	conn, ok := r.(syscall.Conn)
	if !ok {
		return false
	}
	fds := []unix.PollFd{{Events: pollEnd}}
	if raw, err := conn.SyscallConn(); err == nil {
		// After a failure no event is set, and the caller asks again.
		_ = raw.Control(func(fd uintptr) {
			fds[0].Fd = int32(fd)
			_, _ = unix.Poll(fds, 0)
		})
	}
	return fds[0].Revents&(pollEnd|unix.POLLHUP|unix.POLLERR) != 0
}
