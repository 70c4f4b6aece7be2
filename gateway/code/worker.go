package code

import (
	"bufio"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"strings"

	"modernc.org/quickjs"
)

// WorkerCommand is the only argument with which the gateway starts its own executable to run a program.
const WorkerCommand = "program-worker"

// maxGoStack ends recursion inside the engine's own functions, which its limit of depth does not count.
const maxGoStack = 128 << 20

//go:embed runtime.js
var runtimeSource string

// Work runs the one program that arrives on stdin, and returns the process's exit code.
func Work() int {
	debug.SetMaxStack(maxGoStack)
	w := &worker{out: bufio.NewWriter(os.Stdout), replies: make(chan message)}
	go w.listen()
	start := <-w.replies
	if err := w.run(start[0], start[1]); err != nil {
		w.say(thrown(err))
	}
	return 0
}

type worker struct {
	out     *bufio.Writer
	replies chan message
}

// listen ends the process when the gateway closes its input, whatever the program is doing.
func (w *worker) listen() {
	in := bufio.NewReader(os.Stdin)
	for {
		m, err := readMessage(in, math.MaxInt32)
		if err != nil {
			os.Exit(0)
		}
		w.replies <- m
	}
}

func (w *worker) say(m message) {
	if m.write(w.out) != nil {
		os.Exit(0)
	}
}

// run leaves the VM open, since the process ends with it.
func (w *worker) run(source, args string) error {
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	vm.SetMemoryLimit(MaxMemoryBytes)
	for name, function := range w.hostFunctions() {
		if err := vm.RegisterHostFunc(name, function); err != nil {
			return err
		}
	}
	// Through eval its frames get another file name, so that a stack shows which lines are the program's.
	start, err := vm.CallValue("eval", runtimeSource)
	if err != nil {
		return err
	}
	program, err := vm.EvalValue(asFunction(source), quickjs.EvalGlobal)
	if err != nil {
		return err
	}
	step, err := start.CallValue(quickjs.UndefinedValue, program, args)
	for err == nil {
		var jobs int
		jobs, err = vm.ExecutePendingJobs()
		if err != nil || jobs > 0 {
			continue
		}
		var more any
		more, err = step.Call(quickjs.UndefinedValue)
		if more == false {
			break
		}
	}
	return err
}

// Check says what is wrong with the syntax of a program. It runs none of it, and so needs no worker.
func Check(source string) error {
	if len(source) > MaxSourceBytes {
		return errSource
	}
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	defer vm.Close()
	vm.SetMemoryLimit(MaxMemoryBytes)
	if _, err := vm.Compile(asFunction(source), quickjs.EvalGlobal); err != nil {
		m := thrown(err)
		return (&Report{source: source}).exception(m[1], m[2])
	}
	return nil
}

// asFunction keeps the lines of source at their numbers.
func asFunction(source string) string {
	source = strings.TrimPrefix(source, "\uFEFF")
	if strings.HasPrefix(source, "#!") {
		source = "//" + source
	}
	return "(async function () {" + source + "\n})"
}

func thrown(err error) message {
	exception, ok := errors.AsType[*quickjs.Error](err)
	if !ok {
		return message{sayThrow, err.Error()}
	}
	stack := exception.Stack
	if exception.LineNumber > 0 {
		stack = fmt.Sprintf("<eval>:%d", exception.LineNumber)
	}
	return message{sayThrow, exception.Error(), stack}
}

// hostFunctions are all that the engine can reach. runtime.js takes them out of the program's sight.
func (w *worker) hostFunctions() map[string]quickjs.HostFunc {
	return map[string]quickjs.HostFunc{
		"hostSay": func(args []any) (any, error) {
			w.say(texts(args))
			return nil, nil
		},
		"hostAsk": func(args []any) (any, error) {
			w.say(texts(args))
			reply := <-w.replies
			return reply[:], nil
		},
		"hostHasLongInteger": func(args []any) (any, error) { return hasLongInteger(texts(args)[0]), nil },
		"hostDecode":         func(args []any) (any, error) { return decodeBase64(texts(args)[0]) },
		"hostEncode":         func(args []any) (any, error) { return encodeBase64(texts(args)[0]) },
	}
}

func texts(args []any) (m message) {
	for i, arg := range args[:min(len(args), len(m))] {
		m[i], _ = arg.(string)
	}
	return m
}

// safeDigits is the length up to which every integer fits a double.
const safeDigits = 15

// hasLongInteger reports whether JSON may hold an integer that a double would round. It errs towards yes.
func hasLongInteger(json string) bool {
	digits := 0
	for i := range len(json) {
		if json[i] < '0' || json[i] > '9' {
			digits = 0
			continue
		}
		digits++
		start := i - safeDigits
		if digits == safeDigits+1 && (start == 0 || strings.IndexByte(":,[- \t\r\n", json[start-1]) >= 0) {
			return true
		}
	}
	return false
}

// decodeBase64 is atob: one character for each byte.
func decodeBase64(encoded string) (string, error) {
	encoded = strings.TrimRight(strings.Join(strings.Fields(encoded), ""), "=")
	data, err := base64.RawStdEncoding.DecodeString(encoded)
	var text strings.Builder
	for _, b := range data {
		text.WriteRune(rune(b))
	}
	return text.String(), err
}

// encodeBase64 is btoa.
func encodeBase64(text string) (string, error) {
	var data []byte
	for _, r := range text {
		if r > math.MaxUint8 {
			return "", errors.New("btoa takes only Latin-1: pass unescape(encodeURIComponent(text))")
		}
		data = append(data, byte(r))
	}
	return base64.StdEncoding.EncodeToString(data), nil
}
