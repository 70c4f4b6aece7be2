package tools

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
)

// Limits of one run.
const (
	DefaultTimeout = 120 * time.Second
	MaxOutputBytes = 64 << 20 // of stdout, and of stderr
)

// running bounds the scripts that run at once, so that a flood of calls is not a flood of processes.
var running = make(chan struct{}, 64)

// Output is how a script, shell line or built-in ended.
type Output struct {
	Code           int // -1 if a signal ended it
	Stdout, Stderr []byte
}

// Envelope is the result's text: {ok, code, stdout, stderr}.
func (o Output) Envelope() rawjson.Value {
	code := "null"
	if o.Code >= 0 {
		code = strconv.Itoa(o.Code)
	}
	text := fmt.Appendf(make([]byte, 0, len(o.Stdout)+len(o.Stderr)+128), `{"ok":%t,"code":%s,"stdout":`,
		o.Code == 0, code)
	text = append(rawjson.AppendQuote(text, o.Stdout), `,"stderr":`...)
	return append(rawjson.AppendQuote(text, o.Stderr), '}')
}

// Answer is the Output of a built-in: one line of JSON that starts with "ok".
func Answer(payload any, err error) Output {
	if err != nil {
		return Output{Code: 1, Stdout: append(rawjson.Of("ok", false, "error", err.Error()).Value(), '\n')}
	}
	fields := append(rawjson.Of("ok", true), rawjson.Members(rawjson.Marshal(payload))...)
	return Output{Stdout: append(fields.Value(), '\n')}
}

// Command is what runs a script or shell tool.
func (e *Entry) Command(home string) (proc.Command, error) {
	if e.Invoke.Type == "shell" {
		command := proc.Shell(e.Invoke.Command)
		command.Dir = home
		return command, nil
	}
	return proc.Script(e.ScriptPath(home))
}

// Run runs a script or shell tool. Its arguments arrive on stdin, and in
// TOOLFUNNEL_TOOL_ARGS if they fit.
func (e *Entry) Run(ctx context.Context, home string, args rawjson.Value) (Output, error) {
	command, err := e.Command(home)
	if err != nil {
		return Output{}, err
	}
	command = withHelpersLast(command)
	args = rawjson.Compact(args)
	inEnv := ""
	if len(args) <= proc.MaxEnvBytes {
		inEnv = string(args)
	}
	command.Env = []string{"TOOLFUNNEL_HOME=" + home, "TOOLFUNNEL_TOOL_ARGS=" + inEnv, "PYTHONUTF8=1"}
	limits := proc.Limits{Time: e.TimeLimit(DefaultTimeout), Output: MaxOutputBytes, Slots: running}
	output, err := proc.Run(ctx, command, args, limits)
	if err != nil && len(output.Stderr) > 0 {
		err = fmt.Errorf("%w. Its last stderr:\n%s", err, output.Stderr[max(0, len(output.Stderr)-2000):])
	}
	return Output{Code: output.Code, Stdout: output.Stdout, Stderr: output.Stderr}, err
}
