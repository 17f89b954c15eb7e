package conformance

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/schema"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// testSchemas checks a kit's types against the schemas: its requests can carry every
// kind of field, and its replies keep every field and ignore others. The real host sends
// neither all fields at once nor any unknown one, so a stand-in answers here.
func testSchemas(t *testing.T, k kit) {
	s := newStandIn(t, k.module)
	// Four rounds use each value of each enum.
	for round := range 4 {
		shell, list := sample(parse(t, schema.ShellReply), "", round).(object), sample(parse(t, schema.ListReply), "", round).(object)
		for _, key := range []string{"error", "code"} {
			delete(shell, key)
			delete(list, key)
		}
		s.replies = map[string]any{abi.FuncStart: grown(shell), abi.FuncMessage: grown(shell), abi.FuncList: grown(list)}
		equal(t, s.call("everything"), object{"structuredContent": object{"start": shell, "message": shell, "list": list}})
		if len(s.blocks) > 2 {
			t.Errorf("%d blocks outlive the call, want only its input and output", len(s.blocks))
		}
	}

	for function, text := range map[string]string{
		abi.FuncStart: schema.StartRequest, abi.FuncMessage: schema.MessageRequest, abi.FuncList: schema.ListRequest,
	} {
		request := parse(t, text)
		want := maps.Clone(sent)
		maps.DeleteFunc(want, func(name string, _ any) bool { return request.Properties[name] == nil })
		equal(t, s.requests[function], want)
		resolved, err := request.Resolve(nil)
		check.Must(t, err)
		check.Must(t, resolved.Validate(s.requests[function]))
	}

	refusal := object{"error": "not today", "code": "a_later_code", "shellId": "id", "approvalId": "question"}
	s.replies[abi.FuncStart] = grown(refusal)
	equal(t, s.call("everything"), object{"structuredContent": refusal, "isError": true})
}

// testLaterValues sends a status, a mode and a stream that no kit knows. A kit
// may keep the name or call it unknown, but must not fail or take it for another.
func testLaterValues(t *testing.T, k kit) {
	replies := func(name string) object {
		shell := object{
			"shellId": "id", "mode": name, "status": name, "completed": false, "stdout": "kept", "stderr": "",
			"omitted": []object{{"stream": name, "offset": 1, "bytes": 2}},
			"matches": []object{{"stream": name, "line": 1, "offset": 2, "text": "kept"}},
		}
		process := object{"id": "id", "status": name, "command": "kept", "plugin": "p", "startTime": "t", "runtime": 1}
		return object{"start": shell, "message": shell, "list": object{"processes": []object{process}, "count": 1, "total": 1}}
	}
	s, later := newStandIn(t, k.module), replies("later")
	s.replies = map[string]any{abi.FuncStart: later["start"], abi.FuncMessage: later["message"], abi.FuncList: later["list"]}
	got := s.call("everything")
	if !cmp.Equal(got["structuredContent"], plain(t, later)) {
		equal(t, got, object{"structuredContent": replies("unknown")})
	}
}

// sent is what the tool everything sends. It has every kind of field, and since
// the kits' types are generated, a new field of one of these kinds need not join it.
var sent = object{
	"command": "command", "stdinContent": "stdinContent", "cwd": "cwd", "description": "description", "waitFor": "waitFor",
	"shellId": "shellId", "stdin": "stdin", "signal": "signal", "search": "search",
	"argv": []string{"argv", ""}, "env": object{"NAME": "a=b"}, "tty": true, "killAfter": 5e9, "needs": object{"show": []string{"a"}, "env": []string{"B"}},
	"timeout": 0, "waitForPort": 8080, "maxOutput": 4096, "overflow": "keep", "format": "raw", "rows": 24, "cols": 80,
	"closeStdin": true, "showStdIn": true, "showStdout": false,
	"newline": false, "terminate": true, "offset": -5e9, "stream": "stderr", "context": 2, "shellIds": []string{"a", "b"}, "grace": 0,
	"status": "running", "verbose": true, "limit": 3,
}

func parse(t *testing.T, text string) (s *jsonschema.Schema) {
	t.Helper()
	check.Must(t, json.Unmarshal([]byte(text), &s))
	return s
}

// sample returns a value with every property of s.
func sample(s *jsonschema.Schema, name string, round int) any {
	switch {
	case s.Enum != nil:
		return s.Enum[round%len(s.Enum)]
	case s.Type == "object":
		o := object{}
		for name, property := range s.Properties {
			o[name] = sample(property, name, round)
		}
		return o
	case s.Type == "array":
		return []any{sample(s.Items, name, round), sample(s.Items, name, round+1)}
	case s.Type == "integer" && slices.Contains([]string{"offset", "nextOffset", "bytes", "line"}, name):
		return 5e9 + len(name) // a stream may outgrow 32 bits
	case s.Type == "integer":
		return len(name) + round
	case s.Type == "number":
		return 1.25
	case s.Type == "boolean":
		return true
	}
	return name + " é😀"
}

// grown adds what a later host might to each object in a reply.
func grown(value any) any {
	switch value := value.(type) {
	case []any:
		items := slices.Clone(value)
		for i := range items {
			items[i] = grown(items[i])
		}
		return items
	case object:
		o := maps.Clone(value)
		for key := range o {
			o[key] = grown(o[key])
		}
		o["aLaterField"] = object{"error": "}\"", "status": []any{nil, -1.5e300, false, object{}}}
		o["zLaterField"] = nil
		return o
	}
	return value
}
