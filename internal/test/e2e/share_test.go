package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// sharedHome has the fixture as the shared upstream "up".
func sharedHome(t *testing.T, fields M, flags ...string) (*harness.Home, M) {
	h := harness.NewHome(t)
	entry := h.FixtureEntry("up", flags...)
	entry["share"] = true
	entry["maxConcurrent"] = 100 // these tests overlap calls on purpose
	for name, value := range fields {
		entry[name] = value
	}
	h.Upstream(entry)
	return h, entry
}

type toolRunner interface {
	Run(name string, args any) harness.Result
}

func sharedPID(c toolRunner) int { return int(c.Run("up_whoami", M{}).OK().JSON().Get("pid").Int()) }

func hostPID(h *harness.Home) int {
	return int(h.Try("status", "--json").JSON().Get("clients.#.upstreams.0.host|0").Int())
}

func killProcess(t *testing.T, pid int) {
	t.Helper()
	process, err := os.FindProcess(pid)
	if pid <= 0 || err != nil || process.Kill() != nil {
		t.Fatalf("cannot kill process %d", pid)
	}
}

func awaitGone(t *testing.T, pid int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("process ", pid, " has ended"), func() bool { return !harness.Alive(pid) })
}

// beginShared starts a call and waits until the server has had count calls.
func beginShared(t *testing.T, h *harness.Home, c *harness.Client, tool string, args M, count int) (int, func() gjson.Result) {
	t.Helper()
	id, wait := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": tool, "args": args}})
	harness.Eventually(t, "the call has arrived", func() bool { return len(h.Received("up", "tools/call")) >= count })
	return id, wait
}

func TestClientsOfAnyKindShareOneProcess(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"legacy": nil, "modern": {"-modern"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, _ := sharedHome(t, nil, flags...)
			first := h.Connect()
			pid, host := sharedPID(first), hostPID(h)
			modern := h.Connect(harness.Options{Version: harness.Modern, Answer: harness.Approving})
			server := h.Serve()
			clients := []toolRunner{first, modern, server.Connect(harness.Options{}, ""), server.Connect(harness.Options{Version: harness.Modern}, "")}
			var calls sync.WaitGroup
			for i, c := range clients {
				calls.Go(func() {
					harness.Equal(t, sharedPID(c), pid)
					for n := range 20 {
						own := fmt.Sprintf(`{"client":%d,"n":%d,"big":9007199254740993}`, i, n)
						harness.Equal(t, c.Run("up_echo", harness.Raw(own)).OK().Text(), own)
					}
				})
			}
			calls.Wait()
			modern.Run("up_reply", M{"error": M{"code": -32050, "message": "no luck", "data": M{"why": 1}}}).Fails("no luck", "-32050", `{"why":1}`)
			first.Run("up_grow", M{"name": "zebra"}).OK()
			first.Run("up_zebra", M{}).OK()
			modern.Run("up_zebra", M{}).OK()
			h.Run("upstreams", "test", "up")
			harness.Contains(t, h.Run("doctor").Stdout, ", shared")
			harness.Contains(t, h.Run("status").Stdout, fmt.Sprintf("(pid %d, shared)", pid))

			killProcess(t, first.Cmd.Process.Pid)
			harness.Equal(t, sharedPID(modern), pid)
			harness.Equal(t, len(h.Received("up", "start")), 1)
			modern.Close()
			server.Stop()
			left := time.Now()
			awaitGone(t, pid)
			awaitGone(t, host)
			harness.Equal(t, time.Since(left) < 30*time.Second, true)
		})
	}
}

