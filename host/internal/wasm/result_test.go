package wasm

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

var goodReplies = map[string]string{
	`{"isError":false}`: `{"content":null,"structuredContent":null,"isError":false}`,
	` {"content":null,"structuredContent":null,"isError":null,"other":[1]} `: `{"content":null,"structuredContent":null,"isError":false}`,
	`{"content":[],"structuredContent":{"a":1},"isError":true}`:              `{"content":null,"structuredContent":{"a":1},"isError":true}`,
	"{\"structuredContent\":{\"a\":\"\xff\"}}":                               "{\"content\":null,\"structuredContent\":{\"a\":\"\uFFFD\"},\"isError\":false}",
}

var goodBlocks = []string{
	`{"type":"text","text":"","annotations":null,"mimeType":null,"data":null}`,
	`{"type":"image","data":"AAAA","mimeType":"image/png","annotations":{"audience":["user"],"priority":0.5}}`,
	`{"type":"resource_link","uri":"file:///a","name":"a","size":3}`,
	`{"type":"resource","resource":{"uri":"file:///a","text":""}}`,
}

func TestReplies(t *testing.T) {
	p := newPool(t, probe())
	wantResult := func(reply, want string) {
		t.Helper()
		result, err := p.Call(t.Context(), "verbatim", nil, answer(reply))
		if err != nil {
			t.Fatalf("%s: %v", reply, err)
		}
		got, _ := json.Marshal(result)
		wantEqual(t, string(got), want)
	}
	for reply, want := range goodReplies {
		wantResult(reply, want)
	}
	content := `{"content":[` + strings.Join(goodBlocks, ",") + `]`
	wantResult(content+"}", content+`,"structuredContent":null,"isError":false}`)
}

func TestNonsenseReplies(t *testing.T) {
	p := newPool(t, probe())
	for reply, want := range map[string]string{
		``:                              "there is no output",
		`not JSON`:                      `"not JSON" is not a JSON object`,
		`null`:                          "is not a JSON object",
		`{}`:                            "{} has none of a result's fields",
		`{"count": 3}`:                  `{"count": 3} has none of a result's fields; reply {"structuredContent":{...}}`,
		`{"Content":[]}`:                "has none of a result's fields",
		`{} {}`:                         "is not valid JSON",
		`{"structuredContent":{"a":}}`:  "is not valid JSON",
		`{"structuredContent":[1]}`:     "structuredContent must be an object",
		`{"isError":"yes"}`:             `field "isError" has the wrong type`,
		`{"content":"hello"}`:           "content must be an array",
		`{"content":[null]}`:            "content[0]",
		`{"content":[{"text":"a"}]}`:    `the type "" is none of`,
		`{"content":[{"Type":"text"}]}`: `the type "" is none of`,
		`{"content":[{"type":"text"}]}`: "needs text",

		`{"content":[{"type":"text","text":7}]}`:                    "text must be a string",
		`{"content":[{"type":"text","text":"","_meta":7}]}`:         `field "_meta" has the wrong type`,
		`{"content":[{"type":"image","data":"AAAA"}]}`:              "needs data and mimeType",
		`{"content":[{"type":"image","data":"!","mimeType":"a"}]}`:  "base64",
		`{"content":[{"type":"resource","resource":{"uri":"a:"}}]}`: "text or blob",
		`{"structuredContent":{"a":` + strings.Repeat("[", 20<<20):  "is not valid JSON",
	} {
		_, err := p.Call(t.Context(), "verbatim", nil, answer(reply))
		wantError(t, err, "replied nonsense: ")
		wantError(t, err, want)
	}
}

// FuzzParseResult checks that what the fast decoder lets through, encoding/json accepts too.
func FuzzParseResult(f *testing.F) {
	for reply := range goodReplies {
		f.Add([]byte(reply))
	}
	for _, block := range goodBlocks {
		f.Add([]byte(`{"content":[` + block + `],"structuredContent":{"a":[-1.5e3,"\u00e9\n",true]}}`))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		if result, err := parseResult(reply); err == nil {
			if text, err := json.Marshal(result); err != nil || !utf8.Valid(text) {
				t.Fatalf("%q became %q: %v", reply, text, err)
			}
		}
	})
}
