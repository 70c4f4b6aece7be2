package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

const argumentsHelp = "ARGS is one JSON object, or - to read it from stdin, or any number of NAME=TEXT and NAME:=JSON."

// arguments reads a call's arguments as argumentsHelp describes them.
func (e *env) arguments(words []string) (rawjson.Value, error) {
	if len(words) == 1 && (words[0] == "-" || strings.HasPrefix(strings.TrimSpace(words[0]), "{")) {
		data := []byte(words[0])
		err := error(nil)
		if words[0] == "-" {
			data, err = e.readInput("-")
		}
		if err == nil {
			data, err = jsonfile.Standard(data)
		}
		if err != nil {
			return nil, fmt.Errorf("the arguments: %w", err)
		}
		return data, nil
	}
	var args rawjson.Object
	for _, word := range words {
		name, text, found := strings.Cut(word, "=")
		name, isJSON := strings.CutSuffix(name, ":")
		value := rawjson.Quote(text)
		if isJSON {
			value = rawjson.Value(text)
		}
		if !found || args.Get(name) != nil || rawjson.Check(value) != nil {
			return nil, fmt.Errorf("cannot read the argument %q. %s", word, argumentsHelp)
		}
		args = args.With(name, value)
	}
	return args.Value(), nil
}

func (e *env) toolsRunCommand() *cobra.Command {
	var selectPath string
	cmd := e.command("run NAME [ARGS]", "Run a tool through the gate", cobra.MinimumNArgs(1),
		func(ctx context.Context, words []string) error {
			args, err := e.arguments(words[1:])
			if err != nil {
				return err
			}
			client := e.client()
			defer client.Close()
			stop := e.progress("Running " + words[0])
			if confirm := client.Confirm; confirm != nil {
				client.Confirm = func(ctx context.Context, message string) bool {
					stop()
					return confirm(ctx, message)
				}
			}
			result := client.Run(ctx, words[0], args, selectPath)
			stop()
			if err := e.printResult(result); err != nil || !result.IsTrue("isError") {
				return err
			}
			return exitCode(1)
		})
	cmd.Long = cmd.Short + ". It exits with 1 if the call is denied or fails.\n\n" + argumentsHelp
	cmd.Example = "  toolfunnel tools run hash text=hello\n  toolfunnel tools run uuid '{\"count\": 3}' --select uuids.0"
	cmd.Flags().StringVar(&selectPath, "select", "", "print only this gjson path of a JSON result")
	return e.completing(e.toolIDs, cmd)
}

// printResult unpacks a script's envelope into its two streams. Into a pipe, text goes unchanged.
func (e *env) printResult(result rawjson.Object) error {
	if e.asJSON {
		return e.printJSON(result)
	}
	show := func(text string) {
		if isTerminal(e.out) {
			e.printf("%s", strings.ReplaceAll(text, "\r\n", "\n"))
		} else {
			fmt.Fprint(e.out, text)
		}
	}
	for _, item := range rawjson.Items(result.Get("content")) {
		block := rawjson.Members(item)
		text := block.Text("text")
		switch envelope := rawjson.Members(rawjson.Value(text)); {
		case block.Text("type") != "text":
			e.notef("[%s %s: see it with --json]", block.Text("type"), block.Text("mimeType"))
		case len(envelope) == 4 && len(envelope.Only("ok", "code", "stdout", "stderr")) == 4:
			show(envelope.Text("stdout"))
			if envelope.Text("stderr") != "" {
				e.notef("%s", strings.TrimSuffix(envelope.Text("stderr"), "\n"))
			}
		case result.IsTrue("isError"):
			e.notef("%s", text)
		default:
			show(strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	return nil
}
