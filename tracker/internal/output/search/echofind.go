package search

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// A sighting is the echo of one phrase, with the prompt that an editor drew before it.
type sighting struct {
	text.Extent
	echoer int
	whole  bool // otherwise more of it may come
}

// active reports whether any echo is in the text, or may come. A nil finder has none.
func (f *echoFinder) active(c *text.Cleaner) bool {
	if f == nil {
		return false
	}
	n := len(f.settled)
	return c.Start <= f.offset || n > 0 && c.Start < f.settled[n-1].Offset+f.settled[n-1].Bytes ||
		slices.ContainsFunc(f.echoers, func(e echoer) bool { return len(e.phrases) > 0 })
}

// awaitsTerminal reports whether the terminal has yet to echo something.
func (f *echoFinder) awaitsTerminal() bool {
	return f != nil && !f.echoers[0].editor && len(f.echoers[0].phrases) > 0
}

// extents returns where the echo is in the text, in order.
func (f *echoFinder) extents(c *text.Cleaner) (all []text.Extent) {
	// The terminal echoes only once, so its echo is known by its offsets even if it is erased later.
	for _, s := range f.find(c) {
		if s.whole && !f.echoers[s.echoer].editor {
			f.settle(c, s)
		} else {
			all = append(all, s.Extent)
		}
	}
	for _, r := range f.settled {
		all = append(all, c.Within(r)...)
	}
	if c.Start <= f.offset {
		all = append(all, f.enter(c.Text, c.FirstFrom(f.offset)))
	}
	all = slices.DeleteFunc(all, func(e text.Extent) bool { return e.Start == e.End })
	slices.SortFunc(all, func(a, b text.Extent) int { return a.Start - b.Start })
	return all
}

// enter returns the rest of the line at pos, if that has no more than the prompt and the echo of Enter.
func (f *echoFinder) enter(cleaned []byte, pos int) text.Extent {
	line, _, _ := bytes.Cut(cleaned[pos:], newline)
	redrawn := f.entered && f.prompt != "" && f.echoers[0].editor && len(line) < 2*maxPrompt && strings.HasPrefix(f.prompt, squeeze(string(line)))
	if redrawn || f.blank && len(line) == 0 {
		return text.Extent{Start: pos, End: min(len(cleaned), pos+len(line)+1)}
	}
	return text.Extent{}
}

// find returns where the phrases that are not settled are in the text, in order.
func (f *echoFinder) find(c *text.Cleaner) (seen []sighting) {
	cleaned, offset := c.Text, f.offset
	if n := len(f.settled); n > 0 {
		offset = f.settled[n-1].Offset + f.settled[n-1].Bytes
	}
	from := c.FirstFrom(offset)
	f.edits = f.edits || c.Edits
	for i, e := range f.echoers {
		pos := from
		for n, p := range e.phrases {
			at, ok := f.next(cleaned, pos, p, e.editor, e.began || n > 0)
			if e.editor && len(p.text) > minScrolled {
				end := len(cleaned)
				if ok {
					end = at.Start
				}
				if line, found := scrolled(cleaned[pos:end], p.text); found {
					at = sighting{Extent: text.Extent{Start: pos + line.Start, End: pos + line.End}, whole: cleaned[pos+line.End-1] == '\n'}
					ok = true
				}
			}
			if !ok {
				break
			}
			at.echoer = i
			pos = at.End
			seen = append(seen, at)
			if !at.whole {
				break
			}
		}
		if len(seen) > 0 {
			from = seen[len(seen)-1].End
		}
	}
	return seen
}

// next finds the first echo of a phrase from pos on.
func (f *echoFinder) next(cleaned []byte, pos int, p phrase, editor, began bool) (_ sighting, ok bool) {
	// Bounding the comparisons keeps repetitive output from taking quadratic time.
	for at, tries := pos, 8*(len(cleaned)-pos)+maxPhrase; tries > 0; at++ {
		i := bytes.IndexByte(cleaned[at:], p.text[0])
		if i < 0 {
			break
		}
		at += i
		end, n := spelt(cleaned, at, p.text, editor)
		tries -= n
		whole := n == len(p.text)
		if !whole && !endsText(cleaned[end:], editor) {
			continue
		}
		start := at
		rest := bytes.TrimLeft(cleaned[end:], " \t")
		endsLine := len(rest) == 0 || rest[0] == '\n'
		if editor && !p.joined {
			near := max(0, at-maxPrompt)
			line := near + bytes.LastIndexByte(cleaned[near:at], '\n') + 1
			before := squeeze(string(cleaned[line:at]))
			// An answer may begin as the input does, as "yes" does for the key y.
			following, _ := utf8.DecodeRune(cleaned[end:])
			tries -= at - line
			if !f.isPrompt(before, began) || !p.cut && (isWord(following) || before == "" && !endsLine) {
				continue
			}
			start = max(line, pos)
		}
		if endsLine {
			end = min(len(cleaned), len(cleaned)-len(rest)+1)
		}
		return sighting{Extent: text.Extent{Start: start, End: end}, whole: whole}, true
	}
	return sighting{}, false
}

