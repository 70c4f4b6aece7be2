package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// The fixture is this program, started again as an upstream that answers from prepared bytes.
const (
	fixtureCommand = "fixture"
	// toolsVariable names the file that holds the fixture's tools. It is not an argument
	// because the original refuses arguments that name a path outside its home.
	toolsVariable = "BENCH_TOOLS"
	payloadTool   = "payload"
)

// payload is size bytes of text, with the quotes and line ends that JSON has to escape.
func payload(size int) string {
	const sentence = "The report lists each \"open\" item with its owner, its due date and a short note on progress.\n"
	return strings.Repeat(sentence, size/len(sentence)+1)[:size]
}

type fixture struct {
	tools    []byte
	payloads sync.Map // what was asked for, to the encoded result
}

func runFixture() error {
	flags := flag.NewFlagSet(fixtureCommand, flag.ExitOnError)
	boot := flags.Duration("boot", 0, "how long starting takes")
	port := flags.Int("port", 0, "serve Streamable HTTP on this loopback port instead of stdio")
	if err := flags.Parse(os.Args[2:]); err != nil {
		return err
	}
	f := &fixture{tools: encode(object{"tools": []tool{payloadDefinition()}})}
	if path := os.Getenv(toolsVariable); path != "" {
		var err error
		f.tools, err = os.ReadFile(path)
		if err != nil {
			return err
		}
	}
	time.Sleep(*boot)
	if *port == 0 {
		return f.serveStdio(os.Stdin, os.Stdout)
	}
	go func() { log.Fatal(http.ListenAndServe(fmt.Sprintf("127.0.0.1:%d", *port), f)) }()
	_, err := io.Copy(io.Discard, os.Stdin) // ends with whoever started it
	return err
}

// answer returns the parts of the reply to a message, or none for a notification.
func (f *fixture) answer(message []byte) [][]byte {
	fields := gjson.GetManyBytes(message, "id", "method")
	if !fields[0].Exists() {
		return nil
	}
	key, body := "result", []byte("{}")
	switch fields[1].Str {
	case "tools/call":
		asked := gjson.GetManyBytes(message, "params.arguments.bytes", "params.arguments.issues")
		body = f.result(int(asked[0].Int()), int(asked[1].Int()))
	case "tools/list":
		body = f.tools
	case "initialize":
		body = encode(object{
			"protocolVersion": min(gjson.GetBytes(message, "params.protocolVersion").Str, protocolVersion),
			"capabilities":    object{"tools": object{}},
			"serverInfo":      object{"name": fixtureCommand, "version": "1"},
		})
	case "ping":
	default:
		key = "error"
		body = []byte(`{"code":-32601,"message":"Method not found"}`)
	}
	return [][]byte{[]byte(`{"jsonrpc":"2.0","id":` + fields[0].Raw + `,"` + key + `":`), body, []byte("}\n")}
}

// result holds size bytes of text, or else so many issues as JSON.
func (f *fixture) result(size, issues int) []byte {
	key := [2]int{size, issues}
	result, ready := f.payloads.Load(key)
	if !ready {
		text := payload(size)
		if issues > 0 {
			list := make([]object, issues)
			for i := range list {
				list[i] = issue(i + 1)
			}
			text = string(encode(list))
		}
		result = encode(object{"content": []object{{"type": "text", "text": text}}})
		f.payloads.Store(key, result)
	}
	return result.([]byte)
}

func (f *fixture) serveStdio(in io.Reader, out io.Writer) error {
	requests := bufio.NewReaderSize(in, 2*large)
	replies := bufio.NewWriter(out)
	for {
		message, err := requests.ReadSlice('\n')
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		for _, part := range f.answer(message) {
			_, _ = replies.Write(part) // Flush reports it
		}
		if waiting, _ := requests.Peek(requests.Buffered()); bytes.IndexByte(waiting, '\n') < 0 {
			if err := replies.Flush(); err != nil {
				return err
			}
		}
	}
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	message, err := io.ReadAll(r.Body)
	if r.Method != http.MethodPost || err != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	parts := f.answer(message)
	if parts == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(length))
	for _, part := range parts {
		_, _ = w.Write(part) // a client that has left needs no reply
	}
}
