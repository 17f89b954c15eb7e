package abi_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/abi"
)

type parser func([]byte) (any, *abi.Refusal)

func start(data []byte) (any, *abi.Refusal)   { return abi.ParseStart(data) }
func message(data []byte) (any, *abi.Refusal) { return abi.ParseMessage(data) }
func list(data []byte) (any, *abi.Refusal)    { return abi.ParseList(data) }

var accepted = []struct {
	parse       parser
	typed, want string
}{
	{start, `{"command":"x","timeout":"5000","tty":"True","killAfter":5e3}`, `{"command":"x","tty":true,"killAfter":5000,"timeout":5000}`},
	{start, `{"command":"x","timeout":5000.0,"argv":[ ],"env":{},"cwd":null,"format":"","unknown":null}`, `{"command":"x","timeout":5000}`},
	{start, `{"command":"x","timeout":0,"killAfter":0,"maxOutput":"0","rows":0,"waitForPort":0}`, `{"command":"x","timeout":0}`},
	{start, `{"command":"x","timeout":1e30}`, `{"command":"x","timeout":9007199254740992}`},
	{start, `{"argv":["a","","null",1.50],"env":{"A":"","B":80}}`, `{"argv":["a","","null","1.50"],"env":{"A":"","B":"80"}}`},
	{start, `{"command":"x","stdinContent":"a\\n\u0000","format":"RAW","overflow":"Keep"}`, `{"command":"x","stdinContent":"a\\n\u0000","overflow":"keep","format":"raw"}`},
	{message, `{"id":"a","signal":2,"stdin":42,"newline":"false"}`, `{"shellId":"a","stdin":"42","newline":false,"signal":"2"}`},
	{message, `{"instanceId":"a","shellId":"a","offset":"-10","stream":"STDERR"}`, `{"shellId":"a","offset":-10,"stream":"stderr"}`},
	{message, `{"shellId":"a","offset":0,"showStdout":false}`, `{"shellId":"a","offset":0,"showStdout":false}`},
	{start, `{"argv":" [\"a\", \"b c\"] ","env":"{\"A\":1}"}`, `{"argv":["a","b c"],"env":{"A":"1"}}`},
	{start, `{"command":"[\"a\"]","argv":"[]","env":"{ }","stdinContent":"{}"}`, `{"command":"[\"a\"]","stdinContent":"{}"}`},
	{start, `"{\"command\":\"x\"}"`, `{"command":"x"}`},
	{start, `{"cmd":"x","workdir":"d","directory":"d","working_directory":"d","timeout_ms":"5","yield_time_ms":5.0}`, `{"command":"x","cwd":"d","timeout":5}`},
	{start, `{"cmd":"x","kill_after":7,"wait_for_port":80,"show_stdin":true,"show_std_in":true}`, `{"command":"x","killAfter":7,"waitForPort":80,"showStdIn":true}`},
	{start, `{"command":"x","cmd":"","run_in_background":"true","timeout":0}`, `{"command":"x","timeout":0}`},
	{start, `{"command":"x","run_in_background":false,"timeout":9}`, `{"command":"x","timeout":9}`},
	{start, `{"command":"x","name":"Web_1.a-b","session":"s"}`, `{"command":"x","session":"s","name":"Web_1.a-b"}`},
	{start, `{"command":"x","needs":{"read":"~/a","write":"[\"b\"]","network":["","a.test"],"env":"$A"}}`, `{"command":"x","needs":{"show":["~/a"],"write":["b"],"network":["a.test"],"env":["A"]}}`},
	{start, `{"command":"x","needs":"{\"show\":[\"a\"],\"env\":null}"}`, `{"command":"x","needs":{"show":["a"]}}`},
	{start, `{"command":"x","needs":{"show":[],"write":"","network":[""],"env":{}}}`, `{"command":"x"}`},
	{message, `{"session_id":"a","chars":42,"input":"42","yield_time_ms":1}`, `{"shellId":"a","stdin":"42","timeout":1}`},
	{message, `{"shell_ids":"[\"a\",\"b\"]","shellIds":["a","b"],"terminate":false,"maxOutput":64}`, `{"maxOutput":64,"shellIds":["a","b"]}`},
	{message, `{"shellId":"a","shellIds":"[]","terminate":true,"grace":0}`, `{"shellId":"a","terminate":true,"grace":0}`},
	{list, `{"status":"COMPLETED","verbose":"true","limit":0}`, `{"status":"completed","verbose":true}`},
	{list, `null`, `{}`},
}