// minScrolled is the least that an editor shows of a line that it has scrolled sideways.
const minScrolled = 8

// scrolled finds a line that is "<" and a part of want, as readline shows a long one on a terminal that it does not know.
func scrolled(cleaned []byte, want string) (at text.Extent, found bool) {
	for line := range bytes.Lines(cleaned) {
		at = text.Extent{Start: at.End, End: at.End + len(line)}
		if line[0] == '<' && len(line) < maxPrompt {
			if part := strings.TrimSuffix(squeeze(string(line[1:])), ">"); len(part) >= minScrolled && strings.Contains(want, part) {
				return at, true
			}
		}
	}
	return text.Extent{}, false
}

// spelt returns how many bytes of want the text has at pos, and where they end.
// Where an editor breaks a line, it may add a backslash and a second prompt.
func spelt(cleaned []byte, pos int, want string, editor bool) (end, n int) {
	margin := false
	for end = pos; pos < len(cleaned) && n < len(want) && pos-end < maxPrompt; {
		r, size := utf8.DecodeRune(cleaned[pos:])
		switch {
		case editor && r == '\\' && bytes.HasPrefix(cleaned[pos+1:], newline) && !strings.HasPrefix(want[n:], `\`):
		case editor && margin && bytes.HasPrefix(cleaned[pos:], []byte("...")):
			size = len("...")
		case strings.HasPrefix(want[n:], string(cleaned[pos:pos+size])):
			n += size
			end = pos + size
			margin = false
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
	switch {
	case before == "":
		return f.prompt == "" && (f.bare || began) && len(f.echoers) == 1
	case len(f.echoers) > 1 && !began && !f.edits:
		return before == ">>>" // After the terminal's echo, a second needs more proof. Python's basic prompt gives no other.
	case began, before == f.prompt, strings.ContainsRune(">$#%❯›│", last), strings.HasSuffix(before, "]:"):
		return true
	default:
		// Prompts of the kind "? Name:" change their symbols once they are answered.
		words := wordsOf(before)
		return words != "" && words == wordsOf(f.prompt)
	}
}

// settle notes the offsets of the echo of an echoer's first phrase, and stops looking for that.
func (f *echoFinder) settle(c *text.Cleaner, s sighting) {
	e := &f.echoers[s.echoer]
	e.phrases = e.phrases[1:]
	e.began = true
	start := len(bytes.TrimRight(c.Text[:s.Start], " \t\n")) // Indents and blank lines are echo too.
	from := max(f.offset, min(c.After(start), c.Oldest(s.Start, s.End)))
	to := c.Newest(s.Start, s.End)
	if n := len(f.settled); n > 0 && from <= f.settled[n-1].Offset+f.settled[n-1].Bytes {
		from = f.settled[n-1].Offset
		f.settled = f.settled[:n-1]
	} else {
		from = max(f.offset, c.Oldest(s.Start, s.End))
	}
	f.settled = append(f.settled[max(0, len(f.settled)-text.MaxRows):], output.Range{Offset: from, Bytes: to - from})
}

// forget settles the echo in the text before pos, which is about to be dropped.
// It returns pos, moved back to the start of an echo that it would split.
func (f *echoFinder) forget(c *text.Cleaner, pos int) int {
	seen := f.find(c)
	for i := range f.echoers {
		e := &f.echoers[i]
		if !e.began && c.Next-f.offset > echoPatience && !slices.ContainsFunc(seen, func(s sighting) bool { return s.echoer == i }) {
			e.phrases = nil
		}
	}
	for _, s := range seen {
		if !s.whole || s.End > pos {
			return min(pos, s.Start)
		}
		f.settle(c, s)
	}
	return pos
}