func TestOnlyLaunchesThatAreAlikeShare(t *testing.T) {
	t.Parallel()
	h, entry := sharedHome(t, M{"cwd": "${PROJECT_DIR}", "env": M{"FLAVOUR": "${env:TASTE:-plain}"}})
	h.Env = append(h.Env, "INHERITED=from-the-first")
	a, b := h.Connect(), h.Connect()
	pid := sharedPID(a)
	harness.Equal(t, sharedPID(b), pid)
	harness.Equal(t, b.Run("up_whoami", M{"variable": "INHERITED"}).Variable(), "from-the-first")
	h.Env = append(h.Env, "TASTE=sweet", "INHERITED=from-the-third")
	sweet := h.Connect()
	harness.Equal(t, sweet.Run("up_whoami", M{"variable": "FLAVOUR"}).Variable(), "sweet")
	harness.Equal(t, sweet.Run("up_whoami", M{"variable": "INHERITED"}).Variable(), "from-the-third")
	h.Project = h.User
	harness.Equal(t, h.Connect().Run("up_whoami", M{}).JSON().Get("dir").Str, h.User)
	harness.Equal(t, len(h.Received("up", "start")), 3)

	entry["env"] = M{"FLAVOUR": "edited"}
	h.Upstream(entry)
	harness.Equal(t, a.Run("up_whoami", M{"variable": "FLAVOUR"}).Variable(), "edited")
	harness.Equal(t, sharedPID(sweet), sharedPID(a))
	awaitGone(t, pid)

	h.Run("upstreams", "set", "up", "--share=false", "--no-test")
	harness.Equal(t, sharedPID(a) != sharedPID(b), true)
	harness.Contains(t, h.Run("upstreams", "set", "up", "--share", "--max-concurrent", "2", "--no-test").Stderr, "share its state", "once for each project")
	harness.Equal(t, sharedPID(a), sharedPID(b))
	harness.Equal(t, gjson.Get(h.Read("mcp/expose.json"), "upstreams.0.maxConcurrent").Int(), 2)
	harness.Contains(t, h.Try("upstreams", "set", "up", "--max-concurrent", "-1").Stderr, "cannot be negative")
	harness.Contains(t, h.Try("upstreams", "add", "far", "http://127.0.0.1:1/mcp", "--share", "--no-test").Stderr, "local server")
}

func TestTokensOfWhoeverStartedASharedServerStayIn(t *testing.T) {
	t.Parallel()
	const token = "planted-7Hq2-token-9Zx41"
	h, _ := sharedHome(t, nil)
	other := h.Connect()
	h.Env = append(h.Env, "STARTERS_API_TOKEN="+token)
	sharedPID(h.Connect())
	got := other.Run("up_whoami", M{"variable": "STARTERS_API_TOKEN"}).OK()
	harness.Equal(t, got.Variable(), token)
	harness.Lacks(t, got.Raw, token)
}

func TestSharedProgressCancellationAndSubscriptionsAreEachClientsOwn(t *testing.T) {
	t.Parallel()
	h, _ := sharedHome(t, nil, "-asking", "-extras")
	a, b := h.Connect(), h.Connect()
	release := filepath.Join(h.User, "release")
	begin := func(c *harness.Client, steps int) (int, func() gjson.Result) {
		return c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "_meta": M{"progressToken": "same"},
			"arguments": M{"name": "up_sleep", "args": M{"steps": steps, "until": release}}})
	}
	id, _ := begin(a, 2)
	_, wait := begin(b, 3)
	harness.Eventually(t, "both have progress", func() bool {
		return len(a.Unasked("notifications/progress")) == 2 && len(b.Unasked("notifications/progress")) == 3
	})
	a.Notify("notifications/cancelled", M{"requestId": id})
	harness.Eventually(t, "the server hears of it", func() bool { return len(h.Received("up", "notifications/cancelled")) == 1 })
	h.Write(release, "")
	harness.Contains(t, wait().Raw, "slept")
	harness.Equal(t, len(a.Unasked("notifications/progress")), 2)

	const updated = "notifications/resources/updated"
	readme := M{"uri": "note://readme"}
	a.Request("resources/subscribe", readme)
	b.Run("up_touch", readme).OK()
	a.Next(updated)
	harness.Equal(t, len(b.Unasked(updated)), 0)
	b.Request("resources/subscribe", readme)
	a.Request("resources/unsubscribe", readme)
	a.Run("up_touch", readme).OK()
	b.Next(updated)
	harness.Equal(t, len(a.Unasked(updated)), 0)
	harness.Equal(t, len(h.Received("up", "resources/unsubscribe")), 0)
	b.Close()
	harness.Eventually(t, "the last one's leaving unsubscribes", func() bool { return len(h.Received("up", "resources/unsubscribe")) == 1 })
}

