// The conformance plugin, written with the Go kit. The suite says what each tool must do.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"time"

	sh "github.com/shellhost/shellhost/plugins/sdk/go"
)

type object = map[string]any

type echoArgs struct {
	Text   string   `json:"text" description:"Any text."`
	Count  int      `json:"count,omitempty" minimum:"1" maximum:"100"`
	Ratio  float64  `json:"ratio,omitempty"`
	Flag   bool     `json:"flag,omitempty"`
	Words  []string `json:"words,omitempty"`
	Stream string   `json:"stream,omitempty" enum:"stdout,stderr"`
}

type shellArgs struct {
	Command   string    `json:"command,omitempty"`
	Argv      []string  `json:"argv,omitempty"`
	ShellID   string    `json:"shellId,omitempty"`
	Stdin     string    `json:"stdin,omitempty"`
	Terminate bool      `json:"terminate,omitempty"`
	Timeout   *int64    `json:"timeout"`
	Format    sh.Format `json:"format,omitempty"`
	Status    sh.Status `json:"status,omitempty"`
}

func (a shellArgs) options() sh.Options { return sh.Options{Timeout: a.Timeout, Format: a.Format} }

func (a shellArgs) start() sh.StartRequest {
	return sh.StartRequest{Command: a.Command, Argv: a.Argv, StdinContent: a.Stdin, Options: a.options()}
}

func init() {
	sh.AddTool(sh.Tool{Name: "echo", Description: "Return the arguments.", ReadOnly: true, Meta: `{"example.com/rank": 1}`}, func(a echoArgs) (object, error) {
		return object{
			"text": a.Text, "count": cmp.Or(a.Count, 7), "ratio": a.Ratio, "flag": a.Flag,
			"words": append([]string{}, a.Words...), "stream": cmp.Or(a.Stream, "stdout"),
		}, nil
	})
	sh.AddTool(sh.Tool{Name: "start", Description: "Start a shell."}, func(a shellArgs) (*sh.ShellReply, error) {
		return sh.Start(a.start())
	})
	sh.AddTool(sh.Tool{Name: "message", Description: "Message a shell."}, func(a shellArgs) (*sh.ShellReply, error) {
		return sh.Message(sh.MessageRequest{ShellID: a.ShellID, Stdin: a.Stdin, Terminate: a.Terminate, Options: a.options()})
	})
	sh.AddTool(sh.Tool{Name: "list", Description: "List shells."}, func(a shellArgs) (*sh.ListReply, error) {
		return sh.List(sh.ListRequest{Status: a.Status})
	})
	sh.AddTool(sh.Tool{Name: "run", Description: "Run a command to its end."}, func(a shellArgs) (object, error) {
		return summarize(sh.Run(a.start()))
	})
	sh.AddTool(sh.Tool{Name: "resume", Description: "Resume a run."}, func(a shellArgs) (object, error) {
		return summarize(sh.Resume(a.ShellID))
	})
	sh.AddTool(sh.Tool{Name: "everything", Description: "Send every field."}, everything)
	sh.AddTool(sh.Tool{Name: "config", Description: "Read a setting."}, func(struct{}) (string, error) {
		if greeting := sh.Config("greeting"); greeting != "" {
			return greeting, nil
		}
		return "", errors.New("no greeting")
	})
	sh.AddTool(sh.Tool{Name: "crash", Description: "Crash."}, func(struct{}) (string, error) { panic("on purpose") })
	sh.AddTool(sh.Tool{Name: "folders", Description: "Name the folders."}, func(struct{}) (object, error) {
		return object{"workspace": sh.Workspace(), "tmp": sh.TempDir()}, nil
	})
	sh.AddTool(sh.Tool{Name: "progress", Description: "Report progress."}, func(struct{}) (string, error) {
		sh.Progress(1, 3, `"één"`)
		sh.Progress(2.5, 0, "")
		sh.Progress(math.NaN(), math.Inf(1), "unknown")
		return "done", nil
	})
	sh.AddTool(sh.Tool{Name: "image", Description: "Attach a command's output."}, image)
	sh.AddTool(sh.Tool{Name: "chart", Description: "Draw a chart.", DescribeOutput: true}, func(struct{}) (size, error) {
		sh.AttachImage("image/gif", []byte("GIF89a"))
		sh.AttachImage("image/png", []byte("PNG"))
		return size{Width: 3}, nil
	})
	sh.AddTool(sh.Tool{Name: "clock", Description: "Print, and tell the time."}, func(struct{}) (object, error) {
		fmt.Println("tick é")
		return object{"now": time.Now().UnixMilli()}, nil
	})
}

type size struct {
	Width int `json:"width" description:"In pixels."`
}

type imageArgs struct {
	Command string `json:"command"`
	Caption string `json:"caption,omitempty"`
}

func image(a imageArgs) (string, error) {
	out, err := sh.Run(sh.StartRequest{Command: a.Command})
	if err != nil {
		return "", err
	}
	sh.AttachImage("image/png", out.Stdout)
	if out.Status != sh.StatusCompleted {
		return "", errors.New("it failed")
	}
	return a.Caption, nil
}

func summarize(out sh.Output, err error) (object, error) {
	digest := func(data []byte) object {
		hash := fnv.New32a()
		hash.Write(data)
		return object{"bytes": len(data), "fnv": hash.Sum32()}
	}
	return object{"status": out.Status, "exitCode": cmp.Or(out.ExitCode, new(-1)), "stdout": digest(out.Stdout), "stderr": digest(out.Stderr)}, err
}

func everything(struct{}) (object, error) {
	options := sh.Options{
		Description: "description", Timeout: new(int64(0)), WaitFor: "waitFor", WaitForPort: 8080, MaxOutput: 4096,
		Overflow: sh.OverflowKeep, Format: sh.FormatRaw, Rows: 24, Cols: 80, CloseStdin: true,
		ShowStdIn: new(true), ShowStdout: new(false),
	}
	start, startErr := sh.Start(sh.StartRequest{
		Command: "command", Argv: []string{"argv", ""}, StdinContent: "stdinContent", Cwd: "cwd",
		Env: map[string]string{"NAME": "a=b"}, TTY: true, KillAfter: 5e9, Options: options,
		Needs: &sh.Needs{Show: []string{"a"}, Env: []string{"B"}},
	})
	if startErr != nil {
		return nil, startErr
	}
	message, messageErr := sh.Message(sh.MessageRequest{
		ShellID: "shellId", Stdin: "stdin", Newline: new(false), Signal: "signal", Terminate: true, ShellIDs: &[]string{"a", "b"}, Grace: new(int64(0)),
		Offset: new(int64(-5e9)), Stream: sh.Stderr, Search: "search", Context: 2, Options: options,
	})
	list, listErr := sh.List(sh.ListRequest{Status: sh.StatusRunning, Verbose: true, Limit: 3})
	return object{"start": start, "message": message, "list": list}, errors.Join(messageErr, listErr)
}

func main() {}
