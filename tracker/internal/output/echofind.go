package output

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A sighting is the echo of one phrase, with the prompt that an editor drew before it.
type sighting struct {
	extent
	echoer int
	whole  bool // otherwise more of it may come
}

// active reports whether any echo is in the text, or may come. A nil finder has none.
func (f *echoFinder) active(c *cleaner) bool {
	if f == nil {
		return false
	}
	n := len(f.settled)
	return c.start <= f.offset || n > 0 && c.start < f.settled[n-1].Offset+f.settled[n-1].Bytes ||
		slices.ContainsFunc(f.echoers, func(e echoer) bool { return len(e.phrases) > 0 })
}

// awaitsTerminal reports whether the terminal has yet to echo something.
func (f *echoFinder) awaitsTerminal() bool {
	return f != nil && !f.echoers[0].editor && len(f.echoers[0].phrases) > 0
}

// extents returns where the echo is in the text, in order.
func (f *echoFinder) extents(c *cleaner) (all []extent) {
	// The terminal echoes only once, so its echo is known by its offsets even if it is erased later.
	for _, s := range f.find(c) {
		if s.whole && !f.echoers[s.echoer].editor {
			f.settle(c, s)
		} else {
			all = append(all, s.extent)
		}
	}
	for _, r := range f.settled {
		all = append(all, c.within(r)...)
	}
	if c.start <= f.offset {
		all = append(all, f.enter(c.text, c.firstFrom(f.offset)))
	}
	all = slices.DeleteFunc(all, func(e extent) bool { return e.start == e.end })
	slices.SortFunc(all, func(a, b extent) int { return a.start - b.start })
	return all
}

// enter returns the rest of the line at pos, if that has no more than the prompt and the echo of Enter.
func (f *echoFinder) enter(text []byte, pos int) extent {
	line, _, _ := bytes.Cut(text[pos:], newline)
	redrawn := f.entered && f.prompt != "" && f.echoers[0].editor && len(line) < 2*maxPrompt && strings.HasPrefix(f.prompt, squeeze(string(line)))
	if redrawn || f.blank && len(line) == 0 {
		return extent{pos, min(len(text), pos+len(line)+1)}
	}
	return extent{}
}

// find returns where the phrases that are not settled are in the text, in order.
func (f *echoFinder) find(c *cleaner) (seen []sighting) {
	text, offset := c.text, f.offset
	if n := len(f.settled); n > 0 {
		offset = f.settled[n-1].Offset + f.settled[n-1].Bytes
	}
	from := c.firstFrom(offset)
	f.edits = f.edits || c.edits
	for i, e := range f.echoers {
		pos := from
		for n, p := range e.phrases {
			at, ok := f.next(text, pos, p, e.editor, e.began || n > 0)
			if e.editor && len(p.text) > minScrolled {
				end := len(text)
				if ok {
					end = at.start
				}
				if line, found := scrolled(text[pos:end], p.text); found {
					at = sighting{extent: extent{pos + line.start, pos + line.end}, whole: text[pos+line.end-1] == '\n'}
					ok = true
				}
			}
			if !ok {
				break
			}
			at.echoer, pos = i, at.end
			seen = append(seen, at)
			if !at.whole {
				break
			}
		}
		if len(seen) > 0 {
			from = seen[len(seen)-1].end
		}
	}
	return seen
}

// next finds the first echo of a phrase from pos on.
func (f *echoFinder) next(text []byte, pos int, p phrase, editor, began bool) (_ sighting, ok bool) {
	// Bounding the comparisons keeps repetitive output from taking quadratic time.
	for at, tries := pos, 8*(len(text)-pos)+maxPhrase; tries > 0; at++ {
		i := bytes.IndexByte(text[at:], p.text[0])
		if i < 0 {
			break
		}
		at += i
		end, n := spelt(text, at, p.text, editor)
		tries -= n
		whole := n == len(p.text)
		if !whole && !endsText(text[end:], editor) {
			continue
		}
		start := at
		rest := bytes.TrimLeft(text[end:], " \t")
		endsLine := len(rest) == 0 || rest[0] == '\n'
		if editor && !p.joined {
			near := max(0, at-maxPrompt)
			line := near + bytes.LastIndexByte(text[near:at], '\n') + 1
			before := squeeze(string(text[line:at]))
			// An answer may begin as the input does, as "yes" does for the key y.
			following, _ := utf8.DecodeRune(text[end:])
			tries -= at - line
			if !f.isPrompt(before, began) || !p.cut && (isWord(following) || before == "" && !endsLine) {
				continue
			}
			start = max(line, pos)
		}
		if endsLine {
			end = min(len(text), len(text)-len(rest)+1)
		}
		return sighting{extent: extent{start, end}, whole: whole}, true
	}
	return sighting{}, false
}

