package script

import "strings"

// The placeholders that expectations may contain.
const (
	Any       = "<any>"
	Workspace = "<workspace>"
	Temp      = "<tmp>"
)

// Folders are the paths that differ from one run to the next. Temp is empty if it is not known.
type Folders struct{ Workspace, Temp string }

// Placeholders returns each placeholder, and after it the path that it stands for.
func (f Folders) Placeholders() []string {
	if f.Temp == "" {
		return []string{Workspace, f.Workspace}
	}
	return []string{Workspace, f.Workspace, Temp, f.Temp}
}

// Expand puts the paths in the place of their placeholders.
func (f Folders) Expand(text string) string {
	return strings.NewReplacer(f.Placeholders()...).Replace(text)
}

// Abridge undoes Expand. Temp comes first, since it may lie in the workspace.
func (f Folders) Abridge(text string) string {
	if f.Temp != "" {
		text = strings.ReplaceAll(text, f.Temp, Temp)
	}
	return strings.ReplaceAll(text, f.Workspace, Workspace)
}
