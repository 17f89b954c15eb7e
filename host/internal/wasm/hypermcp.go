package wasm

// This file serves the functions that hyper-mcp gives its plugins. Their time counts as computing.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
)

const (
	funcProgress = "notify_progress"
	// maxProgressMessage is in bytes.
	maxProgressMessage = 1 << 10
)

// Progress is a plugin's report of how far its call has come.
type Progress struct {
	Done    float64 `json:"progress"`
	Total   float64 `json:"total"`
	Message string  `json:"message"`
}

type progressKey struct{}

// WithProgress returns a context with which Pool.Call passes on the plugin's reports, on its caller's goroutine.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// notification is an import that takes JSON and returns nothing. Malformed JSON is only logged, so that the call's work is not lost.
func notification(handle func(*instance, []byte) error) function {
	return function{abi.Namespace, types{i64}, nil, func(in *instance, s []uint64) {
		in.check()
		var err error
		switch params := in.block(s[0]); {
		case params == nil:
			err = errors.New("its argument is not the offset of a block")
		case len(params) > abi.MaxRequest:
			err = fmt.Errorf("it is past the limit of %s", size(abi.MaxRequest))
		default:
			err = handle(in, params)
		}
		if err != nil {
			in.console.log(slog.LevelWarn, fmt.Appendf(nil, "the host dropped a notification: %v", err))
		}
	}}
}

func ignored(params types) function {
	return function{abi.Namespace, params, nil, func(*instance, []uint64) {}}
}

// notOffered is an import that links, so that a plugin's other tools work, but fails the call that uses it.
func notOffered(name, why string) function {
	return function{abi.Namespace, types{i64}, types{i64}, func(in *instance, _ []uint64) {
		in.abort(fmt.Errorf("called %s, which this host does not offer: %s", name, why))
	}}
}

func (in *instance) reportProgress(params []byte) error {
	var p Progress
	if err := decode(params, &p); err != nil {
		return fmt.Errorf(`%s takes {"progress":1,"total":2,"message":"..."}, but %w`, funcProgress, err)
	}
	if report, ok := in.call.ctx.Value(progressKey{}).(func(Progress)); ok && in.call.pool != nil {
		report(Progress{max(p.Done, 0), max(p.Total, 0), phrase.Clip(p.Message, maxProgressMessage)})
	}
	return nil
}

// logLevels has those of MCP's levels that are not slog.LevelInfo.
var logLevels = map[string]slog.Level{
	"debug": slog.LevelDebug, "warning": slog.LevelWarn,
	"error": slog.LevelError, "critical": slog.LevelError, "alert": slog.LevelError, "emergency": slog.LevelError,
}

func (in *instance) logMessage(params []byte) error {
	var message struct {
		Level  string          `json:"level"`
		Logger string          `json:"logger"`
		Data   json.RawMessage `json:"data"`
	}
	if err := decode(params, &message); err != nil {
		return fmt.Errorf(`notify_logging_message takes {"level":"info","data":...}, but %w`, err)
	}
	var text string
	if json.Unmarshal(message.Data, &text) != nil {
		text = string(message.Data)
	}
	if message.Logger != "" {
		text = message.Logger + ": " + text
	}
	in.console.log(logLevels[message.Level], []byte(text))
	return nil
}

// roots returns the result of list_roots.
func (in *instance) roots() []byte {
	roots := []map[string]string{}
	if path := in.workspace(); path != "" {
		roots = append(roots, map[string]string{"uri": (&url.URL{Scheme: "file", Path: path}).String(), "name": filepath.Base(path)})
	}
	result, _ := json.Marshal(map[string]any{"roots": roots}) // Strings always encode.
	return result
}
