package setup

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A syntax is a format of settings files.
type syntax interface {
	decode(text string) (map[string]any, error)
	// find locates the value at path. The parent is the zero node unless brackets enclose the value.
	find(text string, path []string) (parent, found node, ok bool)
	// insert adds a key that text lacks, with the tables that lead to it.
	insert(text string, path []string, value string) string
}

// A document is the text of a settings file, as it is being edited. Each edit is made
// both to the text and to what the text meant, so that result can compare the two.
type document struct {
	syntax syntax
	mark   string // The byte order mark, if the file has one.
	text   string
	tree   map[string]any
	err    error // The first failure, after which edits do nothing.
}

func parseDocument(s syntax, contents string) (*document, error) {
	text := strings.TrimPrefix(contents, "\uFEFF")
	tree, err := s.decode(text)
	return &document{syntax: s, mark: contents[:len(contents)-len(text)], text: text, tree: tree}, err
}

// result returns the edited contents.
func (d *document) result() (string, error) {
	if d.err != nil {
		return "", d.err
	}
	// Printing sorts the keys, and makes equal what reflect.DeepEqual would not: numbers of two types, and NaNs.
	if tree, err := d.syntax.decode(d.text); err != nil || fmt.Sprint(tree) != fmt.Sprint(d.tree) {
		return "", errors.New("the edited text would not mean what it should")
	}
	return d.mark + d.text, nil
}

// get returns the value at path, or nil.
func (d *document) get(path ...string) any { return lookUp(d.tree, path...) }

func lookUp(value any, path ...string) any {
	for _, key := range path {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

// record notes the value that path now has, and reports whether the text should follow.
func (d *document) record(path []string, value any) bool {
	if d.err != nil {
		return false
	}
	table := d.tree
	for i, key := range path[:len(path)-1] {
		if table[key] == nil {
			table[key] = map[string]any{}
		}
		var ok bool
		table, ok = table[key].(map[string]any)
		if !ok {
			d.err = fmt.Errorf("%s should contain names and their values", strings.Join(path[:i+1], "."))
			return false
		}
	}
	table[path[len(path)-1]] = value
	return true
}

// write puts the text of a value at path.
func (d *document) write(path []string, value string) {
	if _, n, ok := d.syntax.find(d.text, path); ok {
		d.text = splice(d.text, n.value, n.end, value)
	} else {
		d.text = d.syntax.insert(d.text, path, value)
	}
}

// set gives path a string, number or boolean.
func (d *document) set(path []string, value any) {
	if d.get(path...) != value && d.record(path, value) {
		d.write(path, literal(value))
	}
}

// setDefault is set, but leaves a value that the user has chosen.
func (d *document) setDefault(path []string, value any) {
	if d.get(path...) == nil {
		d.set(path, value)
	}
}

// setAtLeast is set, but leaves a greater number.
func (d *document) setAtLeast(path []string, least int64) {
	old := d.get(path...)
	_, isText := old.(string)
	if number, err := strconv.ParseFloat(fmt.Sprint(old), 64); err != nil || isText || number < float64(least) {
		d.set(path, least)
	}
}

// unset removes a key if it has this value.
func (d *document) unset(path []string, value any) {
	if d.err != nil || d.get(path...) != value {
		return
	}
	delete(d.get(path[:len(path)-1]...).(map[string]any), path[len(path)-1])
	// JSON may have the key twice, and the first would come into force.
	for parent, n, ok := d.syntax.find(d.text, path); ok; parent, n, ok = d.syntax.find(d.text, path) {
		if i := slices.IndexFunc(parent.items, func(item node) bool { return item.start == n.start }); i >= 0 {
			d.text = parent.drop(d.text, i)
		} else {
			d.text = cut(d.text, n.start, n.end)
		}
	}
}

// list returns the items at path, which must be a list or absent.
func (d *document) list(path []string) []any {
	value := d.get(path...)
	items, ok := value.([]any)
	if !ok && value != nil && d.err == nil {
		d.err = fmt.Errorf("%s should be a list", strings.Join(path, "."))
	}
	return slices.Clone(items)
}

// editList changes the list at path by one item, which leaves the layout and the comments of the rest.
func (d *document) editList(path []string, items []any, edit func(list node) string) {
	if d.get(path...) == nil && d.record(path, []any{}) {
		d.write(path, "[]")
	}
	if _, list, ok := d.syntax.find(d.text, path); d.record(path, items) && ok {
		d.text = edit(list)
	}
}

func (d *document) addItem(path []string, item string) {
	d.editList(path, append(d.list(path), item), func(list node) string { return list.add(d.text, literal(item)) })
}

func (d *document) dropItem(path []string, i int) {
	d.editList(path, slices.Delete(d.list(path), i, i+1), func(list node) string { return list.drop(d.text, i) })
}

// setList makes the list at path contain exactly these items.
func (d *document) setList(path []string, want []string) {
	for i, item := range want {
		if items := d.list(path); i >= len(items) {
			d.addItem(path, item)
		} else if items[i] != item {
			items[i] = item
			d.editList(path, items, func(list node) string { return splice(d.text, list.items[i].value, list.items[i].end, literal(item)) })
		}
	}
	for i := len(d.list(path)) - 1; i >= len(want) && d.err == nil; i-- {
		d.dropItem(path, i)
	}
}

// include adds those of the items that the list at path lacks.
func (d *document) include(path []string, items ...string) {
	for _, item := range items {
		if !slices.Contains(d.list(path), any(item)) {
			d.addItem(path, item)
		}
	}
}

// exclude removes each copy of an item from the list at path.
func (d *document) exclude(path []string, item string) {
	for i, have := range slices.Backward(d.list(path)) {
		if have == item {
			d.dropItem(path, i)
		}
	}
}
