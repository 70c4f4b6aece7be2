package harness

import (
	"bufio"
	"context"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// The newest revision of each era.
const (
	Legacy = "2025-11-25"
	Modern = "2026-07-28"
)

// Eras runs test in parallel for each era.
func Eras(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range []string{Legacy, Modern} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// Options describe a client.
type Options struct {
	Version      string // Legacy by default
	Name         string
	Args         []string // after --stdio
	Command      []string // what to start, if not the built program
	KeepsLines   bool     // for Lines
	Capabilities M        // by default none, or elicitation if there is an Answer
	// Answer replies to the gateway's questions, in either era. A nil result leaves one unanswered.
	Answer func(method string, params gjson.Result) any
}

// Client is an MCP client on a gateway's stdio. It is safe for concurrent use.
type Client struct {
	// Greeting is the answer to the handshake or the discovery.
	Greeting gjson.Result
	Cmd      *exec.Cmd

	t       testing.TB
	options Options
	stdin   io.WriteCloser
	stderr  string // a file
	ended   chan struct{}
	writing sync.Mutex

	mu      sync.Mutex
	lastID  int
	waiting map[string]chan gjson.Result
	lines   []string
	unasked []gjson.Result // notifications, and responses that nobody waits for
}

// Connect starts a gateway and greets it. It is closed when the test ends.
func (h *Home) Connect(options ...Options) *Client {
	h.t.Helper()
	c := h.Start(options...)
	if c.options.Version == Modern {
		c.Greeting = c.Request("server/discover", M{})
		return c
	}
	c.Greeting = c.Request("initialize", M{
		"protocolVersion": c.options.Version, "capabilities": c.options.Capabilities, "clientInfo": c.info(),
	})
	c.Notify("notifications/initialized", M{})
	return c
}

// Start is Connect without the greeting.
func (h *Home) Start(options ...Options) *Client {
	h.t.Helper()
	c := &Client{
		t: h.t, options: append(options, Options{})[0], waiting: map[string]chan gjson.Result{}, ended: make(chan struct{}),
	}
	if c.options.Version == "" {
		c.options.Version = Legacy
	}
	if c.options.Capabilities == nil {
		c.options.Capabilities = (M{})
		if c.options.Answer != nil {
			c.options.Capabilities["elicitation"] = M{}
		}
	}
	c.Cmd = h.Command(context.Background(), append([]string{"--stdio"}, c.options.Args...)...)
	if command := c.options.Command; command != nil {
		c.Cmd = exec.Command(command[0], command[1:]...)
		c.Cmd.Env = h.Env
		c.Cmd.Dir = h.Project
		c.Cmd.WaitDelay = time.Second
	}
	stderr, err := os.CreateTemp(h.User, "stderr-")
	if err != nil {
		h.t.Fatal(err)
	}
	defer stderr.Close()
	c.Cmd.Stderr = stderr
	c.stderr = stderr.Name()
	c.stdin, _ = c.Cmd.StdinPipe() // these fail only on a command that has started
	stdout, _ := c.Cmd.StdoutPipe()
	if err := c.Cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	go func() {
		c.read(stdout)
		_ = c.Cmd.Wait() // Close reports the exit code
		close(c.ended)
	}()
	h.t.Cleanup(func() {
		c.Close()
		checkStderr(h.t, c.Stderr())
		if h.t.Failed() {
			h.t.Logf("the gateway's stderr:\n%.4000s", c.Stderr())
		}
	})
	return c
}

func (c *Client) info() M {
	if c.options.Name == "" {
		return M{"name": "test-client", "version": "1.0.0"}
	}
	return M{"name": c.options.Name, "version": "1.0.0"}
}

func (c *Client) read(stdout io.Reader) {
	lines := bufio.NewReader(stdout)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		message := gjson.Parse(strings.TrimSpace(line))
		head := message
		if strings.HasPrefix(strings.TrimPrefix(line, "["), `{"jsonrpc":"2.0"`) {
			head = gjson.Parse(line[:min(len(line), 300)]) // our id and method come first, and a result may be huge
		}
		if !gjson.Valid(line) || !strings.Contains(line, `"jsonrpc":"2.0"`) {
			c.t.Errorf("stdout must carry only protocol, and has: %.200s", line)
		}
		id := head.Get("id").Raw
		method := head.Get("method").Str
		c.mu.Lock()
		if c.options.KeepsLines {
			c.lines = append(c.lines, line)
		}
		switch waiter := c.waiting[id]; {
		case method != "" && id != "" && c.options.Answer != nil:
			go func() {
				if result := c.options.Answer(method, message.Get("params")); result != nil {
					c.Send(JSON(M{"jsonrpc": "2.0", "id": Raw(id), "result": result}))
				}
			}()
		case method == "" && waiter != nil:
			delete(c.waiting, id)
			waiter <- message
		default:
			c.unasked = append(c.unasked, message)
		}
		c.mu.Unlock()
	}
}

// Send writes one line as it is.
func (c *Client) Send(line string) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, _ = io.WriteString(c.stdin, line+"\n") // a gateway that has gone shows in the missing answer
}

