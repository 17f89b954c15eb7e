package sidebyside

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func BenchmarkFloodMemory(b *testing.B) {
	for _, c := range []struct{ name, line string }{
		{"1GB", "yes 'a line of output' | head -c 1000000000"},
		{"1GB-one-line", gigabyte + ` | tr '\0' x`},
		{"10GB", "head -c 10000000000 /dev/zero"},
	} {
		b.Run(c.name, func(b *testing.B) {
			warm(b).close()
			h := warm(b)
			time.Sleep(time.Second) // to let it settle
			before, peak := h.mebibytes("VmRSS"), 0.0
			// The high-water mark dates from loading, so the peak is sampled.
			done, sampled := make(chan struct{}), make(chan struct{})
			go func() {
				defer close(sampled)
				for {
					select {
					case <-done:
						return
					case <-time.After(5 * time.Millisecond):
						peak = max(peak, h.mebibytes("VmRSS"))
					}
				}
			}()
			for b.Loop() {
				h.run(c.line)
			}
			close(done)
			<-sampled
			b.ReportMetric(peak-before, "grown-MiB")
		})
	}
}

// BenchmarkIdleShells must run as root to read the supervisors' memory.
func BenchmarkIdleShells(b *testing.B) {
	pss := func(c contender) (total float64) {
		_, descendants := family(c.cmd.Process.Pid)
		for _, pid := range append(descendants, c.cmd.Process.Pid) {
			size := figure(pid, "smaps_rollup", "Pss")
			if size == 0 {
				b.Skip("only root may read the memory of a non-dumpable process")
			}
			total += size / 1024
		}
		return total
	}
	threads := func(c contender) float64 { return figure(c.cmd.Process.Pid, "status", "Threads") }
	for b.Loop() {
		empty := warm(b)
		time.Sleep(time.Second) // to let it settle
		basePSS, baseThreads := pss(empty), threads(empty)
		empty.close()
		busy := crowded(b)
		b.ReportMetric((pss(busy)-basePSS)/1000, "PSS-MiB/shell")
		b.ReportMetric(threads(busy)-baseThreads, "more-threads")
		busy.close()
	}
}

// BenchmarkTenThousandShells compares the host after 10,000 short shells with
// what it was after 1,000. It runs in this process, to count goroutines.
func BenchmarkTenThousandShells(b *testing.B) {
	h, err := host.New(b.Context(), host.Config{Plugins: []host.Plugin{host.Builtin()}, CacheDir: b.TempDir()})
	check.Must(b, err)
	defer h.Close()
	client, err := h.Client("bench", host.ClientOptions{})
	check.Must(b, err)
	level := func(shells int) map[string]float64 {
		for n := range shells {
			result, err := client.Call(b.Context(), "shellStart", abi.StartRequest{Command: []string{"true", "seq 20000"}[n%2], TTY: n%10 == 0})
			check.Must(b, err)
			if result.IsError {
				b.Fatal(result.Text())
			}
		}
		time.Sleep(100 * time.Millisecond) // to let it settle
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		fds, _ := os.ReadDir("/proc/self/fd")
		supervisors, _ := family(os.Getpid())
		return map[string]float64{
			"more-descriptors": float64(len(fds)), "more-goroutines": float64(runtime.NumGoroutine()),
			"more-heap-MiB": float64(memory.HeapAlloc) / (1 << 20), "more-supervisors": float64(len(supervisors)),
		}
	}
	before := level(1000)
	for b.Loop() {
		for unit, value := range level(10_000) {
			b.ReportMetric(value-before[unit], unit)
		}
	}
}

// BenchmarkSurvivors counts how many of four descendants outlive SIGKILL of their host.
func BenchmarkSurvivors(b *testing.B) {
	forEach(b, func(b *testing.B, start func() contender) {
		for b.Loop() {
			file := filepath.Join(b.TempDir(), "pids")
			sleeper := "sh -c 'echo $$ >> " + file + "; exec sleep 61'"
			c := start()
			c.begin(strings.ReplaceAll("@ & nohup @ >/dev/null 2>&1 & (setsid @ &); @", "@", sleeper))
			var pids []string
			check.Eventually(b, "four sleepers start", func() bool {
				text, _ := os.ReadFile(file)
				pids = strings.Fields(string(text))
				return len(pids) == 4
			})
			check.Must(b, c.cmd.Process.Kill())
			time.Sleep(2 * time.Second) // the time that they are given
			survivors := 0.0
			for _, text := range pids {
				if command, _ := os.ReadFile("/proc/" + text + "/cmdline"); string(command) == "sleep\x0061\x00" {
					survivors++
					pid, _ := strconv.Atoi(text)
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
			b.ReportMetric(survivors, "survivors")
		}
	})
}
