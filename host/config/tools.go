package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/plugins/declared"
)

// declarations are the settings of the plugin in plugins/declared.
type declarations struct {
	Tools []declaredTool `json:"tools"`
	// Patterns maps each pattern of the schemas to the plugin's spelling of it.
	Patterns map[string]string `json:"patterns"`
	// Resume and Stop are the full names of the two tools that every entry gets.
	Resume string `json:"resume"`
	Stop   string `json:"stop"`
}

type declaredTool struct {
	Listing host.Tool `json:"listing"`
	// Action is run or json for a declared tool, and resume or stop for the two that every entry gets.
	Action string `json:"action"`
	Run    []word `json:"run,omitempty"`
	// OnlyOnStdin names the arguments that no word uses.
	OnlyOnStdin []string `json:"onlyOnStdin,omitempty"`
}

// notBesideTools has the keys that an entry with tools may not have, each with its mend.
var notBesideTools = map[string]string{
	"path":   "declared tools need no module; remove it, or give the tools an entry of their own",
	"sha256": "declared tools have no module to pin; remove it",
	"config": "declared tools have no settings; remove it",
	"allow":  "the grant is made from each tool's run; remove it, and narrow the grant with deny or ask",
	"stdin":  "a tool gets its arguments on stdin if it has json: true, and else nothing; remove it",
	"setEnv": "declared tools set no variables; use passEnv, or begin run with env, NAME=value",
}

const exampleTool = "test: {description: Run the tests., run: [make, test]}"

var toolName = lazyRegexp(`^[\w-]+$`)

// tools makes p the plugin that serves an entry's tools, with the grant that they need.
func (d decoder) tools(entry *document.Value, p *host.Plugin) error {
	if p.Name == host.BuiltinName {
		return fmt.Errorf("%s is built in and takes none; declare them under another name", host.BuiltinName)
	}
	for _, key := range entry.Keys {
		if mend, ok := notBesideTools[key.Text]; ok {
			return d.errorAt(key, key.Text+" cannot stand beside tools: "+mend)
		}
	}
	all := &declarations{Patterns: map[string]string{}}
	p.Grant.Allow = nil
	p.Grant.Stdin = false
	err := d.each(entry.Get("tools"), func(key, v *document.Value) error {
		const longest = 64 // The model APIs behind MCP clients take no more.
		switch {
		case !toolName().MatchString(key.Text):
			return errors.New("a tool's name must be letters, digits, _ and -, which is what every MCP client takes")
		case len(p.Name+"-"+key.Text) > longest:
			return fmt.Errorf("%s-%s is past the %d characters that MCP clients take; shorten either name", p.Name, key.Text, longest)
		case v.Kind != document.Map && d.toolKeys(&toolEntry{})[key.Text] != nil:
			return errors.New("this is read as a tool's name; indent it below the tool that it belongs to")
		case v.Kind != document.Map:
			return errors.New("a tool needs keys, indented below its name, as in " + exampleTool)
		}
		tool, err := d.tool(key.Text, v, all.Patterns)
		if err != nil {
			return err
		}
		if rule := ruleOf(tool.Run); !slices.Contains(p.Grant.Allow, rule) {
			p.Grant.Allow = append(p.Grant.Allow, rule)
		}
		p.Grant.Stdin = p.Grant.Stdin || tool.Action == "json"
		all.Tools = append(all.Tools, tool)
		return nil
	})
	if err != nil {
		return err
	} else if len(all.Tools) == 0 {
		return errors.New("there are none; indent each below this key, as in " + exampleTool)
	}
	all.Resume = p.Name + "-" + all.addShellTool("resume", resumeListing)
	all.Stop = p.Name + "-" + all.addShellTool("stop", stopListing)
	settings, err := json.Marshal(all)
	p.Path = ""
	p.Wasm = declared.Wasm()
	p.Config = map[string]string{"declarations": string(settings)}
	return err
}

