package shellhost_test

import shellhost "github.com/shellhost/shellhost/plugins/sdk/go"

// A plugin adds its tools in an init function.
func ExampleAddTool() {
	type args struct {
		Path string `json:"path" description:"The file to count."`
	}
	shellhost.AddTool(shellhost.Tool{Name: "lines", Description: "Count a file's lines."}, func(a args) (string, error) {
		out, err := shellhost.Run(shellhost.StartRequest{Argv: []string{"wc", "-l", "--", a.Path}})
		return string(out.Stdout), err
	})
}
