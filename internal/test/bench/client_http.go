package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// httpSession is one Streamable HTTP client, with a connection of its own.
type httpSession struct {
	ctx     context.Context
	url     string
	client  http.Client
	id      string
	version string
	token   string
	lastID  int
	reply   bytes.Buffer
}

// httpClients is many clients of one server.
type httpClients []*httpSession

// loopbackPrefix ends the command line of a server that wants a whole address.
const loopbackPrefix = "127.0.0.1:"

// serveHTTP starts a server, whose command line ends with the flag for its port, and returns its URL.
func (t *trial) serveHTTP(folder string, words ...string) (*process, string, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	last := strconv.Itoa(address.Port)
	if words[len(words)-1] == loopbackPrefix {
		words = words[:len(words)-1]
		last = address.String()
	}
	p, err := t.start(folder, append(words, last)...)
	if err != nil {
		return nil, "", err
	}
	for {
		conn, err := net.DialTCP("tcp", nil, address)
		if err == nil {
			return p, "http://" + address.String() + "/mcp", conn.Close()
		}
		if p.exitsWithin(10 * time.Millisecond) {
			return nil, "", p.explain(fmt.Errorf("it ended without listening on %s", address))
		}
	}
}

// A client of this revision makes no handshake, and says who it is in each request.
const (
	statelessVersion = "2026-07-28"
	statelessMeta    = `{"_meta":{"io.modelcontextprotocol/protocolVersion":"` + statelessVersion + `",` +
		`"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},` +
		`"io.modelcontextprotocol/clientCapabilities":{}},`
)

func (t *trial) connectHTTP(url string, count int, stateless bool) (clients httpClients, err error) {
	for range count {
		s := &httpSession{ctx: t.ctx, url: url, client: http.Client{Transport: &http.Transport{DisableCompression: true}}}
		clients = append(clients, s)
		if stateless {
			s.version = statelessVersion
			continue
		}
		reply, err := s.request("initialize", initializeParams())
		if err != nil {
			return nil, err
		}
		if agreed := stringsAt(string(reply), "result.protocolVersion"); len(agreed) > 0 {
			s.version = agreed[0]
		}
		if _, err := s.post(http.Header{}, []byte(initialized)); err != nil {
			return nil, err
		}
	}
	return clients, nil
}

func (s *httpSession) request(method string, params []byte) ([]byte, error) {
	s.lastID++
	header := http.Header{}
	if s.version == statelessVersion {
		header.Set("Mcp-Method", method)
		header.Set("Mcp-Name", gjson.GetBytes(params, "name").Str)
		params = append([]byte(statelessMeta), params[1:]...)
	}
	return s.post(header, appendRequest(nil, s.lastID, method, params))
}

func (s *httpSession) post(header http.Header, message []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(s.ctx, http.MethodPost, s.url, bytes.NewReader(message))
	if err != nil {
		return nil, err
	}
	req.Header = header
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	if s.version != "" {
		req.Header.Set("Mcp-Protocol-Version", s.version)
	}
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	if s.id != "" {
		req.Header.Set("Mcp-Session-Id", s.id)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	s.id = cmp.Or(s.id, resp.Header.Get("Mcp-Session-Id"))
	s.reply.Reset()
	if _, err := s.reply.ReadFrom(resp.Body); err != nil {
		return nil, err
	}
	reply := s.reply.Bytes()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("HTTP %s: %.400s", resp.Status, reply)
	}
	// In an event stream, the reply is all that these calls send.
	return reply[max(0, bytes.IndexByte(reply, '{')):], nil
}

func (c httpClients) request(method string, params []byte) ([]byte, error) {
	return c[0].request(method, params)
}

func (c httpClients) repeat(call toolCall, inFlight int, answered func() bool) (failure error) {
	var clients sync.WaitGroup
	var mu sync.Mutex // guards answered and failure
	for _, s := range c[:inFlight] {
		clients.Go(func() {
			for more := true; more; {
				reply, err := s.request("tools/call", call.params)
				if err == nil {
					err = call.check(reply)
				}
				mu.Lock()
				failure = cmp.Or(failure, err)
				more = failure == nil && answered()
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	return failure
}
