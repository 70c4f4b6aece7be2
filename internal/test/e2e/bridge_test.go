package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// askingEntry is an upstream that runs the conformance fixture, which asks, logs and announces in one era.
func askingEntry(t *testing.T, id, era string) M {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("needs node")
	}
	script, err := filepath.Abs(harness.Source("internal/test/conformance/fixture.mjs"))
	if err != nil {
		t.Fatal(err)
	}
	return M{"id": id, "command": "node", "args": []string{script, era}}
}

// acrossEras runs test for each era of client against each era of the upstream "up".
func acrossEras(t *testing.T, test func(t *testing.T, home *harness.Home, version string)) {
	harness.Eras(t, func(t *testing.T, version string) {
		for _, era := range []string{"legacy", "modern"} {
			t.Run("to "+era, func(t *testing.T) {
				t.Parallel()
				home := harness.NewHome(t)
				home.Upstream(askingEntry(t, "up", era))
				test(t, home, version)
			})
		}
	})
}

func answeringClient(version string, args ...string) harness.Options {
	return harness.Options{Version: version, Args: args, Capabilities: M{"elicitation": M{}, "sampling": M{}, "roots": M{}},
		Answer: func(method string, params gjson.Result) any {
			return map[string]M{
				"elicitation/create":     {"action": "accept", "content": M{"name": "re: " + params.Get("message").Str}},
				"sampling/createMessage": {"role": "assistant", "model": "test", "content": M{"type": "text", "text": "sampled"}},
				"roots/list":             {"roots": []M{{"uri": "file:///project"}}},
			}[method]
		}}
}

func TestBridgeCarriesQuestionsLogsAndProgress(t *testing.T) {
	acrossEras(t, func(t *testing.T, home *harness.Home, version string) {
		lean := home.Connect(answeringClient(version))
		wrapped := home.Connect(answeringClient(version, "--wrap", "up"))
		for _, result := range []harness.Result{
			lean.Run("up_test_input_required_result_multiple_inputs", M{}), wrapped.Call("test_input_required_result_multiple_inputs", M{}),
		} {
			harness.Contains(t, result.OK().Text(), "re: What is your name?", "sampled", "file:///project")
		}
		harness.Contains(t, lean.Run("up_test_input_required_result_multi_round", M{}).OK().Text(), "re: What is your name?", "re: Which color?")
		harness.Contains(t, lean.Request("prompts/get", M{"name": "up_test_input_required_result_prompt"}).Raw, "re: Which context?")

		run := func(name string, meta M) {
			lean.Request("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": name}, "_meta": meta})
		}
		run("up_test_tool_with_progress", M{"progressToken": "mine"})
		harness.Equal(t, len(lean.Unasked("notifications/progress")), 3)
		harness.Equal(t, lean.Next("notifications/progress").Get("params.progressToken").Str, "mine")
		run("up_test_logging_tool", M{"io.modelcontextprotocol/logLevel": "info"})
		harness.Equal(t, lean.Next("notifications/message").Get("params.data").Str, "logged")
	})
}

func TestBridgeAsksOnlyWhatTheClientCanAnswer(t *testing.T) {
	acrossEras(t, func(t *testing.T, home *harness.Home, version string) {
		client := home.Connect(harness.Options{Version: version, Args: []string{"--wrap", "up"}})
		response := client.Request("tools/call", M{"name": "test_sampling", "arguments": M{"prompt": "hello"}})
		code := response.Get("error.code").Int()
		if code == 0 || version == harness.Modern && code != -32021 {
			t.Errorf("want an error, which for a modern client names the capability: got %s", response.Raw)
		}
		harness.Equal(t, len(client.Unasked("sampling/createMessage")), 0)
	})
}

