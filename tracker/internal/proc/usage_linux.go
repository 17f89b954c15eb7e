package proc

import (
	"bytes"
	"os"
)

// MeasuresUsage says whether Usage and Memory work on this system.
const MeasuresUsage = true

// Usage returns how many processes the tree has, and the sum of their resident sets.
// That is cheap to read, but counts a shared page once for each process that has it.
func (p *Process) Usage() (processes int, resident int64) {
	tree := p.tree()
	for _, m := range tree {
		resident += m.residentBytes()
	}
	return len(tree), resident
}

// Memory returns the tree's fair share of the memory that no file backs. It has the kernel walk every page.
func (p *Process) Memory() (total int64) {
	for _, m := range p.tree() {
		var buf [4 << 10]byte
		text, err := readSmall(procPath(m.pid, "smaps_rollup"), buf[:])
		if os.IsPermission(err) || err == nil && !bytes.Contains(text, []byte("Pss_Anon:")) {
			total += m.residentBytes()
			continue
		}
		for line := range bytes.Lines(text) {
			switch name, value, _ := bytes.Cut(line, []byte(":")); string(name) {
			case "Pss_Anon", "Pss_Shmem", "SwapPss":
				total += int64(atoi(bytes.Trim(value, " \tkB\n"))) << 10
			}
		}
	}
	return total
}

func (s status) residentBytes() int64 { return int64(s.resident) * int64(os.Getpagesize()) }

func (p *Process) tree() []member {
	p.mu.Lock()
	defer p.mu.Unlock()
	tree, _ := p.members(false)
	return tree
}
