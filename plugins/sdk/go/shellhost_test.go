package shellhost

import (
	"errors"
	"testing"
)

func replying(reply string) func([]byte) []byte { return func([]byte) []byte { return []byte(reply) } }

func TestStdoutIsDecodedWhereverItStands(t *testing.T) {
	for reply, want := range map[string]string{
		`{"shellId":"s","stdout":"YQ==","stderr":"e"}`:                         "YQ==",
		`{"stdout":"a\"b\n","stderr":"e"}`:                                     "a\"b\n",
		`{"later":{"stdout":"nested"},"stdout":"a","stderr":"e"}`:              "a",
		`{"warning":"\"stdout\":\"x","\"stdout":"y","stdout":"","stderr":"e"}`: "",
	} {
		got, err := exchangeShell(replying(reply), nil)
		if err != nil || got.Stdout != want || got.Stderr != "e" {
			t.Errorf("%s: got %+v, %v", reply, got, err)
		}
	}
}

func TestRefusalIsAnError(t *testing.T) {
	_, err := exchangeShell(replying(`{"notYetInvented":1,"code":"newer","error":"no","shellId":"s"}`), nil)
	if got, ok := errors.AsType[*Refusal](err); !ok || *got != (Refusal{Message: "no", Code: "newer", ShellID: "s"}) {
		t.Errorf("got %#v", err)
	}
}