func TestSharedQuestionsAreNeverGuessed(t *testing.T) {
	t.Parallel()
	h, entry := sharedHome(t, nil, "-asking")
	connect := func(name, version string) *harness.Client {
		return h.Connect(harness.Options{Version: version, Answer: func(_ string, params gjson.Result) any {
			harness.Equal(t, params.Get("message").Str, "for "+name)
			return M{"action": "accept", "content": M{"by": name}}
		}})
	}
	a, b := connect("a", harness.Legacy), connect("b", harness.Modern)
	harness.Contains(t, a.Run("up_ask", M{"message": "for a"}).Text(), `"by":"a"`)
	harness.Contains(t, b.Run("up_ask", M{"message": "for b"}).Text(), `"by":"b"`)
	harness.Contains(t, h.Connect().Run("up_ask", M{"message": "for nobody"}).Text(), "does not support")

	release := filepath.Join(h.User, "release")
	_, wait := beginShared(t, h, a, "up_sleep", M{"until": release}, 4)
	harness.Contains(t, a.Run("up_ask", M{"message": "for a"}).Text(), `"by":"a"`)
	harness.Contains(t, b.Run("up_ask", M{"message": "for b"}).Text(), "cannot be tied", "maxConcurrent")
	h.Write(release, "")
	wait()

	entry["maxConcurrent"] = 1
	h.Upstream(entry)
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() { harness.Contains(t, a.Run("up_ask", M{"message": "for a"}).Text(), `"by":"a"`) })
		calls.Go(func() { harness.Contains(t, b.Run("up_ask", M{"message": "for b"}).Text(), `"by":"b"`) })
	}
	calls.Wait()

	// A server that asks about a call which was cancelled must not reach whoever calls next.
	late, done := filepath.Join(h.User, "late"), filepath.Join(h.User, "done")
	id, _ := beginShared(t, h, a, "up_ask", M{"message": "for a", "until": late}, 27)
	a.Notify("notifications/cancelled", M{"requestId": id})
	_, wait = beginShared(t, h, b, "up_sleep", M{"until": done}, 28)
	h.Write(late, "")
	harness.Eventually(t, "it is refused", func() bool {
		answers := h.Received("up", "")
		return strings.Contains(answers[len(answers)-1].Raw, "cannot be tied")
	})
	h.Write(done, "")
	harness.Contains(t, wait().Raw, "slept")
}

func TestClientsWithOtherRootsDoNotShareAServerThatAsksForThem(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"at its start": {"-asking", "-early-roots"}, "in a call": {"-asking"}} {
		t.Run(name, func(t *testing.T) {
			harness.Eras(t, func(t *testing.T, version string) {
				h, _ := sharedHome(t, nil, flags...)
				var folders sync.Map
				connect := func(name, folder string) *harness.Client {
					folders.Store(name, folder)
					return h.Connect(harness.Options{Version: version, Capabilities: M{"roots": M{"listChanged": true}},
						Answer: func(string, gjson.Result) any {
							uri, _ := folders.Load(name)
							return M{"roots": []M{{"uri": uri}}}
						}})
				}
				serverOf := func(c *harness.Client, want string) int64 {
					t.Helper()
					got := c.Run("up_roots", M{}).OK().JSON()
					harness.Equal(t, harness.Join(got.Get("roots")), want)
					return got.Get("pid").Int()
				}
				a, b, twin, none := connect("a", "file:///a"), connect("b", "file:///b"), connect("twin", "file:///a"), h.Connect()
				if name == "in a call" { // roots that nobody has asked for keep nobody apart
					harness.Equal(t, sharedPID(a), sharedPID(b))
				}
				ofA, ofB := serverOf(a, "file:///a"), serverOf(b, "file:///b")
				serverOf(none, "")
				harness.Equal(t, serverOf(twin, "file:///a"), ofA)
				if version == harness.Legacy {
					folders.Store("twin", "file:///b")
					twin.Notify("notifications/roots/list_changed", M{})
					harness.Eventually(t, "it has moved", func() bool { return int64(sharedPID(twin)) == ofB })
				}
				harness.Equal(t, serverOf(a, "file:///a"), ofA)
			})
		})
	}
}

func TestSharedFilesystemServerGivesEachClientItsOwnRoots(t *testing.T) {
	harness.Eras(t, filesystemServerGivesEachClientItsOwnRoots)
}