func TestLooseTyping(t *testing.T) {
	for _, c := range accepted {
		request, refusal := c.parse([]byte(c.typed))
		if refusal != nil {
			t.Errorf("%s: refused: %v", c.typed, refusal)
			continue
		}
		if got, _ := json.Marshal(request); string(got) != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.typed, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	long := strings.Repeat("x", abi.MaxWord+1)
	for _, c := range []struct {
		parse  parser
		typed  string
		code   abi.Code
		naming string
	}{
		{start, ``, abi.CodeInvalid, "JSON object"},
		{start, `[1]`, abi.CodeInvalid, "JSON object, not [1]"},
		{start, "{\"command\":\"\xff\"}", abi.CodeInvalid, "UTF-8"},
		{start, `{}`, abi.CodeInvalid, "command"},
		{start, `{"command":"x","argv":["y"]}`, abi.CodeInvalid, "not both"},
		{start, `{"command":5}`, abi.CodeInvalid, "command must be a string"},
		{start, `{"command":"x","timeOut":5}`, abi.CodeInvalid, `unknown field "timeOut"; did you mean "timeout"?`},
		{start, `{"comand":"x"}`, abi.CodeInvalid, `"command"`},
		{start, `{"command":"x","wait-for":"y"}`, abi.CodeInvalid, `did you mean "waitFor"?`},
		{start, `{"command":"x","workDir":"y"}`, abi.CodeInvalid, `did you mean "cwd"?`},
		{start, `{"command":"x","stdin":"y"}`, abi.CodeInvalid, `did you mean "stdinContent"?`},
		{start, `{"command":"x","is_background":true}`, abi.CodeInvalid, `did you mean "run_in_background"?`},
		{start, `{"command":"x","zebra":1}`, abi.CodeInvalid, `unknown field "zebra"; the fields are argv, closeStdin,`},
		{start, `{"command":"x","wait_for_previous":true}`, abi.CodeInvalid, "the fields are"},
		{message, `{"id":"x","lines":5}`, abi.CodeInvalid, "the fields are"},
		{start, `{"command":"x","cmd":"y"}`, abi.CodeInvalid, "cmd and command both set command, and disagree"},
		{start, `{"command":"x","closeStdin":false,"close_stdin":true}`, abi.CodeInvalid, "disagree"},
		{start, `{"command":"x","run_in_background":true,"timeout":5}`, abi.CodeInvalid, "run_in_background and timeout"},
		{start, `{"command":"x","run_in_background":5}`, abi.CodeInvalid, "true or false"},
		{start, `{"argv":"[\"a\""}`, abi.CodeInvalid, "argv must be an array"},
		{start, `{"command":"x","env":"[\"A=b\"]"}`, abi.CodeInvalid, "env must be an object"},
		{start, `{"command":"x","name":"a b"}`, abi.CodeInvalid, "name must be 1 to 64"},
		{start, `{"command":"x","session":"` + long[:65] + `"}`, abi.CodeInvalid, "session must be 1 to 64"},
		{start, `{"argv":["x"],"session":"s"}`, abi.CodeInvalid, "session needs command"},
		{start, `{"command":"x","needs":["~/a"]}`, abi.CodeInvalid, `needs must be an object such as {"show"`},
		{start, `{"command":"x","needs":{"netwrk":"a"}}`, abi.CodeInvalid, `needs: unknown field "netwrk"; did you mean "network"?`},
		{start, `{"command":"x","needs":{"env":{"A":"b"}}}`, abi.CodeInvalid, "needs: env must be an array"},
		{start, `{"command":"x","needs":{"env":"A=b"}}`, abi.CodeInvalid, `only the name "A"`},
		{start, `{"command":"x","needs":{"env":"AWS_*"}}`, abi.CodeInvalid, "one whole name"},
		{start, `{"command":"x","needs":{"show":"a\u0000"}}`, abi.CodeInvalid, "NUL"},
		{start, `{"command":"x","needs":{"show":"` + long[:4097] + `"}}`, abi.CodeLimit, "4096"},
		{start, `{"command":"x","needs":{"show":["a"` + strings.Repeat(`,"a"`, 32) + `]}}`, abi.CodeLimit, "limit of 32"},
		{message, `{"shellIds":[]}`, abi.CodeInvalid, "shellId is required"},
		{message, `{"shellId":"a","shellIds":["a"]}`, abi.CodeInvalid, "not both"},
		{message, `{"shellIds":["a",""]}`, abi.CodeInvalid, "empty id"},
		{message, `{"shellIds":["a"` + strings.Repeat(`,"a"`, 256) + `]}`, abi.CodeInvalid, "at most 256"},
		{message, `{"shellIds":["a"],"terminate":true}`, abi.CodeInvalid, "for terminate, give a single shellId"},
		{message, `{"shellIds":["a"],"shell_ids":["b"]}`, abi.CodeInvalid, "disagree"},
		{message, `{"shellId":"a","grace":5}`, abi.CodeInvalid, "set terminate"},
		{message, `{"shellId":"a","terminate":true,"grace":-1}`, abi.CodeInvalid, "grace must be 0 or more"},
		{start, `{"command":"x","timeout":"soon"}`, abi.CodeInvalid, "timeout must be a whole number"},
		{start, `{"command":"x","timeout":0.5}`, abi.CodeInvalid, "timeout"},
		{start, `{"command":"x","timeout":"NaN"}`, abi.CodeInvalid, "timeout"},
		{start, `{"command":"x","timeout":-1}`, abi.CodeInvalid, "timeout"},
		{start, `{"command":"x","tty":1}`, abi.CodeInvalid, "tty"},
		{start, `{"command":"x","maxOutput":63}`, abi.CodeInvalid, "maxOutput"},
		{start, `{"command":"x","waitForPort":65536}`, abi.CodeInvalid, "waitForPort"},
		{start, `{"command":"x","format":"html"}`, abi.CodeInvalid, "text, raw, base64, screen"},
		{start, `{"command":"x","format":"screen"}`, abi.CodeInvalid, "tty"},
		{start, `{"command":"a\u0000b"}`, abi.CodeInvalid, "NUL"},
		{start, `{"argv":"ls -l"}`, abi.CodeInvalid, "argv must be an array"},
		{start, `{"argv":["a",null]}`, abi.CodeInvalid, "argv"},
		{start, `{"argv":[""]}`, abi.CodeInvalid, "argv[0]"},
		{start, `{"command":"x","env":{"A=B":"c"}}`, abi.CodeInvalid, "env"},
		{start, `{"command":"` + long + `"}`, abi.CodeLimit, "120 KiB"},
		{start, `{"argv":["a","` + long + `"]}`, abi.CodeLimit, "argv"},
		{start, `{"command":"x","env":{"A":"` + long + `"}}`, abi.CodeLimit, "env"},
		{start, `{"stdinContent":"` + strings.Repeat("x", abi.MaxRequest) + `"}`, abi.CodeLimit, "8 MiB"},
		{message, `{}`, abi.CodeInvalid, "shellId"},
		{message, `{"id":"a","shellId":"b"}`, abi.CodeInvalid, "shellId"},
		{message, `{"id":"a","stream":"both"}`, abi.CodeInvalid, "stream"},
		{list, `{"status":"done"}`, abi.CodeInvalid, "status"},
		{list, `{"limit":-1}`, abi.CodeInvalid, "limit"},
	} {
		_, refusal := c.parse([]byte(c.typed))
		if refusal == nil || refusal.Code != c.code || !strings.Contains(refusal.Message, c.naming) || len(refusal.Message) > 300 {
			t.Errorf("%.60s: got %+.300v, want a short %s naming %q", c.typed, refusal, c.code, c.naming)
		}
	}
}

// Whatever a parser accepts must mean the same when written out strictly.
func FuzzParse(f *testing.F) {
	for _, c := range accepted {
		f.Add([]byte(c.typed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, parse := range []parser{start, message, list} {
			request, refusal := parse(data)
			if refusal != nil {
				if refusal.Code != abi.CodeInvalid && refusal.Code != abi.CodeLimit || refusal.Message == "" {
					t.Fatalf("refusal %+v", refusal)
				}
				continue
			}
			strict, _ := json.Marshal(request)
			again, refusal := parse(strict)
			if diff := cmp.Diff(request, again); refusal != nil || diff != "" {
				t.Fatalf("%s read back with %v:\n%s", strict, refusal, diff)
			}
		}
	})
}
