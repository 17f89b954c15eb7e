package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	defaultOutput = 1200 // bytes for each failure, so that a report of one stays under 2 KB
	leastOutput   = 200
	mostListed    = 20 // failures, build errors or unfinished tests
)

// A name is that of a test or, without one, of a package.
type name struct{ pkg, test string }

// A unit is a test or package.
type unit struct {
	name
	output excerpt
	paused bool
	// verdict is the PASS, FAIL or SKIP that package testing has printed for it, or "". Its event may come much later.
	verdict string
	// explained means that something within it has failed.
	explained bool
	// midFrame means that the next output is the rest of a frame too long for one event.
	midFrame bool
}

// A suite tallies events. It keeps output only for what has not ended, and for the failures that it lists.
type suite struct {
	view
	result   report
	tests    map[name]*unit
	binaries map[string]*binary
	builds   map[string]*excerpt
	failed   []*unit
	cutShort []*unit
	stray    excerpt
}

func newSuite(v view) *suite {
	v.MaxOutput = max(cmp.Or(v.MaxOutput, defaultOutput), leastOutput)
	return &suite{
		view: v, tests: map[name]*unit{}, binaries: map[string]*binary{}, builds: map[string]*excerpt{},
		stray: excerpt{limit: v.MaxOutput},
	}
}

func (s *suite) addStray(line []byte) { s.stray.write(string(line)) }

func (s *suite) addEvent(line []byte) {
	e := parseEvent(line)
	n := name{e.Package, e.Test}
	switch e.Action {
	case "":
		s.addStray(line)
	case "build-output":
		for text := range strings.Lines(e.Output) {
			if !strings.HasPrefix(text, "# ") { // That only names the package.
				s.build(e.ImportPath).write(text)
			}
		}
	case "build-fail":
		s.failBuild(e.ImportPath)
	case "run", "pause", "cont":
		s.unit(n).paused = e.Action == "pause"
	case "output":
		s.binary(n.pkg).write(s.unit(n), e.Output)
	case "pass", "skip", "fail", "bench":
		if b := s.binary(n.pkg); n.test == "" || b.quit {
			s.endPackage(b, e)
		} else {
			s.endTest(s.unit(n), e.Action)
		}
	}
}

func (s *suite) binary(pkg string) *binary {
	b := s.binaries[pkg]
	if b == nil {
		empty := excerpt{limit: s.MaxOutput}
		b = &binary{unit: unit{name: name{pkg: pkg}, output: empty}, trailer: trailer{output: empty}}
		s.binaries[pkg] = b
	}
	return b
}

func (s *suite) unit(n name) *unit {
	if n.test == "" {
		return &s.binary(n.pkg).unit
	}
	u := s.tests[n]
	if u == nil {
		u = &unit{name: n, output: excerpt{limit: s.MaxOutput}}
		s.tests[n] = u
	}
	return u
}

func (s *suite) build(importPath string) *excerpt {
	if s.builds[importPath] == nil {
		s.builds[importPath] = &excerpt{limit: s.MaxOutput}
	}
	return s.builds[importPath]
}

// failBuild lists an error once, though a package may be built both with its tests and without.
func (s *suite) failBuild(importPath string) {
	pkg, _, _ := strings.Cut(importPath, " [")
	f := failure{Package: pkg, Output: s.build(importPath).String()}
	delete(s.builds, importPath)
	if !slices.Contains(s.result.BuildErrors, f) && s.admits(name{pkg: pkg}, len(s.result.BuildErrors)) {
		s.result.BuildErrors = append(s.result.BuildErrors, f)
	}
}

func (s *suite) endTest(u *unit, action string) {
	b := s.binary(u.pkg)
	b.ran = true
	delete(s.tests, u.name)
	switch action {
	case "pass", "bench":
		s.result.Tests.Passed++
	case "skip":
		s.result.Tests.Skipped++
	default:
		if b.trailer.crash != "" && !b.trailer.timedOut() {
			// A subtest's panic is printed after the failures of all its parents.
			culprit := u
			if u.explained && b.trailer.inSubtest() && strings.HasPrefix(b.lastFailed.test, u.test+"/") {
				culprit = b.lastFailed
			}
			b.trailer.moveTo(culprit)
			b.panicked = true
		}
		s.failTest(u)
	}
}

func (s *suite) failTest(u *unit) {
	b := s.binary(u.pkg)
	b.explained = true
	for i, c := range u.test {
		if c != '/' {
			continue
		}
		if parent := s.tests[name{u.pkg, u.test[:i]}]; parent != nil {
			parent.explained = true
		}
	}
	// A test that fails only because its subtest did is no further failure.
	if !u.explained || !u.output.empty() {
		s.result.Tests.Failed++
		s.list(u)
	}
	if !u.explained {
		b.lastFailed = u
	}
}

func (s *suite) endPackage(b *binary, e event) {
	// A process that came to its verdict has run all its tests. It is benchmarks that have no end.
	var open []*unit
	if b.verdict == "" {
		open = slices.DeleteFunc(s.inProgress(), func(u *unit) bool { return u.pkg != b.pkg })
	}
	switch {
	case e.Action == "fail" || b.verdict == "FAIL" || b.quit:
		s.failPackage(b, open, e.FailedBuild != "")
	case b.ran && !b.unmatched:
		s.result.Packages.Passed++
	default:
		s.result.Packages.Skipped++
	}
	delete(s.binaries, b.pkg)
	maps.DeleteFunc(s.tests, func(n name, _ *unit) bool { return n.pkg == b.pkg })
}

// failPackage also settles the tests that a timeout, a crash or os.Exit has left open.
func (s *suite) failPackage(b *binary, open []*unit, unbuilt bool) {
	s.result.Packages.Failed++
	if b.panicked {
		s.cutShort = append(s.cutShort, open...)
		return
	}
	ending := cmp.Or(b.trailer.crash, "the test process ended before this test did\n")
	// Subtests go before their parents.
	for _, u := range slices.Backward(open) {
		if !b.trailer.output.empty() {
			b.trailer.moveTo(u)
		} else if !u.explained && (u.output.empty() || isCrash(ending)) {
			u.output.write(ending)
		}
		s.failTest(u)
	}
	switch {
	case b.explained && !b.trailer.output.empty(): // TestMain has more to say, or the process crashed between tests.
		s.list(&unit{name: b.name, output: b.trailer.output})
	case !b.explained && !unbuilt:
		b.trailer.moveTo(&b.unit)
		s.list(&b.unit)
	}
}

func (s *suite) inProgress() []*unit {
	var tests []*unit
	for _, u := range s.tests {
		if (!u.paused || !u.output.empty()) && u.verdict != "PASS" && u.verdict != "SKIP" {
			tests = append(tests, u)
		}
	}
	slices.SortFunc(tests, func(a, b *unit) int { return cmp.Or(cmp.Compare(a.pkg, b.pkg), cmp.Compare(a.test, b.test)) })
	return tests
}

func (s *suite) list(u *unit) {
	if s.admits(u.name, len(s.failed)) {
		s.failed = append(s.failed, u)
	}
}

// admits reports whether a list of this length takes one more, and counts those that it does not.
func (s *suite) admits(n name, length int) bool {
	ok := length < mostListed && (strings.Contains(n.test, s.Only) || strings.Contains(n.pkg, s.Only))
	if !ok {
		s.result.NotListed++
	}
	return ok
}