func TestBridgeCarriesSubscriptionsAndListChanges(t *testing.T) {
	acrossEras(t, func(t *testing.T, home *harness.Home, version string) {
		const uri = "test://watched-resource"
		client := home.Connect(harness.Options{Version: version})
		client.Request("prompts/list", M{})
		if version == harness.Modern {
			client.Begin("subscriptions/listen", M{"notifications": M{"resourceSubscriptions": []string{uri}, "promptsListChanged": true}})
			client.Next("notifications/subscriptions/acknowledged")
		} else {
			harness.Equal(t, client.Request("resources/subscribe", M{"uri": uri}).Get("result").Raw, "{}")
		}
		client.Run("up_test_trigger_resource_update", M{}).OK()
		harness.Equal(t, client.Next("notifications/resources/updated").Get("params.uri").Str, uri)
		client.Run("up_test_trigger_prompt_change", M{}).OK()
		client.Next("notifications/prompts/list_changed")
		harness.Contains(t, client.Request("prompts/list", M{}).Raw, "up_added_")

		completion := client.Request("completion/complete", M{"ref": M{"type": "ref/prompt", "name": "up_test_prompt_with_arguments"}, "argument": M{"name": "arg1", "value": "a"}})
		harness.Equal(t, completion.Get("result.completion.values.0").Str, "a-completed")
		missing := client.Request("resources/read", M{"uri": "test://missing"}).Get("error.code").Int()
		harness.Equal(t, missing == -32602 || missing == -32002 && version == harness.Legacy, true)
	})
}

func TestBridgeKeepsHTTPClientsQuestionsApart(t *testing.T) {
	acrossEras(t, func(t *testing.T, home *harness.Home, version string) {
		server := home.Serve("--wrap", "up")
		// ask leaves a question open, and returns the function that answers it.
		ask := func(name string) func() string {
			client := server.Connect(harness.Options{Version: version, Name: name, Capabilities: M{"elicitation": M{}}}, "")
			params := M{"name": "test_elicitation", "arguments": M{"message": "for " + name}}
			call := client.Begin("tools/call", params)
			question := call.Next()
			harness.Contains(t, question.Raw, "for "+name)
			return func() string {
				reply := M{"action": "accept", "content": M{"username": "from " + name}}
				if version == harness.Legacy {
					client.Send(M{"id": question.Get("id").Value(), "result": reply})
				} else {
					params["inputResponses"] = M{question.Get("result.inputRequests|@keys|0").Str: reply}
					params["requestState"] = question.Get("result.requestState").Str
					call = client.Begin("tools/call", params)
				}
				return call.Next().Get("result.content.0.text").Str
			}
		}
		first := ask("first")
		second := ask("second")
		harness.Contains(t, second(), "from second")
		harness.Contains(t, first(), "from first")
	})
}

func TestBridgeMergesPromptsAndResourcesWithoutStartingUpstreams(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Fixture("a", "-extras")
	home.Fixture("b", "-extras", "-modern")
	warm := home.Connect()
	warm.Request("resources/list", M{})
	warm.Close()
	starts := func() int { return len(home.Received("a", "start")) + len(home.Received("b", "start")) }
	before := starts()

	client := home.Connect()
	harness.Equal(t, harness.Join(client.Request("prompts/list", M{}).Get("result.prompts.#.name")), "a_greet b_greet")
	resources := client.Request("resources/list", M{}).Get("result.resources.#.uri").Array()
	templates := client.Request("resources/templates/list", M{}).Get("result.resourceTemplates.#.uriTemplate").Array()
	harness.Equal(t, starts(), before)
	if len(resources) != 2 || len(templates) != 2 {
		t.Fatalf("resources %v, templates %v", resources, templates)
	}
	for i, id := range []string{"a", "b"} {
		page := templates[i].Str[:len(templates[i].Str)-len("{id}")] + "7"
		for _, uri := range []string{resources[i].Str, page} {
			harness.Equal(t, client.Request("resources/read", M{"uri": uri}).Get("result.contents.0.[uri,text]").Raw, harness.JSON([]string{uri, "read from " + id}))
		}
		harness.Contains(t, client.Request("prompts/get", M{"name": id + "_greet"}).Raw, "greet from "+id)
	}
}
