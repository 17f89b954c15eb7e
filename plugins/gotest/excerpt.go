package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An excerpt keeps what is most telling of any amount of output, in a fixed
// amount of memory: the head, the tail, and messages that stand out.
//
// The log does not tell t.Error from t.Log. But noise comes from a loop, so the
// first message from each line of source stands out, and so does a panic.
type excerpt struct {
	limit               int // in bytes
	count               int // of lines
	head, notable, tail window
	places              map[string]bool // that messages came from
	// room is how much more of the current message is notable.
	room     int
	crashing bool
	// partial begins a line whose end has not come.
	partial string
}

type line struct {
	number int
	text   string
}

type window struct {
	lines []line
	bytes int
}

// push adds a line, and drops the oldest until the rest fit the limit.
func (w *window) push(l line, limit int) {
	w.lines = append(w.lines, l)
	w.bytes += len(l.text)
	for w.bytes > limit {
		w.bytes -= len(w.lines[0].text)
		w.lines = w.lines[1:]
	}
}

// write takes output in any pieces. The go command splits a long line among events.
func (e *excerpt) write(output string) {
	for text := range strings.Lines(output) {
		if len(e.partial) <= e.limit { // The rest would be clipped.
			e.partial += text
		}
		if strings.HasSuffix(text, "\n") {
			e.flush()
		}
	}
}

func (e *excerpt) flush() {
	if e.partial != "" {
		e.add(e.partial)
		e.partial = ""
	}
}

func (e *excerpt) empty() bool { return e.count == 0 && e.partial == "" }

func (e *excerpt) add(text string) {
	if most := e.limit / 2; len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "...\n"
	}
	l := line{e.count, text}
	e.count++
	if len(e.head.lines) == l.number && e.head.bytes+len(text) <= e.limit {
		e.head.push(l, e.limit)
	}
	e.tail.push(l, e.limit)

	switch place := placeOf(text); {
	case place != "" && !e.places[place]:
		if e.places == nil {
			e.places = map[string]bool{}
		}
		e.places[place] = true
		e.room, e.crashing = e.limit/2, false
	case !e.crashing && hasAnyPrefix(text, "panic: ", "fatal error: ", "WARNING: DATA RACE"):
		e.room, e.crashing = e.limit*3/4, true
	case place != "", !e.crashing && !strings.HasPrefix(text, "        "): // not a message's further line
		e.room = 0
	}
	if e.room > 0 {
		e.notable.push(l, e.limit)
		e.room -= len(text)
	}
}

// placeOf returns the x_test.go:12 that begins a message of package testing, or "".
func placeOf(text string) string {
	if !strings.HasPrefix(text, "    ") {
		return ""
	}
	place, _, found := strings.Cut(strings.TrimLeft(text, " "), ": ")
	if !found || !strings.Contains(place, ".go:") || strings.Contains(place, " ") {
		return ""
	}
	return place
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

const gapFormat = "[%d lines omitted]\n"

// String returns all the output if it fits the limit, and else as much as does.
func (e *excerpt) String() string {
	e.flush()
	kept := map[int]string{}
	gap := len(fmt.Sprintf(gapFormat, e.count))
	room := e.limit - gap
	// keep takes lines in order of merit, while they leave this much room.
	keep := func(lines []line, spare int) {
		for _, l := range lines {
			cost := len(l.text)
			if kept[l.number-1] == "" && kept[l.number+1] == "" {
				cost += gap
			}
			if kept[l.number] != "" {
				continue
			}
			if room-cost < spare {
				return
			}
			kept[l.number], room = l.text, room-cost
		}
	}
	if len(e.head.lines) == e.count {
		room = e.limit + gap
	} else {
		keep(newestFirst(e.notable), 0)
		keep(newestFirst(e.tail), room/3)
	}
	keep(e.head.lines, 0)

	var b strings.Builder
	next := 0
	for _, number := range append(slices.Sorted(maps.Keys(kept)), e.count) {
		if number > next {
			fmt.Fprintf(&b, gapFormat, number-next)
		}
		b.WriteString(kept[number])
		next = number + 1
	}
	return b.String()
}

func newestFirst(w window) []line {
	lines := slices.Clone(w.lines)
	slices.Reverse(lines)
	return lines
}
