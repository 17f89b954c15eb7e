package tools

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/secret"
)

var (
	tomlFormat = format{clean: cleanTOML, failing: notSettings, comments: "#"}
	yamlFormat = format{clean: cleanYAML, failing: notSettings, comments: "#"}
)

func cleanTOML(r *reader, text string) (string, error) {
	tree := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &tree); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return "", fmt.Errorf("its line %d is not TOML", line)
		}
		return "", errors.New("it is not TOML")
	}
	r.filterTOML("", tree)
	cleaned, err := toml.Marshal(tree)
	return string(cleaned), err
}

// filterTOML returns what is kept of a value, or nil. A table or a list that has lost all that it had is left out.
func (r *reader) filterTOML(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		had := len(value)
		_, hadValue := value["value"] // Cargo refuses a variable's table without it.
		for _, name := range slices.Sorted(maps.Keys(value)) {
			kept := r.filterTOML(below(key, name), value[name])
			delete(value, name)
			if kept != nil {
				value[r.filterName(name)] = kept
			}
		}
		if had > 0 && len(value) == 0 || hadValue && value["value"] == nil {
			return nil
		}
		return value
	case []any:
		var kept []any
		for _, item := range value {
			if item := r.filterTOML(key, item); item != nil {
				kept = append(kept, item)
			}
		}
		if len(value) == 0 {
			return value
		} else if len(kept) == 0 {
			return nil
		}
		return kept
	case string:
		if kept, ok := r.filter(key, value); ok {
			return kept
		}
	default:
		if _, ok := r.filter(key, fmt.Sprint(value)); ok {
			return value
		}
	}
	return nil
}

func below(key, name string) string { return strings.TrimPrefix(key+"."+name, ".") }

// filterName cleans the name of a table, which may be a URL.
func (r *reader) filterName(name string) string {
	kept, ok := secret.Remove(name)
	if !ok {
		kept = secret.UnusableURL
	}
	r.changed = r.changed || kept != name
	return kept
}

func cleanYAML(r *reader, text string) (string, error) {
	tree, err := document.Parse(r.path, []byte(text))
	if at, ok := errors.AsType[*document.Error](err); ok && at.Line > 0 {
		return "", fmt.Errorf("its line %d is not YAML", at.Line)
	} else if err != nil || !tree.Absent() && tree.Kind != document.Map {
		return "", errors.New("it is not a YAML mapping")
	}
	if tree.Absent() {
		return "", nil
	}
	kept := r.filterYAML("", tree)
	if kept == nil || len(kept.Items) == 0 {
		return "", nil
	}
	// JSON is YAML too, and a key on each line lets amend add one.
	var lines strings.Builder
	for i, name := range kept.Keys {
		lines.WriteString(strconv.Quote(name.Text) + ": " + kept.Items[i].JSON() + "\n")
	}
	return lines.String(), nil
}

// filterYAML is as filterTOML.
func (r *reader) filterYAML(key string, value *document.Value) *document.Value {
	var kept *document.Value
	switch value.Kind {
	case document.Map:
		kept = document.NewMap()
		for i, name := range value.Keys {
			if item := r.filterYAML(below(key, name.Text), value.Items[i]); item != nil {
				kept.Set(r.filterName(name.Text), item)
			}
		}
	case document.List:
		kept = document.NewList()
		for _, item := range value.Items {
			if item := r.filterYAML(key, item); item != nil {
				kept.Items = append(kept.Items, item)
			}
		}
	default:
		text, ok := r.filter(key, value.Text)
		if !ok {
			return nil
		} else if text != value.Text {
			return document.NewString(text)
		}
		return value
	}
	if len(value.Items) > 0 && len(kept.Items) == 0 {
		return nil
	}
	return kept
}