func filesystemServerGivesEachClientItsOwnRoots(t *testing.T, version string) {
	h := harness.NewHome(t)
	h.Upstream(M{"id": "files", "share": true, "command": "node", "args": []string{harness.NPM(t, "@modelcontextprotocol/server-filesystem/dist/index.js")}})
	var clients sync.WaitGroup
	for own, other := range map[string]string{h.User: h.Project, h.Project: h.User} {
		c := h.Connect(harness.Options{Version: version, Capabilities: M{"roots": M{}}, Answer: func(string, gjson.Result) any {
			return M{"roots": []M{{"uri": "file://" + own}}}
		}})
		clients.Go(func() {
			harness.Eventually(t, "it has the roots", func() bool {
				allowed := c.Run("files_list_allowed_directories", M{}).OK().Text()
				harness.Lacks(t, allowed, other)
				return strings.Contains(allowed, own)
			})
			c.Run("files_read_text_file", M{"path": filepath.Join(other, ".keep")}).Fails("Access denied")
		})
	}
	clients.Wait()
}

func TestKilledHostFailsItsCallsOnceAndIsReplaced(t *testing.T) {
	t.Parallel()
	h, _ := sharedHome(t, nil, "-stubborn")
	a, b := h.Connect(), h.Connect()
	pid, host := sharedPID(a), hostPID(h)
	_, wait := beginShared(t, h, b, "up_sleep", M{"ms": 600000}, 2)
	killProcess(t, host)
	harness.Contains(t, wait().Raw, "may have run and is not repeated", "host")
	awaitGone(t, pid)
	harness.Equal(t, sharedPID(b), sharedPID(a))
	harness.Equal(t, len(h.Received("up", "tools/call")), 4)
	harness.Equal(t, hostPID(h) != host, true)
}

func TestSharedUpstreamCrashesRestartsAndIdlesLikeAnyOther(t *testing.T) {
	t.Parallel()
	h, entry := sharedHome(t, nil)
	a, b := h.Connect(), h.Connect()
	sharedPID(b)
	a.Run("up_crash", M{}).Fails("not repeated", "the fixture was told to crash")
	pid := sharedPID(a)
	harness.Eventually(t, "the other has it too", func() bool { return b.Run("up_whoami", M{}).JSON().Get("pid").Int() == int64(pid) })

	harness.Equal(t, strings.Count(h.Run("upstreams", "restart", "up").Stdout, "running"), 2)
	awaitGone(t, pid)
	pid = sharedPID(a)
	harness.Equal(t, sharedPID(b), pid)
	harness.Equal(t, len(h.Received("up", "start")), 3)

	entry["timeoutMs"] = 200
	h.Upstream(entry)
	a.Run("up_sleep", M{"ms": 600000}).Fails("timeoutMs", "timed out")
	delete(entry, "timeoutMs")
	entry["idleStopSeconds"] = 0.2
	h.Upstream(entry)
	awaitGone(t, pid)
	sharedPID(b)

	entry = h.FixtureEntry("up", "-die", "bad key $API_TOKEN")
	entry["share"] = true
	entry["env"] = M{"API_TOKEN": "planted-7Hq2-9Zx41"}
	h.Upstream(entry)
	harness.Lacks(t, a.Run("up_echo", M{}).Fails("could not start", "bad key").Raw, "planted")
	h.Upstream(M{"id": "up", "share": true, "command": filepath.Join(h.User, "absent")})
	harness.Contains(t, h.Try("upstreams", "test", "up").Stderr, "does not exist")
}

func TestWithoutAHostEachClientRunsItsOwnCopy(t *testing.T) {
	t.Parallel()
	h, _ := sharedHome(t, nil)
	h.Write("run", "a file, where the folder should be")
	a, b := h.Connect(), h.Connect()
	harness.Equal(t, sharedPID(a) != sharedPID(b), true)
	harness.Contains(t, a.Stderr(), "own copy", "no host could be started")
	harness.Contains(t, h.Try("doctor").Stdout, "not shared", "no host could be started")

	other := h.Try("share-host", "share-0", h.Dir)
	harness.Equal(t, other.Code, 1)
	harness.Contains(t, other.Stdout, "another version")
}

