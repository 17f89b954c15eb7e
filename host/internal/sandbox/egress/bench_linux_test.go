package egress

import (
	"fmt"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// ways returns each way of reaching a server that answers a request with size
// bytes, and sends at most rate of them in a second unless that is 0.
func ways(b *testing.B, size, rate int) []way {
	piece := make([]byte, min(size, 256<<10))
	handle := func(w *wire) {
		if rate > 0 {
			_ = rawTCP(w.Conn).Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_MAX_PACING_RATE, rate) })
		}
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
		{"within", func() *wire {
			var conn net.Conn
			var err error
			s.enter(func() { conn, err = net.Dial("tcp", "127.0.0.1:3000") })
			check.Must(b, err)
			return newWire(b, conn)
		}},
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

// benchmarkFetch alternates each way with the direct one, so that load falls on
// both alike, and reports the median ratios of time and of the process's CPU.
func benchmarkFetch(b *testing.B, size, rate int) {
	piece := make([]byte, min(size, 256<<10))
	all := ways(b, size, rate)
	for _, tried := range all {
		b.Run(tried.name, func(b *testing.B) {
			fetch := func(way way) (wall, cpu float64) {
				start, startCPU := time.Now(), cpuTime()
				w := way.connect().send("GET http://a.test/ HTTP/1.1\r\n\r\n")
				w.head()
				for range size / len(piece) {
					_, err := io.ReadFull(w.in, piece)
					check.Must(b, err)
				}
				_ = w.Close()
				return float64(time.Since(start)), cpuTime() - startCPU
			}
			var walls, cpus []float64
			for b.Loop() {
				b.StopTimer()
				directWall, directCPU := fetch(all[0])
				b.StartTimer()
				wall, cpu := fetch(tried)
				walls, cpus = append(walls, wall/directWall), append(cpus, cpu/directCPU)
			}
			slices.Sort(walls)
			slices.Sort(cpus)
			b.ReportMetric(walls[len(walls)/2], "x-direct")
			b.ReportMetric(cpus[len(cpus)/2], "x-direct-cpu")
		})
	}
}

func cpuTime() float64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now)
	return float64(now.Nano())
}

func BenchmarkDownload(b *testing.B) { benchmarkFetch(b, 256<<20, 0) }

func BenchmarkGigabitDownload(b *testing.B) { benchmarkFetch(b, 16<<20, 125e6) }

func BenchmarkConnection(b *testing.B) { benchmarkFetch(b, 1, 0) }
