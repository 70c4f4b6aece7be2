package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
)

func FuzzLineReader(f *testing.F) {
	f.Add("a\r\n\n\uFEFFb\nlast", 10)
	f.Add(strings.Repeat("x", 200000)+"\nshort\n"+strings.Repeat("y", 70000)+"\n", 100000)
	f.Add("12345\n123456\n1234", 5)
	f.Fuzz(func(t *testing.T, input string, limit int) {
		if limit < 1 {
			return
		}
		reader := NewLineReader(strings.NewReader(input), limit)
		for line := range strings.SplitSeq(input, "\n") {
			want := strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF"))
			if want == "" && len(line) <= limit {
				continue
			}
			got, err := reader.Next()
			if len(line) > limit {
				Salvage(got)
				if !errors.Is(err, ErrTooLarge) {
					t.Fatalf("a line of %d bytes gave %v", len(line), err)
				}
			} else if err != nil || string(got) != want {
				t.Fatalf("got %q and %v, want %q", got, err, want)
			}
		}
		if rest, err := reader.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("got %q and %v after the end", rest, err)
		}
	})
}

// Whatever is read, what we write in answer is one line of JSON, and a message that parses survives a relay.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"n":9007199254740993,"s":"\ud83d"}}}`,
		"{\"result\":{\"a\":[\r\n1]},\"jsonrpc\":\"2.0\",\"id\":\"x\"}", `{"id":1,"error":{"code":1,"message":"m","data":null}}`,
		`{"id":1,"error":"text"}`, `{"result":{"a":,"id":7}`, `{"id":1e,`, `{"id":"\x`, `[`, ``, `{"a":1,"a":2}`,
		"{\"id\"\"\xf6\"",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, read := range []func([]byte) (*Message, *Error){ParseFromClient, ParseFromServer} {
			m, problem := read(data)
			if problem != nil {
				m = Response(m.ID, nil, problem)
			}
			line := m.AppendTo(nil)
			if !json.Valid(line) || bytes.ContainsAny(line, "\r\n") {
				t.Fatalf("%q became %q", data, line)
			}
			again, problem := ParseFromServer(line)
			if problem != nil || !bytes.Equal(again.AppendTo(nil), line) {
				t.Fatalf("%q does not survive a relay: %v", line, problem)
			}
		}
	})
}