func TestMaxConcurrentQueuesCalls(t *testing.T) {
	t.Parallel()
	for _, shared := range []bool{true, false} {
		t.Run(fmt.Sprint("shared ", shared), func(t *testing.T) {
			t.Parallel()
			h, _ := sharedHome(t, M{"share": shared, "maxConcurrent": 1})
			a := h.Connect()
			b := a
			if shared {
				b = h.Connect()
			}
			sharedPID(b)
			release := filepath.Join(h.User, "release")
			beginShared(t, h, a, "up_sleep", M{"until": release}, 2)
			id, _ := beginShared(t, h, b, "up_echo", M{"text": "withdrawn"}, 2)
			_, wait := beginShared(t, h, b, "up_echo", M{"text": "queued"}, 2)
			time.Sleep(300 * time.Millisecond)
			b.Notify("notifications/cancelled", M{"requestId": id})
			time.Sleep(time.Second)
			harness.Equal(t, len(h.Received("up", "tools/call")), 2)
			h.Write(release, "")
			harness.Contains(t, wait().Raw, "queued")
			harness.Equal(t, len(h.Received("up", "tools/call")), 3)
		})
	}
}

func TestANewlySharedServerInheritsNothing(t *testing.T) {
	t.Parallel()
	h, _ := sharedHome(t, nil)
	h.Env = append(h.Env, "AWS_PROFILE=prod")
	harness.Contains(t, h.Try("doctor").Stdout, "environment of the one that started it", "--inherit-env=false")
	h.Run("upstreams", "set", "up", "--share=false")
	harness.Contains(t, h.Run("upstreams", "set", "up", "--share").Stderr, "only the basics")
	harness.Equal(t, h.Connect().Run("up_whoami", M{"variable": "AWS_PROFILE"}).OK().Variable(), "")
	harness.Lacks(t, h.Run("doctor").Stdout, "inherit-env")
}

func TestFourWritersLoseNothingInOneMemoryServer(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("upstreams", "add", "memory", "--share", "--no-test", "--env", "MEMORY_FILE_PATH="+filepath.Join(h.User, "graph.jsonl"),
		"--", "node", harness.NPM(t, "@modelcontextprotocol/server-memory/dist/index.js"))
	clients := []*harness.Client{h.Connect(), h.Connect(), h.Connect(), h.Connect()}
	var writes sync.WaitGroup
	for n := range 100 {
		entity := M{"name": fmt.Sprint("entity ", n), "entityType": "test", "observations": []string{}}
		writes.Go(func() { clients[n%4].Run("memory_create_entities", M{"entities": []M{entity}}).OK() })
	}
	writes.Wait()
	harness.Equal(t, clients[0].Run("memory_read_graph", M{}).OK().JSON().Get("entities.#").Int(), 100)
}

func TestSecretsPinsAndWrapOfASharedUpstream(t *testing.T) {
	t.Parallel()
	h, _ := sharedHome(t, M{"holdChanged": true, "env": M{"API_TOKEN": "${secret:key}"}})
	h.Run("secrets", "use", "file")
	a, b := h.Connect(), h.Connect()
	pid := 0
	for _, value := range []string{"first-7Hq2-9Zx41", "second-7Hq2-9Zx41"} {
		harness.Equal(t, h.Feed(value, "secrets", "set", "key").Code, 0)
		harness.Equal(t, a.Run("up_whoami", M{"variable": "API_TOKEN"}).OK().Variable(), value)
		harness.Equal(t, sharedPID(a) != pid, true)
		pid = sharedPID(b)
		harness.Equal(t, sharedPID(a), pid)
	}
	wrapped := h.Connect(harness.Options{Args: []string{"--wrap", "up"}})
	harness.Equal(t, wrapped.Call("whoami", M{}).OK().JSON().Get("pid").Int(), int64(pid))

	a.Run("up_grow", M{"name": "zebra"}).OK()
	harness.Eventually(t, "the other client has heard of the tool", func() bool {
		return strings.Contains(b.Run("up_zebra", M{}).Fails().Text(), "review") // until then it is unknown
	})
	h.Run("upstreams", "review", "up", "--accept")
	b.Run("up_zebra", M{}).OK()
}