// A toolEntry is a tool as the file has it.
type toolEntry struct {
	description              string
	json, readOnly           bool
	arguments, required, run *document.Value
}

func (d decoder) toolKeys(e *toolEntry) map[string]setter {
	return map[string]setter{
		"description": one(&e.description, func(s string) (string, error) { return s, nil }),
		"json":        one(&e.json, document.ParseBool),
		"readOnly":    one(&e.readOnly, document.ParseBool),
		"arguments":   keep(&e.arguments),
		"required":    keep(&e.required),
		"run":         keep(&e.run),
	}
}

// keep returns a setter for a value that can be decoded only once the other keys are known.
func keep(to **document.Value) setter {
	return func(v *document.Value) error { *to = v; return nil }
}

func (d decoder) tool(name string, v *document.Value, patterns map[string]string) (tool declaredTool, err error) {
	var e toolEntry
	if err := d.object(v, d.toolKeys(&e)); err != nil {
		return tool, err
	}
	if len(e.run.List()) == 0 {
		return tool, errors.New("a tool needs run, the words of its command, such as run: [make, test]")
	}
	schema, err := schemaDecoder{d, patterns}.arguments(e.arguments, e.required)
	if err != nil {
		return tool, err
	}
	tool.Action = "run"
	if tool.Run, err = d.run(e.run, schema); err != nil {
		return tool, d.place(err, e.run, "run")
	}
	properties := schema.Get("properties")
	for i, key := range properties.Keys {
		property := properties.Items[i]
		switch {
		case slices.ContainsFunc(tool.Run, func(w word) bool { return slices.Contains(w, part{Argument: key.Text}) }):
			if isEmpty(property.Get("default")) {
				property.Set("default", nil)
			}
		case e.json:
			tool.OnlyOnStdin = append(tool.OnlyOnStdin, key.Text)
		default:
			return tool, d.errorAt(key, fmt.Sprintf(`no word of run uses the argument %s; add "{%[1]s}" there, or json: true to pass it on stdin`, key.Text))
		}
	}
	tool.Listing = host.Tool{Name: name, Description: e.description, InputSchema: json.RawMessage(schema.JSON())}
	if e.json {
		tool.Action = "json"
	}
	if e.readOnly {
		tool.Listing.Annotations = readOnlyHint
	}
	return tool, nil
}

// addShellTool adds a tool that acts on a shell, and returns its name. A declared tool keeps the name that it has.
func (all *declarations) addShellTool(action string, listing host.Tool) string {
	listing.Name = action
	for slices.ContainsFunc(all.Tools, func(t declaredTool) bool { return t.Listing.Name == listing.Name }) {
		listing.Name += "Shell"
	}
	all.Tools = append(all.Tools, declaredTool{Listing: listing, Action: action})
	return listing.Name
}

var (
	readOnlyHint  = json.RawMessage(`{"readOnlyHint":true}`)
	resumeListing = host.Tool{
		Description: "Wait on for a command that another of these tools left unfinished, and get its result. With search or offset, read output that was omitted.",
		Annotations: readOnlyHint,
		InputSchema: json.RawMessage(`{"type": "object", "required": ["shellId"], "additionalProperties": false, "properties": {
			"shellId": {"type": "string"},
			"search": {"type": "string", "description": "An RE2 pattern, to find lines in all output."},
			"offset": {"type": "integer", "description": "Read from this byte; negative counts from the end."},
			"stream": {"type": "string", "enum": ["stdout", "stderr"], "description": "The stream for offset (default stdout) or search (default both)."}}}`),
	}
	stopListing = host.Tool{
		Description: "End a command that another of these tools left unfinished, with all that it started, and get its output.",
		InputSchema: json.RawMessage(`{"type": "object", "required": ["shellId"], "additionalProperties": false, "properties": {"shellId": {"type": "string"}}}`),
	}
)
