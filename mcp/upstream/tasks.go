package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

const tasksExtension = "io.modelcontextprotocol/tasks"

// A task is asked about as often as its server suggests, within these bounds.
const (
	minPollInterval     = 50 * time.Millisecond
	defaultPollInterval = time.Second
	maxPollInterval     = 10 * time.Second
)

// callAndWait is Call for a caller that takes no task: if the server starts one, it gives that task's result.
func (c *Conn) callAndWait(ctx context.Context, call Call) (rawjson.Object, error) {
	isModern := c.Server().Modern()
	if isModern {
		call.Params = call.Params.Without("task") // there the server decides
	}
	result, err := c.send(ctx, call)
	if isModern && demandsTasks(err) { // it has refused the call, so nothing has run
		call.declaresTasks = true
		result, err = c.send(ctx, call)
	}
	task := result
	if !isModern {
		task = result.Object("task")
	}
	if isTask := call.Params.Has("task") || result.Text("resultType") == "task"; !isTask || !task.Has("taskId") {
		return result, err
	}
	followUp := Call{
		Params: task.Only("taskId"), Caller: call.Caller, Timeout: call.Timeout, ClientID: call.ClientID, declaresTasks: true,
	}
	result, err = c.await(ctx, followUp, task)
	if err != nil {
		go c.cancelTask(followUp)
	}
	return result, err
}

func demandsTasks(err error) bool {
	answer, answered := errors.AsType[*mcp.Error](err)
	return answered && rawjson.Members(answer.Data).Object("requiredCapabilities").Object("extensions").Has(tasksExtension)
}

func withTasks(capabilities rawjson.Value) rawjson.Value {
	members := rawjson.Members(capabilities)
	extensions := members.Object("extensions").With(tasksExtension, rawjson.EmptyObject)
	return members.With("extensions", extensions.Value()).Value()
}

// await polls a task until it has ended. followUp is a request about it, less its method.
func (c *Conn) await(ctx context.Context, followUp Call, task rawjson.Object) (result rawjson.Object, err error) {
	ask := func(method string, more ...rawjson.Member) (rawjson.Object, error) {
		request := followUp
		request.Method = method
		request.Params = slices.Concat(request.Params, more)
		return c.send(ctx, request)
	}
	answered := map[string]bool{}
	for round := 1; ; round++ {
		if task.Text("status") == "working" || round > 1 {
			if followUp.Caller != nil {
				progress := rawjson.Of("progress", round, "message", task.Get("statusMessage"))
				followUp.Caller.Notify("notifications/progress", progress)
			}
			if err := chans.Sleep(ctx, pollInterval(task)); err != nil {
				return nil, err
			}
		}
		task, err = ask("tasks/get")
		switch status := task.Text("status"); {
		case err != nil:
			return nil, err
		case status == "working":
		case !c.Server().Modern(): // tasks/result brings its questions too
			result, err := ask("tasks/result")
			return mcp.WithMeta(result, result.Object("_meta").Without("io.modelcontextprotocol/related-task")), err
		case status != "input_required":
			return outcomeOf(task)
		default:
			responses, err := gatherInput(ctx, followUp.Caller, newQuestions(task.Object("inputRequests"), answered))
			if err == nil && responses != nil {
				_, err = ask("tasks/update", rawjson.Member{Name: "inputResponses", Value: responses})
			}
			if err != nil {
				return nil, err
			}
		}
	}
}

// newQuestions leaves out the questions that an earlier poll has brought, and marks the others.
func newQuestions(questions rawjson.Object, answered map[string]bool) (fresh rawjson.Object) {
	for _, question := range questions {
		if !answered[question.Name] {
			fresh = append(fresh, question)
			answered[question.Name] = true
		}
	}
	return fresh
}

func pollInterval(task rawjson.Object) time.Duration {
	suggested, _ := time.ParseDuration(cmp.Or(string(task.Get("pollIntervalMs")), string(task.Get("pollInterval"))) + "ms")
	return min(max(cmp.Or(suggested, defaultPollInterval), minPollInterval), maxPollInterval)
}

// outcomeOf reads a modern task that has ended.
func outcomeOf(task rawjson.Object) (rawjson.Object, error) {
	var failure mcp.Error
	switch {
	case task.Text("status") == "completed":
		return withoutEraFields(task.Object("result")), nil
	case task.Has("error") && rawjson.Unmarshal(task.Get("error"), &failure) == nil:
		return nil, &failure
	}
	return nil, errors.New(strings.TrimSpace(fmt.Sprintf("its task ended as %.40q. %s", task.Text("status"),
		task.Text("statusMessage"))))
}

// cancelTask is best effort: the task may have ended.
func (c *Conn) cancelTask(followUp Call) {
	followUp.Method = "tasks/cancel"
	followUp.Caller = nil
	followUp.Timeout = c.config.RequestTimeout
	_, _ = c.send(c.ctx, followUp)
}
