//go:build unix

package pool

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/test/harness"
	"toolfunnel/mcp/upstream"
)

type M = harness.M

func TestMain(m *testing.M) { harness.Main(m) }

// testPool is a pool with one upstream, "up", which runs the fixture.
type testPool struct {
	*Pool
	files *harness.Home
	t     *testing.T
}

func newTestPool(t *testing.T, flags ...string) *testPool {
	t.Parallel()
	p := &testPool{files: harness.NewHome(t), t: t}
	h, err := home.Open(p.files.Dir)
	if err != nil {
		t.Fatal(err)
	}
	p.Pool = New(h, Options{ProjectDir: p.files.Project})
	t.Cleanup(p.Close)
	p.configure(flags...)
	return p
}

// configure gives the pool a new entry for the upstream, as a reload does.
func (p *testPool) configure(flags ...string) {
	entry := p.files.FixtureEntry("up", flags...)
	u := &home.Upstream{ID: "up", Command: entry["command"].(string), Args: entry["args"].([]string)}
	p.Sync([]*home.Upstream{u}, rawjson.Of("name", "test", "version", "1").Value(), "")
}

func (p *testPool) member() *Member { return p.Members()[0] }

func (p *testPool) starts() int { return len(p.files.Received("up", "start")) }

// call returns the text of the tool's result.
func (p *testPool) call(tool string, arguments M) (string, error) {
	params := rawjson.Members(rawjson.Value(harness.JSON(M{"name": tool, "arguments": arguments})))
	result, err := p.member().Call(p.t.Context(), upstream.Call{Method: "tools/call", Params: params})
	return gjson.GetBytes(result.Value(), "content.0.text").Str, err
}

// pid is that of the process that answers a call now.
func (p *testPool) pid() int {
	p.t.Helper()
	text, err := p.call("whoami", M{})
	if err != nil {
		p.t.Fatal(err)
	}
	return int(gjson.Get(text, "pid").Int())
}

// hold keeps a call in flight until finish, which checks that it has succeeded.
func (p *testPool) hold() (finish func()) {
	signal := filepath.Join(p.files.Project, "finish")
	before := len(p.files.Received("up", "tools/call"))
	done := make(chan error, 1)
	go func() {
		_, err := p.call("sleep", M{"until": signal})
		done <- err
	}()
	harness.Eventually(p.t, "the call has arrived", func() bool { return len(p.files.Received("up", "tools/call")) > before })
	return func() {
		p.t.Helper()
		p.files.Write(signal, "")
		harness.Equal(p.t, <-done, nil)
	}
}

func (p *testPool) awaitEnd(pid int) {
	p.t.Helper()
	harness.Eventually(p.t, "the server has ended", func() bool { return !harness.Alive(pid) })
}

func TestTheFirstCallsStartOneProcessBetweenThem(t *testing.T) {
	p := newTestPool(t)
	harness.Equal(t, p.member().Status().State, Stopped)
	failures := make(chan error, 8)
	for range cap(failures) {
		go func() {
			_, err := p.call("echo", M{})
			failures <- err
		}()
	}
	for range cap(failures) {
		harness.Equal(t, <-failures, nil)
	}
	harness.Equal(t, p.starts(), 1)
	status := p.member().Status()
	harness.Equal(t, status.State, Running)
	harness.Equal(t, status.PID, p.pid())
}

func TestACrashFailsItsCallOnceAndTheNextCallStartsAnew(t *testing.T) {
	p := newTestPool(t)
	if _, err := p.call("crash", M{}); err == nil {
		t.Fatal("the call succeeded")
	}
	harness.Eventually(t, "it shows as failed", func() bool { return p.member().Status().State == Failed })
	harness.Equal(t, p.member().Status().Problem.Code, Crashed)
	p.pid()
	harness.Equal(t, p.starts(), 2)
	harness.Equal(t, len(p.files.Received("up", "tools/call")), 2)
}

func TestAServerThatKeepsFailingWaitsUntilItIsStopped(t *testing.T) {
	p := newTestPool(t, "-die", "no licence")
	m := p.member()
	for range freeFailures + 1 {
		if m.Ready(t.Context()) == nil {
			t.Fatal("it started")
		}
	}
	harness.Contains(t, m.Status().Problem.Stderr, "no licence")
	m.mu.Lock()
	harness.Equal(t, m.state.backoff.failures, freeFailures+1)
	m.state.backoff.retryAt = time.Now().Add(time.Hour) // a busy machine could outlast the real second
	m.mu.Unlock()

	starts := p.starts()
	harness.Contains(t, m.Ready(t.Context()).Error(), "not tried again")
	harness.Equal(t, p.starts(), starts)
	harness.Equal(t, m.Stop(), true)
	harness.Lacks(t, m.Ready(t.Context()).Error(), "not tried again")
}

func TestAReloadKeepsAnUnchangedServerAndDrainsAChangedOne(t *testing.T) {
	p := newTestPool(t)
	old := p.pid()
	p.configure()
	harness.Equal(t, p.pid(), old)

	finish := p.hold()
	p.configure("-extras")
	harness.Equal(t, p.pid() == old, false)
	finish()
	p.awaitEnd(old)
}

func TestAnIdleServerStopsButNotDuringACall(t *testing.T) {
	const nanosecond = 1e-9
	p := newTestPool(t)
	first := p.pid()
	p.StopIdle(0)
	p.StopIdle(time.Hour.Seconds())
	finish := p.hold()
	p.StopIdle(nanosecond)
	finish()
	harness.Equal(t, p.pid(), first)

	harness.Eventually(t, "it is stopped", func() bool {
		p.StopIdle(nanosecond)
		return p.member().Status().State == Stopped
	})
	p.awaitEnd(first)
	harness.Equal(t, p.pid() == first, false)
}

func TestAStopDuringTheStartIsNoFailure(t *testing.T) {
	p := newTestPool(t, "-wait-for", filepath.Join(t.TempDir(), "never"))
	ready := make(chan error, 1)
	go func() { ready <- p.member().Ready(t.Context()) }()
	harness.Eventually(t, "the process runs", func() bool { return p.starts() > 0 })
	harness.Equal(t, p.member().Status().State, Starting)
	p.member().Stop()
	harness.Contains(t, (<-ready).Error(), "stopped while it started")
	harness.Equal(t, p.member().Status().State, Stopped)
}

func TestCloseEndsAStubbornServerAndAllowsNoOther(t *testing.T) {
	p := newTestPool(t, "-stubborn")
	pid := p.pid()
	p.Close()
	harness.Equal(t, harness.Alive(pid), false)
	if _, err := p.call("echo", M{}); err == nil {
		t.Error("a closed pool took a call")
	}
	harness.Equal(t, p.starts(), 1)
}
