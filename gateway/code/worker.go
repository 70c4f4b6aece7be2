package code

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"strconv"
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
	if err == nil {
		err = addLibraries(vm, source)
	}
	if err != nil {
		return err
	}
	trackRejections(vm)
	program, err := vm.EvalValue(asFunction(bodyOf(vm, source)), quickjs.EvalGlobal)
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
		"hostHasLongNumber": func(args []any) (any, error) { return hasLongNumber(texts(args)[0]), nil },
	}
}

func texts(args []any) (m message) {
	for i, arg := range args[:min(len(args), len(m))] {
		m[i], _ = arg.(string)
	}
	return m
}

// safeDigits is the length up to which a double holds every number.
const safeDigits = 15

// hasLongNumber reports whether JSON may hold a number that a double would round. It errs towards yes.
func hasLongNumber(json string) bool {
	start := 0 // of the present run of digits and points
	for i := range len(json) + 1 {
		if i < len(json) && ('0' <= json[i] && json[i] <= '9' || json[i] == '.') {
			continue
		}
		isNumber := i-start > safeDigits && (start == 0 || strings.IndexByte(":,[- \t\r\n", json[start-1]) >= 0)
		if isNumber && !isShortestDecimal(json[start:i]) {
			return true
		}
		start = i + 1
	}
	return false
}

// isShortestDecimal reports whether a number has a point, and just the digits that its double is written with.
func isShortestDecimal(number string) bool {
	value, _ := strconv.ParseFloat(number, 64)
	return strings.Contains(number, ".") && strconv.FormatFloat(value, 'f', -1, 64) == number
}
