package main

import "strings"

const timeoutPanic = "panic: test timed out after "

// A binary is what is known of a package's test process, until it ends.
type binary struct {
	unit
	// ran means that a test has ended, and unmatched that none had the whole name that was asked for.
	ran, unmatched bool
	// lastFailed is the newest test to have failed for a reason of its own.
	lastFailed *unit
	// panicked means that a test has been blamed for the end of the process.
	panicked bool
	// quit means that the process has exited with 0 among its tests. The log then
	// gives the package's pass to the test that was named last.
	quit    bool
	trailer trailer
}

// A trailer is the output since a test last began or ended that may not be that test's.
// The log gives each line to the test that was named last, even the panic of
// another, or a timeout. Whose it is shows only when the process ends.
type trailer struct {
	output excerpt
	// crash is the first line of a panic, once there has been one.
	crash string
	// creator is the line that says what started the first goroutine of a test's in the crash.
	creator string
	// goroutine is a stack's heading, which is kept back until one of its frames is worth showing.
	goroutine string
	hiding    bool
}

func isCrash(text string) bool { return hasAnyPrefix(text, "panic: ", "fatal error: ") }

// write leaves out the frames that every test has, so that there is room for the one that hung or panicked.
func (t *trailer) write(text string) {
	if t.crash == "" && isCrash(text) {
		t.crash = text
	}
	if t.creator == "" && strings.HasPrefix(text, "created by testing.") {
		t.creator = text
	}
	switch {
	case t.crash == "":
		t.output.write(text)
	case strings.HasPrefix(text, "goroutine "):
		t.goroutine = text
	case text == "\n":
	case hasAnyPrefix(text, "testing.", "runtime.", "panic(", "main.main()", "created by testing.", "created by time.goFunc"):
		t.hiding = true
	case t.hiding && strings.HasPrefix(text, "\t"): // This is the hidden frame's file.
		t.hiding = false
	default:
		t.output.write(t.goroutine + text)
		t.goroutine, t.hiding = "", false
	}
}

func (t *trailer) timedOut() bool { return strings.HasPrefix(t.crash, timeoutPanic) }

// inSubtest reports whether a subtest panicked. The main goroutine starts the others.
func (t *trailer) inSubtest() bool {
	return strings.Contains(t.creator, " in goroutine ") && !strings.HasSuffix(t.creator, " in goroutine 1\n")
}

// moveTo empties the trailer into a test's or package's output.
func (t *trailer) moveTo(u *unit) {
	if t.output.empty() {
		return
	}
	u.output.write(t.output.String())
	*t = trailer{output: excerpt{limit: t.output.limit}}
}

// write takes output that the log gives to u, which is one of b's tests or b itself.
func (b *binary) write(u *unit, text string) {
	if u.test == "" {
		b.writeOwn(text)
		return
	}
	switch kind := frameOf(text, u.test); {
	case u.midFrame:
		u.midFrame = !strings.HasSuffix(text, "\n")
	case kind != "":
		u.midFrame = !strings.HasSuffix(text, "\n")
		b.quit = false
		// The process lives on, so what looked like its end was only something that it printed.
		if b.trailer.timedOut() && u.verdict == "" {
			b.trailer.moveTo(u)
		}
		b.trailer.moveTo(&b.unit)
		if kind == "PASS" || kind == "FAIL" || kind == "SKIP" {
			u.verdict = kind
		}
	case strings.HasPrefix(text, "ok  \t") && strings.HasPrefix(text[len("ok  \t"):], b.pkg+"\t"):
		b.quit = true
	// An example prints what it got after its FAIL.
	case b.trailer.crash != "", strings.HasPrefix(text, timeoutPanic), u.verdict != "" && (u.verdict != "FAIL" || isCrash(text)):
		b.trailer.write(text)
	default:
		u.output.write(text)
	}
}

func (b *binary) writeOwn(text string) {
	switch {
	case text == "PASS\n", text == "FAIL\n":
		b.verdict = strings.TrimSpace(text)
	case text == "testing: warning: no tests to run\n":
		b.unmatched = true
	case b.verdict == "FAIL" && text == "exit status 1\n":
	case !hasAnyPrefix(text, "FAIL\t", "ok  \t", "coverage: "):
		b.trailer.write(text)
	}
}

// frameOf returns the RUN, ATTR, FAIL or the like of a line with which package testing
// tells of this test, or "". A line that names another test is the test's own output.
func frameOf(text, test string) string {
	text = strings.TrimLeft(text, " \x16") // The go command leaves the marker on a frame that is too long for it.
	if !hasAnyPrefix(text, "=== ", "--- ") {
		return ""
	}
	kind, rest, _ := strings.Cut(text[len("=== "):], " ")
	rest, named := strings.CutPrefix(strings.TrimLeft(rest, " "), test)
	if !named || !hasAnyPrefix(rest, " ", "\n") {
		return ""
	}
	switch kind {
	case "RUN", "PAUSE", "CONT", "NAME", "ATTR", "ARTIFACTS", "PASS:", "FAIL:", "SKIP:", "BENCH:":
		return strings.TrimSuffix(kind, ":")
	}
	return ""
}
