// Package shellhost is the Go kit for shellhost plugins. Declare tools with
// AddTool; they run commands with Run, or drive shells with Start, Message and List.
// A plugin's main function stays empty.
//
// Build the plugin with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o plugin.wasm
//
// The kit needs only the standard library, so a plugin can carry a copy of it.
package shellhost

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/shellhost/shellhost/plugins/sdk/go/guest"
)

// Start starts a shell. A refusal is returned as a *Refusal.
func Start(req StartRequest) (*ShellReply, error) { return exchangeShell(guest.Start, req) }

// Message writes to, signals, waits for or reads a shell. A refusal is returned as a *Refusal.
func Message(req MessageRequest) (*ShellReply, error) { return exchangeShell(guest.Message, req) }

// List lists the shells that the plugin can see. A refusal is returned as a *Refusal.
func List(req ListRequest) (*ListReply, error) {
	var reply struct {
		ListReply
		refused
	}
	if err := exchange(guest.List, req, &reply); err != nil {
		return nil, err
	}
	if reply.Error != "" {
		return nil, &Refusal{Message: reply.Error, Code: reply.Code}
	}
	return &reply.ListReply, nil
}

// Config returns a value from the plugin's config in the host's configuration,
// or "" if it has none.
func Config(key string) string {
	value, _ := guest.Config(key)
	return value
}

// Workspace returns the absolute path of the folder in which the caller's commands run.
// Each client may have its own, so it is "" while tools are listed.
func Workspace() string { return Config("shellhost.workspace") }

// TempDir returns the TMPDIR of the plugin's shells, which even confined ones can write.
// It is "" while tools are listed.
func TempDir() string { return Config("shellhost.tmp") }

// Progress tells the caller how far the present call has come. Done should grow from one
// report to the next. Total is 0 if it is not known, and message may be empty.
func Progress(done, total float64, message string) {
	report, _ := marshal(map[string]any{"progress": finite(done), "total": finite(total), "message": message}) // These always encode.
	guest.Progress(report)
}

func finite(n float64) float64 {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		return 0
	}
	return n
}

// Logf writes a line to the operator's log.
func Logf(format string, args ...any) { guest.Log(guest.Info, fmt.Sprintf(format, args...)) }

// exchangeShell keeps the bulk of a reply from encoding/json, which in Wasm
// takes several times as long over it as all else together.
func exchangeShell(function func([]byte) []byte, request any) (*ShellReply, error) {
	var reply struct {
		ShellReply
		refused
	}
	var stdout string
	err := exchange(func(request []byte) (rest []byte) {
		stdout, rest = cutStdout(function(request))
		return rest
	}, request, &reply)
	switch {
	case err != nil:
		return nil, err
	case reply.Error != "":
		return nil, &Refusal{Message: reply.Error, Code: reply.Code, ShellID: reply.ShellID, ApprovalID: reply.ApprovalID}
	case stdout != "":
		reply.Stdout = stdout
	}
	return &reply.ShellReply, nil
}

// cutStdout takes stdout out of a reply, provided that it needs no unescaping
// and that nothing nested comes before it.
func cutStdout(reply []byte) (stdout string, rest []byte) {
	const key = `"stdout":"`
	before, after, found := bytes.Cut(reply, []byte(key))
	value, _, closed := bytes.Cut(after, []byte(`"`))
	if !found || !closed || bytes.Count(before, []byte("{")) != 1 || bytes.HasSuffix(before, []byte(`\`)) || bytes.IndexByte(value, '\\') >= 0 {
		return "", reply
	}
	return string(value), slices.Concat(before, []byte(key), after[len(value):])
}

// refused contains the fields that make a reply a refusal.
type refused struct {
	ApprovalID string `json:"approvalId"`
	Error      string `json:"error"`
	Code       Code   `json:"code"`
}

func exchange(function func([]byte) []byte, request, reply any) error {
	data, err := marshal(request)
	if err != nil {
		return err
	}
	data = function(data)
	if len(data) == 0 {
		return errors.New("the host gave no reply: run the plugin as Wasm, under shellhost")
	}
	if err := json.Unmarshal(data, reply); err != nil {
		return fmt.Errorf("decoding the host's reply: %w", err)
	}
	return nil
}