// minScrolled is the least that an editor shows of a line that it has scrolled sideways.
const minScrolled = 8

// scrolled finds a line that is "<" and a part of want, as readline shows a long one on a terminal that it does not know.
func scrolled(text []byte, want string) (at extent, found bool) {
	for line := range bytes.Lines(text) {
		at = (extent{at.end, at.end + len(line)})
		if line[0] == '<' && len(line) < maxPrompt {
			if part := strings.TrimSuffix(squeeze(string(line[1:])), ">"); len(part) >= minScrolled && strings.Contains(want, part) {
				return at, true
			}
		}
	}
	return extent{}, false
}

// spelt returns how many bytes of want the text has at pos, and where they end.
// Where an editor breaks a line, it may add a backslash and a second prompt.
func spelt(text []byte, pos int, want string, editor bool) (end, n int) {
	margin := false
	for end = pos; pos < len(text) && n < len(want) && pos-end < maxPrompt; {
		r, size := utf8.DecodeRune(text[pos:])
		switch {
		case editor && r == '\\' && bytes.HasPrefix(text[pos+1:], newline) && !strings.HasPrefix(want[n:], `\`):
		case editor && margin && bytes.HasPrefix(text[pos:], []byte("...")):
			size = len("...")
		case strings.HasPrefix(want[n:], string(text[pos:pos+size])):
			n, end, margin = n+size, pos+size, false
		case r == '\n':
			margin = true
		case !unicode.IsSpace(r) && (!editor || !margin || isWord(r)):
			return end, n
		}
		pos += size
	}
	return end, n
}

// endsText reports whether nothing is left but space, or the border and cursor that an editor draws.
func endsText(rest []byte, editor bool) bool {
	return len(rest) < maxPrompt && !bytes.ContainsFunc(rest, func(r rune) bool {
		return !unicode.IsSpace(r) && (!editor || r < utf8.RuneSelf && r != '_' && r != '\\' || isWord(r))
	}) && (editor || bytes.IndexByte(rest, '\n') < 0)
}

// isPrompt reports whether an editor could have written this before its echo, on the same line.
func (f *echoFinder) isPrompt(before string, began bool) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	switch words := wordsOf(before); {
	case before == "":
		return f.prompt == "" && (f.bare || began) && len(f.echoers) == 1
	case len(f.echoers) > 1 && !began && !f.edits:
		return before == ">>>" // After the terminal's echo, a second needs more proof. Python's basic prompt gives no other.
	case began, before == f.prompt, strings.ContainsRune(">$#%❯›│", last), strings.HasSuffix(before, "]:"):
		return true
	default:
		// Prompts of the kind "? Name:" change their symbols once they are answered.
		return words != "" && words == wordsOf(f.prompt)
	}
}

// settle notes the offsets of the echo of an echoer's first phrase, and stops looking for that.
func (f *echoFinder) settle(c *cleaner, s sighting) {
	e := &f.echoers[s.echoer]
	e.phrases, e.began = e.phrases[1:], true
	start := len(bytes.TrimRight(c.text[:s.start], " \t\n")) // Indents and blank lines are echo too.
	from := max(f.offset, min(c.after(start), c.oldest(s.start, s.end)))
	to := c.newest(s.start, s.end)
	if n := len(f.settled); n > 0 && from <= f.settled[n-1].Offset+f.settled[n-1].Bytes {
		from, f.settled = f.settled[n-1].Offset, f.settled[:n-1]
	} else {
		from = max(f.offset, c.oldest(s.start, s.end))
	}
	f.settled = append(f.settled[max(0, len(f.settled)-maxRows):], Range{from, to - from})
}

// forget settles the echo in the text before pos, which is about to be dropped.
// It returns pos, moved back to the start of an echo that it would split.
func (f *echoFinder) forget(c *cleaner, pos int) int {
	seen := f.find(c)
	for i := range f.echoers {
		e := &f.echoers[i]
		if !e.began && c.next-f.offset > echoPatience && !slices.ContainsFunc(seen, func(s sighting) bool { return s.echoer == i }) {
			e.phrases = nil
		}
	}
	for _, s := range seen {
		if !s.whole || s.end > pos {
			return min(pos, s.start)
		}
		f.settle(c, s)
	}
	return pos
}
