package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// endpoint runs in simulated time, since the limits under test are minutes long.
type endpoint struct {
	*HTTP
	closed atomic.Int32
}

type sleeper struct{ closed *atomic.Int32 }

func (sleeper) Describe(context.Context, *Request) (mcp.Server, error) { return mcp.Server{}, nil }
func (sleeper) Info() rawjson.Value                                    { return nil }
func (sleeper) Notified(string, rawjson.Object)                        {}
func (sleeper) ServesLegacy() bool                                     { return true }
func (s sleeper) Close()                                               { s.closed.Add(1) }

func (sleeper) Handle(ctx context.Context, req *Request) (rawjson.Object, error) {
	length, _ := time.ParseDuration(req.Method)
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return rawjson.Object{}, nil
}

func withEndpoint(t *testing.T, test func(*testing.T, *endpoint)) {
	synctest.Test(t, func(t *testing.T) {
		e := new(endpoint)
		e.HTTP = NewHTTP(func(string) {})
		defer e.Close(t.Context())
		test(t, e)
	})
}

func (e *endpoint) call(subject, session, method string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"`+method+`"}`))
	r.Header.Set("Content-Type", mcp.MediaJSON)
	r.Header.Set("Accept", mcp.MediaJSON+", "+mcp.MediaEvents)
	r.Header.Set(spec.HeaderSessionID, session)
	w := httptest.NewRecorder()
	e.Serve(w, r, Peer{Owner: subject, NewHandler: func(*Session) Handler { return sleeper{&e.closed} }})
	return w
}

func (e *endpoint) start(subject string) string {
	return e.call(subject, "", "initialize").Header().Get(spec.HeaderSessionID)
}

func TestIdleSessionsExpireAndBusyOnesStay(t *testing.T) {
	withEndpoint(t, func(t *testing.T, e *endpoint) {
		idle := e.start("ann")
		busy := e.start("ann")
		if body := e.call("ann", busy, "2h").Body.String(); !strings.HasPrefix(body, ":\n\n") || !strings.Contains(body, `"result"`) {
			t.Errorf("a long call got no keep-alives, or no result: %.40q", body)
		}
		if status := e.call("ann", idle, "ping").Code; status != http.StatusNotFound || e.closed.Load() != 1 {
			t.Errorf("the idle session answers %d; %d closed", status, e.closed.Load())
		}
		if status := e.call("ann", busy, "ping").Code; status != http.StatusOK {
			t.Errorf("the busy session answers %d", status)
		}
	})
}

func TestSessionsAreCapped(t *testing.T) {
	withEndpoint(t, func(t *testing.T, e *endpoint) {
		oldest := e.start("ann")
		for range maxSessions - 1 {
			time.Sleep(time.Millisecond)
			e.start("ann")
		}
		if status := e.call("bob", "", "initialize").Code; status != http.StatusServiceUnavailable {
			t.Errorf("a stranger displaced a recent session: %d", status)
		}
		if e.start("ann") == "" || e.call("ann", oldest, "ping").Code != http.StatusNotFound {
			t.Error("a subject's oldest idle session did not give way to its new one")
		}
		time.Sleep(abandonedAfter + time.Second)
		started := e.start("bob")
		if sessions, _ := e.Stats(); started == "" || sessions != maxSessions {
			t.Errorf("an abandoned session did not give way: there are %d", sessions)
		}
	})
}

func TestCloseAnswersEveryRequest(t *testing.T) {
	withEndpoint(t, func(t *testing.T, e *endpoint) {
		quick := make(chan string)
		slow := make(chan string)
		go func() { quick <- e.call("", e.start(""), "1s").Body.String() }()
		go func() { slow <- e.call("", "", "1h").Body.String() }()
		synctest.Wait()
		grace, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		e.Close(grace)
		if body := <-quick; !strings.Contains(body, `"result"`) {
			t.Errorf("the quick call got %s", body)
		}
		if body := <-slow; !strings.Contains(body, "session ended") {
			t.Errorf("the slow call got %s", body)
		}
		if status := e.call("", "", "ping").Code; status != http.StatusServiceUnavailable || e.closed.Load() != 2 {
			t.Errorf("after Close: %d, with %d handlers closed", status, e.closed.Load())
		}
	})
}

type holder struct {
	sleeper
	holds *atomic.Bool
}

func (h holder) HoldsProcesses() bool { return h.holds.Load() }
func (h holder) StopProcesses()       { h.holds.Store(false) }

func TestOnlyAClientsNewestIdleSessionsKeepTheirProcesses(t *testing.T) {
	withEndpoint(t, func(t *testing.T, e *endpoint) {
		owners := []string{"bob", "ann", "ann", "ann", "ann", "ann", "ann"}
		holds := make([]atomic.Bool, len(owners))
		for i, owner := range owners {
			holds[i].Store(true)
			peer := Peer{Owner: owner, NewHandler: func(*Session) Handler { return holder{sleeper{&e.closed}, &holds[i]} }}
			entry, _ := e.enter(peer, sessionKey{id: fmt.Sprint(i)}, true)
			e.leave(entry)
			time.Sleep(time.Millisecond)
		}
		time.Sleep(2 * idleAfter)
		for i, want := range []bool{true, false, false, true, true, true, true} {
			if holds[i].Load() != want {
				t.Errorf("session %d holds its processes: %v", i, !want)
			}
		}
	})
}
