package egress

import (
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// ways returns each way of reaching a server that answers a request with size bytes.
func ways(b *testing.B, size int) []way {
	piece := make([]byte, min(size, 256<<10))
	handle := func(w *wire) {
		w.head()
		w.send(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", size))
		for range size / len(piece) {
			_, _ = w.Write(piece)
		}
	}
	serve(b, listen(b, remote+":80"), handle)
	s := newSandbox(b, "a.test", options{})
	serve(b, s.listenInside("127.0.0.1:3000"), handle)
	check.Must(b, s.Publish(3000, always))
	onMachine := func(address string) func() *wire {
		return func() *wire {
			conn, err := net.Dial("tcp", address)
			check.Must(b, err)
			return newWire(b, conn)
		}
	}
	name := s.addressOf("a.test")
	return []way{
		{"direct", onMachine(remote + ":80")},
		// This one passes no gateway, and shows what the raw socket costs every packet inside.
		{"within", func() *wire { return s.open("127.0.0.1:3000") }},
		{"name", func() *wire { return s.open(name + ":80") }},
		{"tunnel", func() *wire { return s.tunnel("a.test:80") }},
		{"plain", s.proxy},
		{"published", onMachine("127.0.0.1:3000")},
	}
}

type way struct {
	name    string
	connect func() *wire
}

func benchmarkFetch(b *testing.B, size int) {
	piece := make([]byte, min(size, 256<<10))
	for _, way := range ways(b, size) {
		b.Run(way.name, func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				w := way.connect().send("GET http://a.test/ HTTP/1.1\r\n\r\n")
				w.head()
				for range size / len(piece) {
					_, err := io.ReadFull(w.in, piece)
					check.Must(b, err)
				}
				_ = w.Close()
			}
		})
	}
}

func BenchmarkDownload(b *testing.B) { benchmarkFetch(b, 256<<20) }

func BenchmarkConnection(b *testing.B) { benchmarkFetch(b, 1) }
