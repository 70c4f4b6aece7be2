package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/httpclient"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

const (
	// streamTail is how long a stream may take to end after its answer, and so keep its connection.
	streamTail = time.Second
	// maxFailedResumes is how often in a row a broken stream is asked for in vain.
	maxFailedResumes = 3
)

// streamable is the Streamable HTTP transport of both eras.
type streamable struct {
	*endpoint
	legacy legacySession
}

func (t *streamable) send(ctx context.Context, out outgoing) error {
	switch {
	case out.IsRequest():
	case mcp.IsModern(out.version):
		return nil // its only such message is a cancellation, which closing the stream has done
	default:
		return t.tellIn(ctx, out, t.legacy.current())
	}
	// The call must be free to take questions that come on another stream meanwhile.
	go func() {
		answer, err := t.request(ctx, out)
		switch {
		case errors.Is(err, errAnswerFollows):
		case err == nil:
			t.conn.deliver(answer, out.ID)
		case ctx.Err() == nil:
			t.conn.fail(out.ID, err)
		}
	}()
	return nil
}

// tellIn sends a legacy server a message that has no answer.
func (t *streamable) tellIn(ctx context.Context, out outgoing, in session) error {
	err := t.tell(ctx, t.address, out, in.id)
	if err == nil && out.Method == "notifications/initialized" {
		t.listen(ctx, in, out.version)
	}
	return err
}

func (t *streamable) request(ctx context.Context, out outgoing) (*mcp.Message, error) {
	in := t.legacy.current()
	answer, granted, err := t.roundTrip(ctx, out, in.id)
	if refused := refusalOf(answer, err); t.forgotten(ctx, out, in, refused) {
		renewed, failure := t.renew(ctx, in, out.version)
		if failure != nil {
			return nil, failure
		}
		if !refused.mayHaveRun() {
			answer, granted, err = t.roundTrip(ctx, out, renewed.id)
		}
	}
	switch {
	case mcp.HasCode(err, mcp.HeaderMismatch) && out.Method == "tools/call":
		t.conn.config.ListChanged() // our copy of its schema is stale
	case err != nil, answer.Error != nil:
	case !mcp.IsModern(out.version):
		t.legacy.record(out, granted)
	case out.Method == "tools/list":
		answer.Result = t.withoutUnusableTools(answer.Result)
	}
	return answer, err
}

// roundTrip sends a request and returns its answer, with the session id that came with it.
func (t *streamable) roundTrip(
	call context.Context, out outgoing, sessionID string,
) (answer *mcp.Message, granted string, err error) {
	// The call's end aborts the request, but only until it is answered.
	ctx, abort := context.WithCancel(t.ctx)
	defer context.AfterFunc(call, abort)()
	resp, err := t.post(ctx, t.address, out, sessionID)
	if err != nil {
		abort()
		return nil, "", err
	}
	granted = resp.Header.Get(spec.HeaderSessionID)
	if out.Method == "initialize" {
		sessionID = granted
	}
	if mcp.MediaType(resp.Header.Get("Content-Type")) == mcp.MediaEvents && !httpclient.StartsWithObject(resp) {
		answer, err = t.follow(ctx, abort, resp.Body, out, sessionID)
	} else {
		answer, err = t.readAnswer(resp, out)
		abort()
	}
	if err == nil {
		answer.ID = out.ID
	}
	return answer, granted, err
}

// errAnswerFollows means that a legacy server will answer on the session's own stream.
var errAnswerFollows = errors.New("it only accepted the request")

// readAnswer takes JSON under any label but that of a web page, and also an answer within a batch.
func (t *streamable) readAnswer(resp *http.Response, out outgoing) (*mcp.Message, error) {
	defer resp.Body.Close()
	media := mcp.MediaType(resp.Header.Get("Content-Type"))
	if media == "text/html" {
		return nil, wrongContent(resp)
	}
	body, err := mcp.ReadBody(resp.Body, resp.ContentLength, mcp.MaxMessageBytes)
	if err != nil {
		return nil, unanswered(err)
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if bytes.HasPrefix(body, []byte("[")) {
		body = t.unbatch(body, out.ID)
	}
	m, unreadable := mcp.ParseFromServer(body)
	switch {
	case unreadable == nil && m.Method == "":
		return m, nil
	case resp.StatusCode == http.StatusAccepted && out.version != "" && !mcp.IsModern(out.version):
		return nil, errAnswerFollows
	case media != mcp.MediaJSON || len(body) == 0:
		return nil, wrongContent(resp)
	case unreadable != nil:
		return nil, unanswered(unreadable)
	}
	return nil, unanswered(errors.New("it is JSON, but not a JSON-RPC response"))
}

// unbatch delivers what else is in a batch, and returns its response.
func (t *streamable) unbatch(batch []byte, within rawjson.Value) (response []byte) {
	for _, item := range rawjson.Items(batch) {
		switch m := t.decode(item); {
		case m == nil:
		case m.Method == "":
			response = item
		default:
			t.conn.deliver(m, within)
		}
	}
	return response
}

// unanswered does not wrap its cause, whose code is not the server's.
func unanswered(cause error) error {
	return errors.New("its answer could not be read: " + cause.Error())
}

// follow relays a request's stream up to its answer. A legacy stream that
// breaks is taken up where it stopped; the request is never sent again.
func (t *streamable) follow(
	ctx context.Context, abort context.CancelFunc, body io.ReadCloser, out outgoing, sessionID string,
) (*mcp.Message, error) {
	at := &cursor{retry: defaultRetry}
	for {
		answer, err := t.relay(t.events(body, at), out.ID)
		if err == nil {
			go finishStream(body, abort)
			return answer, nil
		}
		body.Close()
		if at.lastID != "" && !mcp.IsModern(out.version) && !errors.Is(err, mcp.ErrTooLarge) {
			body, err = t.resume(ctx, at, sessionHeader(out.version, sessionID))
		}
		if err != nil {
			abort()
			return nil, unanswered(fmt.Errorf("the stream ended (%w)", err))
		}
	}
}

func (t *streamable) resume(ctx context.Context, at *cursor, header http.Header) (body io.ReadCloser, err error) {
	header.Set(spec.HeaderLastEventID, at.lastID)
	for range maxFailedResumes {
		if err := chans.Sleep(ctx, at.retry); err != nil {
			return nil, err
		}
		body, err = t.openEvents(ctx, header)
		if err == nil || permanent(err) {
			break
		}
	}
	return body, err
}

func finishStream(body io.ReadCloser, abort context.CancelFunc) {
	defer abort()
	defer time.AfterFunc(streamTail, abort).Stop()
	_, _ = io.Copy(io.Discard, body)
	body.Close()
}

// withoutUnusableTools drops the tools whose x-mcp-header annotations break the rules, as a client must.
func (t *streamable) withoutUnusableTools(list rawjson.Object) rawjson.Object {
	if !bytes.Contains(list.Get("tools"), []byte("x-mcp-header")) {
		return list
	}
	usable := slices.DeleteFunc(rawjson.Items(list.Get("tools")), func(item rawjson.Value) bool {
		tool := rawjson.Members(item)
		err := mcp.CheckHeaderAnnotations(tool.Get("inputSchema"))
		if err != nil {
			slog.Warn("left out a tool", "upstream", t.conn.config.Name, "tool", tool.Text("name"), "reason", err)
		}
		return err != nil
	})
	return list.With("tools", rawjson.Array(usable...))
}
