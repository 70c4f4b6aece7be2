package harness

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Result is a tool's result.
type Result struct {
	gjson.Result
	t testing.TB
}

// Call calls a top-level tool. A protocol error fails the test.
func (c *Client) Call(name string, args any) Result {
	c.t.Helper()
	response := c.Request("tools/call", M{"name": name, "arguments": args})
	result := response.Get("result")
	if !result.Exists() {
		c.t.Errorf("calling %s: %.1000s", name, response.Raw)
	}
	return Result{result, c.t}
}

// Run calls a tool through toolfunnel_run_tool.
func (c *Client) Run(name string, args any) Result {
	c.t.Helper()
	return c.Call("toolfunnel_run_tool", M{"name": name, "args": args})
}

// Search calls toolfunnel_list_tools.
func (c *Client) Search(filter string) Result {
	c.t.Helper()
	return c.Call("toolfunnel_list_tools", M{"filter": filter})
}

// Tools is the top-level names, with spaces between them.
func (c *Client) Tools() string {
	c.t.Helper()
	return Join(c.Request("tools/list", M{}).Get("result.tools.#.name"))
}

// Join puts spaces between the items of an array.
func Join(array gjson.Result) string {
	var items []string
	for _, item := range array.Array() {
		items = append(items, item.String())
	}
	return strings.Join(items, " ")
}

// Text is the first block's text.
func (r Result) Text() string { return r.Get("content.0.text").Str }

// AllText is the text of every block.
func (r Result) AllText() string { return Join(r.Get("content.#.text")) }

// JSON parses Text.
func (r Result) JSON() gjson.Result { return gjson.Parse(r.Text()) }

// Stdout parses what a local tool printed.
func (r Result) Stdout() gjson.Result { return gjson.Parse(r.JSON().Get("stdout").Str) }

// Variable is the value in the fixture's answer to whoami, even if it is a token that the gateway hides.
func (r Result) Variable() string { return r.unhex("hex") }

// ServerName is the same for the fixture's -name.
func (r Result) ServerName() string { return r.unhex("nameHex") }

func (r Result) unhex(field string) string {
	decoded, _ := hex.DecodeString(strings.ReplaceAll(r.JSON().Get(field).Str, " ", "")) // a failed call has none
	return string(decoded)
}

// OK fails the test if the result is an error.
func (r Result) OK() Result {
	r.t.Helper()
	if r.Get("isError").Bool() {
		r.t.Errorf("the call failed: %.2000s", r.Raw)
	}
	return r
}

// Fails fails the test unless the result is an error whose text holds every one of parts.
func (r Result) Fails(parts ...string) Result {
	r.t.Helper()
	if !r.Get("isError").Bool() {
		r.t.Errorf("the call should have failed: %.2000s", r.Raw)
	}
	Contains(r.t, r.AllText(), parts...)
	return r
}

// Approving answers every approval with yes.
func Approving(string, gjson.Result) any { return M{"action": "accept", "content": M{"approve": true}} }