// Notify sends a notification.
func (c *Client) Notify(method string, params M) {
	c.Send(JSON(M{"jsonrpc": "2.0", "method": method, "params": params}))
}

// Begin sends a request in the client's era, and returns its id and a function that waits for the response.
func (c *Client) Begin(method string, params M) (id int, wait func() gjson.Result) {
	if c.options.Version == Modern {
		params = withModernMeta(params, c.info(), c.options.Capabilities)
	}
	response := make(chan gjson.Result, 1)
	c.mu.Lock()
	c.lastID++
	id = c.lastID
	c.waiting[JSON(id)] = response
	c.mu.Unlock()
	c.Send(JSON(M{"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
	return id, func() gjson.Result {
		c.t.Helper()
		select {
		case message := <-response:
			return message
		case <-c.ended:
			if len(response) > 0 {
				return <-response
			}
			c.t.Errorf("the gateway exited before it answered %s", method)
		case <-time.After(Patience + 10*time.Second):
			c.t.Errorf("no answer to %s", method)
		}
		return gjson.Result{}
	}
}

// Request returns the whole response. With an Answer, it goes through any rounds of input_required.
func (c *Client) Request(method string, params M) gjson.Result {
	c.t.Helper()
	_, wait := c.Begin(method, params)
	response := wait()
	if c.options.Answer == nil || response.Get("result.resultType").Str != "input_required" {
		return response
	}
	answers := M{}
	for key, question := range response.Get("result.inputRequests").Map() {
		answers[key] = c.options.Answer(question.Get("method").Str, question.Get("params"))
	}
	params = maps.Clone(params)
	params["inputResponses"] = answers
	params["requestState"] = response.Get("result.requestState").Value()
	return c.Request(method, params)
}

// Unasked returns the notifications with the given method so far; with "", the responses that nobody waited for.
func (c *Client) Unasked(method string) []gjson.Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.unasked), func(m gjson.Result) bool { return m.Get("method").Str != method })
}

// Next waits for the oldest of Unasked, and takes it.
func (c *Client) Next(method string) (message gjson.Result) {
	c.t.Helper()
	Eventually(c.t, "the gateway sends "+JSON(method), func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		at := slices.IndexFunc(c.unasked, func(m gjson.Result) bool { return m.Get("method").Str == method })
		if at >= 0 {
			message = c.unasked[at]
			c.unasked = slices.Delete(c.unasked, at, at+1)
		}
		return at >= 0
	})
	return message
}

// Lines is all that the client has been sent so far, byte for byte.
func (c *Client) Lines() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.lines)
}

// Wait returns the exit code of a gateway that ends by itself.
func (c *Client) Wait() int {
	select {
	case <-c.ended:
	case <-time.After(Patience):
		c.t.Fatal("the gateway did not exit")
	}
	return c.Cmd.ProcessState.ExitCode()
}

// Stderr is what the gateway has written there so far.
func (c *Client) Stderr() string {
	data, _ := os.ReadFile(c.stderr)
	return string(data)
}

// Goroutines ends the gateway with the signal that makes it print them, and counts those of its own code.
func (c *Client) Goroutines() (count int) {
	checkStderr(c.t, c.Stderr())
	_ = c.Cmd.Process.Signal(syscall.SIGQUIT)
	<-c.ended
	for stack := range strings.SplitSeq(c.Stderr(), "\ngoroutine ") {
		if strings.Contains(stack, "\ntoolfunnel/") || strings.Contains(stack, "\nos/exec.") {
			count++
		}
	}
	_ = os.Truncate(c.stderr, 0) // or it would be taken for a crash
	return count
}

// Close ends the gateway's input, and returns its exit code.
func (c *Client) Close() int {
	c.stdin.Close()
	select {
	case <-c.ended:
	case <-time.After(Patience):
		c.t.Error("the gateway did not exit at the end of its input")
		_ = c.Cmd.Process.Kill()
		<-c.ended
	}
	return c.Cmd.ProcessState.ExitCode()
}
