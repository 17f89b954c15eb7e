package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/process"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/internal/approval/window"
)

func callCommand() *cobra.Command {
	var flags hostFlags
	cmd := &cobra.Command{
		Use:   "call TOOL [JSON | -]",
		Short: "Call one tool and print its result",
		Long: `Call one tool and print its structured result, or else its text. The arguments
are a JSON object; "-" reads it from stdin. Shells that still run afterwards are
ended. The exit code is 1 for a refusal, and 0 for a command that ran and failed.
A command that needs your approval is asked about at the terminal, if there is one.`,
		Example: `  shellhost call shellStart '{"command": "go version"}'`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			arguments, err := readArguments(cmd.InOrStdin(), args[1:])
			if err != nil {
				return usageError(err)
			}
			return withClient(cmd, &flags, func(ctx context.Context, client *host.Client) error {
				if terminal, err := process.OpenTerminal(); err == nil {
					defer terminal.Close()
					ctx = host.WithAsk(ctx, askAt(terminal))
				}
				result, err := client.Call(ctx, args[0], arguments)
				if errors.Is(err, host.ErrUnknownTool) {
					return usageError(err)
				} else if err != nil {
					return err
				}
				if err := printResult(cmd.OutOrStdout(), result); err != nil || !result.IsError {
					return err
				}
				return exitCode(exitFailure)
			})
		},
	}
	flags.register(cmd)
	return cmd
}

func readArguments(stdin io.Reader, args []string) (json.RawMessage, error) {
	if len(args) == 0 {
		return json.RawMessage("{}"), nil
	}
	data := []byte(args[0])
	if args[0] == "-" {
		var err error
		data, err = io.ReadAll(io.LimitReader(stdin, 2*abi.MaxRequest+1))
		if err != nil {
			return nil, fmt.Errorf("reading the arguments: %w", err)
		}
		if len(data) > 2*abi.MaxRequest { // Short of that, the host refuses them as it would any client's.
			return nil, errors.New("the arguments are past the limit of 8 MiB for a request")
		}
	}
	const example = `'{"command": "ls"}'`
	var arguments json.RawMessage
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &arguments); err != nil {
		return nil, fmt.Errorf("the arguments are not JSON (%w); write them like %s", err, example)
	}
	if arguments[0] != '{' {
		return nil, fmt.Errorf("the arguments must be a JSON object, like %s", example)
	}
	return arguments, nil
}

func printResult(w io.Writer, result *host.Result) error {
	if len(result.StructuredContent) > 0 {
		return render.JSON(w, result.StructuredContent)
	}
	text := result.Text()
	if render.ScreenOf(w).Terminal {
		text = render.Text(text)
	}
	_, err := fmt.Fprintln(w, strings.TrimSuffix(text, "\n"))
	return err
}

func toolsCommand() *cobra.Command {
	var flags hostFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "tools",
		Short: "List the tools that the plugins offer",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withClient(cmd, &flags, func(ctx context.Context, client *host.Client) error {
				tools, err := client.Tools(ctx)
				if err != nil {
					return err
				}
				if asJSON {
					return render.JSON(cmd.OutOrStdout(), tools)
				}
				return render.Tools(cmd.OutOrStdout(), tools)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print whole descriptions and schemas, as a JSON array")
	return cmd
}

// withClient runs use with the one client of a host that lasts no longer.
func withClient(cmd *cobra.Command, flags *hostFlags, use func(context.Context, *host.Client) error) error {
	file, err := flags.load()
	if err != nil {
		return err
	}
	file.Host.HowToApprove = func(string) string {
		return "Run the same `shellhost call` in a terminal of your own, where it asks you. This question ends with this process, so nothing else can answer it."
	}
	ctx, cancel := process.UntilSignalled(cmd.Context(), true)
	defer cancel()
	err = withHost(ctx, file, func(ctx context.Context, newClient newClient) error {
		client, err := newClient("cli", host.ClientOptions{})
		if err != nil {
			return err
		}
		return use(ctx, client)
	})
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	}
	return err
}

// askAt puts questions to the person at a terminal. The end of its input counts as no.
func askAt(terminal *process.Terminal) host.AskFunc {
	return func(ctx context.Context, q host.Question) (host.Answer, error) {
		var names, labels []string
		for _, answer := range q.Answers() {
			names = append(names, string(answer))
			labels = append(labels, "  "+q.Label(answer))
		}
		question := fitQuestion(q.String(), window.OfTerminal()) + "\n\n" + strings.Join(labels, "\n")
		choice, err := terminal.Choose(ctx, question, "Allow it? ["+strings.Join(names, "/")+"] ", func(typed string) (string, bool) {
			for _, name := range names {
				if typed == name || typed == name[:1] {
					return name, true
				}
			}
			return "", false
		})
		switch {
		case errors.Is(err, io.EOF):
			return host.AnswerNo, nil
		case errors.Is(err, process.ErrBackground):
			return "", host.ErrCannotAsk
		}
		return host.Answer(choice), err
	}
}
