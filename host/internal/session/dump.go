package session

import (
	"errors"
	"path/filepath"
	"strings"
)

// A shell appends fields to its file, each after a NUL, which no value can contain. A dump is the fields
// beginMark, the folder, the variables, the list of functions, their text, and endMark. Before it, lostMark
// and a name stand for each function that could not be restored.
const beginMark, endMark, lostMark = "begin", "end", "lost"

const maxPath = 4096

// A dump is all that a shell had when it ended.
type dump struct {
	dir       string
	variables []variable
	// shadowed names the variables that a function's local ones hid when it called exit.
	shadowed   []string
	functions  []function
	unrestored map[string]bool
}

var (
	errNoDump  = errors.New("the shell saved nothing")
	errDamaged = errors.New("what the shell saved of its state is damaged or cut short, as on a full disk")
)

// parseDump parses the last dump in the text of a file. It trusts nothing there.
func parseDump(text string, dialect dialect) (*dump, error) {
	d := &dump{unrestored: map[string]bool{}}
	_, text, _ = strings.Cut(text, "\x00")
	for strings.HasPrefix(text, lostMark+"\x00") && len(d.unrestored) < maxState/64 {
		var name string
		name, text, _ = strings.Cut(text[len(lostMark)+1:], "\x00")
		d.unrestored[name] = true
	}
	if text == "" {
		return nil, errNoDump
	}
	var fields [6]string
	for i := len(fields) - 1; i >= 0; i-- {
		at := strings.LastIndexByte(text, 0)
		fields[i] = text[at+1:]
		text = text[:max(at, 0)]
	}
	d.dir = strings.Clone(strings.TrimSuffix(fields[1], "\n"))
	if fields[0] != beginMark || fields[5] != endMark || !filepath.IsAbs(d.dir) {
		return nil, errDamaged
	}
	if len(d.dir) >= maxPath {
		return nil, errors.New("no shell can start in a folder with so long a path")
	}
	if err := d.parseVariables(fields[2], dialect); err != nil {
		return nil, err
	}
	return d, d.parseFunctions(fields[3], fields[4])
}

// parseVariables reads what declare -p or export -p printed.
func (d *dump) parseVariables(text string, dialect dialect) error {
	s := scanner{text: text, budget: maxState / 4}
	marked := false
	for s.text != "" && s.err == nil {
		v := variable{flags: "x"}
		if dialect == bash {
			s.expect("declare -")
			v.flags = strings.TrimPrefix(s.until(" "), "-")
			s.expect(" ")
		} else {
			s.expect("export ")
		}
		v.name = s.until("=\n")
		v.set = s.skip("=")
		if v.set && v.has("aA") {
			v.elements = s.array(v.has("A"))
		} else if v.set {
			v.value = s.word("\n")
		}
		s.expect("\n")
		s.spend()
		if strings.Trim(v.flags, "aAcilnrtux") != "" {
			return errDamaged
		}
		if isName(v.name) { // The environment may have others, which no shell can change.
			d.variables = append(d.variables, v)
		}
		marked = marked || v.name == "BASH_VERSION" && v.has("t")
	}
	if marked {
		d.keepGlobals()
	}
	return s.err
}

// keepGlobals is for a shell that exited inside a function, and gave its global variables the flag t.
func (d *dump) keepGlobals() {
	var globals []variable
	for _, v := range d.variables {
		if v.has("t") {
			v.flags = strings.ReplaceAll(v.flags, "t", "")
			globals = append(globals, v)
		} else {
			d.shadowed = append(d.shadowed, v.name)
		}
	}
	d.variables = globals
}

// parseFunctions cuts what declare -f printed into the functions that declare -F listed.
func (d *dump) parseFunctions(list, text string) error {
	if len(list)+len(text) > 3*maxState {
		return errTooLarge
	}
	for line := range strings.Lines(list) {
		rest, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "declare -f")
		flags, name, _ := strings.Cut(rest, " ")
		if !ok || name == "" || strings.Trim(flags, "rtx") != "" {
			return errDamaged
		}
		d.functions = append(d.functions, function{name: strings.Clone(name), flags: strings.Clone(flags)})
	}
	for i := range d.functions {
		f := &d.functions[i]
		// Some releases of bash print the keyword where the name needs it.
		rest := strings.TrimPrefix(text, "function "+f.name+" ()")
		if len(rest) == len(text) {
			var ok bool
			if rest, ok = strings.CutPrefix(text, f.name+" ()"); !ok {
				return errDamaged
			}
		}
		end := len(rest)
		if i+1 < len(d.functions) {
			end = findFunction(rest, d.functions[i+1].name)
			if end < 0 {
				return errDamaged
			}
		}
		f.text = "function " + f.name + " ()" + strings.TrimSuffix(rest[:end], "declare -f"+f.flags+" "+f.name+"\n")
		text = rest[end:]
	}
	return nil
}

// findFunction returns the offset of the line on which a function's definition begins, or -1.
func findFunction(text, name string) int {
	header := name + " () \n{ \n"
	offset := 0
	for line := range strings.Lines(text) {
		if rest := text[offset:]; strings.HasSuffix(line, " () \n") &&
			(strings.HasPrefix(rest, header) || strings.HasPrefix(strings.TrimPrefix(rest, "function "), header)) {
			return offset
		}
		offset += len(line)
	}
	return -1
}
