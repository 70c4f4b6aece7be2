package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
)

const protocolVersion = "2025-11-25"

type object = map[string]any

func encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // only literals of this program are encoded
	}
	return text
}

// client is an MCP client that does as little as it can, so that it hides no gateway's cost.
type client interface {
	// request returns the whole reply, which is valid until the next use of the client.
	request(method string, params []byte) ([]byte, error)
	// repeat keeps inFlight copies of call open. It calls answered after each reply, one at a time,
	// and sends another while that returns true.
	repeat(call toolCall, inFlight int, answered func() (more bool)) error
}

// toolCall is the params of a tools/call, and the least that a good reply to it weighs.
type toolCall struct {
	params   []byte
	minBytes int
}

func newCall(tool string, arguments object) toolCall {
	return toolCall{params: encode(object{"name": tool, "arguments": arguments})}
}

// check keeps failures from being timed as work, without parsing a large reply.
func (c toolCall) check(reply []byte) error {
	failed := len(reply) < parsedBytes &&
		(bytes.Contains(reply, []byte(`"isError":true`)) || !bytes.Contains(reply, []byte(`"result":`)))
	if failed || len(reply) < c.minBytes {
		return fmt.Errorf("a call was answered with %.400s", reply)
	}
	return nil
}

// parsedBytes is above the size of any error or notification.
const parsedBytes = 8 << 10

// texts makes a call and returns the text blocks of its result.
func texts(c client, call toolCall) ([]string, error) {
	reply, err := c.request("tools/call", call.params)
	if err == nil {
		err = call.check(reply)
	}
	if err != nil {
		return nil, err
	}
	return stringsAt(string(reply), "result.content.#.text"), nil
}

func stringsAt(document, path string) (values []string) {
	for _, value := range gjson.Get(document, path).Array() {
		values = append(values, value.Str)
	}
	return values
}

func appendRequest(buffer []byte, id int, method string, params []byte) []byte {
	return fmt.Appendf(buffer, `{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}`+"\n", id, method, params)
}

const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"

func initializeParams() []byte {
	return encode(object{
		"protocolVersion": protocolVersion, "capabilities": object{},
		"clientInfo": object{"name": "bench", "version": "1"},
	})
}

var errGone = errors.New("the server stopped answering")

type stdioClient struct {
	*process
	replies *bufio.Reader
	buffer  []byte
	lastID  int

	instructions string
}

// connectStdio starts a server and shakes hands with it.
func (t *trial) connectStdio(folder string, words ...string) (*stdioClient, error) {
	p, err := t.start(folder, words...)
	if err != nil {
		return nil, err
	}
	c := &stdioClient{process: p, replies: bufio.NewReaderSize(p.stdout, 2*large)}
	greeting, err := c.request("initialize", initializeParams())
	if err != nil {
		return nil, err
	}
	c.instructions = gjson.GetBytes(greeting, "result.instructions").Str
	_, err = io.WriteString(p.stdin, initialized)
	return c, err
}

func (c *stdioClient) send(method string, params []byte) error {
	c.lastID++
	c.buffer = appendRequest(c.buffer[:0], c.lastID, method, params)
	if _, err := c.stdin.Write(c.buffer); err != nil {
		return c.explain(fmt.Errorf("%w: %w", errGone, err))
	}
	return nil
}

func (c *stdioClient) receive() ([]byte, error) {
	for {
		message, err := c.replies.ReadSlice('\n')
		if err != nil {
			return nil, c.explain(fmt.Errorf("%w: %w", errGone, err))
		}
		if len(message) >= parsedBytes || !bytes.Contains(message, []byte(`"method":"notifications/`)) {
			return message, nil
		}
	}
}

func (c *stdioClient) request(method string, params []byte) ([]byte, error) {
	if err := c.send(method, params); err != nil {
		return nil, err
	}
	return c.receive()
}

func (c *stdioClient) repeat(call toolCall, inFlight int, answered func() bool) error {
	for open, more := 0, true; more || open > 0; open-- {
		for ; more && open < inFlight; open++ {
			if err := c.send("tools/call", call.params); err != nil {
				return err
			}
		}
		reply, err := c.receive()
		if err != nil {
			return err
		}
		if err := call.check(reply); err != nil {
			return err
		}
		more = answered()
	}
	return nil
}
