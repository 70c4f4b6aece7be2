package search_test

import (
	"strings"
	"testing"

	"toolfunnel/gateway/search"
)

var toolbox = []search.Document{
	{Name: "word-stats", Source: "text", Description: "Count the words of a text.", Builtin: true},
	{Name: "tf_list", Source: "management", Description: "List the gateway's own hooks.", Builtin: true},
	{Name: "get_issue", Source: "forge", Description: "Get an issue."},
	{Name: "create_issue", Source: "forge", Description: "Create an issue."},
	{Name: "update_issue", Source: "forge", Description: "Update an issue.",
		Schema: []byte(`{"properties":{"state":{"enum":["open","frozen"]}}}`)},
	{Name: "get_file_content", Source: "forge", Description: "Get the content of a file, page by page."},
	{Name: "list_merge_requests", Source: "forge"},
	{Name: "create_merge_request", Source: "forge"},
	{Name: "approve_merge_request", Source: "forge"},
	{Name: "retrieve_page", Source: "wiki", Description: "Retrieve a page."},
	{Name: "update_page", Source: "wiki", Description: "Update a page's text."},
	{Name: "poll_stats", Source: "monitor", Description: "Poll the system's stats."},
	{Name: "click", Source: "fox", Description: "Click an element."},
	{Name: "hover", Source: "fox", Description: "Hover an element with the mouse."},
	{Name: "screenshot", Source: "fox", Description: "Take a screenshot."},
	{Name: "console_messages", Source: "fox", Description: "List the console's messages."},
	{Name: "click", Source: "owl", Description: "Click an element, or a button."},
	{Name: "hover", Source: "owl", Description: "Hover an element."},
	{Name: "screenshot", Source: "owl", Description: "Take a screenshot."},
	{Name: "audit", Source: "owl", Description: "Audit accessibility."},
}

func shortlisted(inUse []string, queries ...string) (steps []string) {
	index := search.NewIndex(toolbox,
		search.Source{ID: "forge"}, search.Source{ID: "wiki"}, search.Source{ID: "fox"}, search.Source{ID: "owl"})
	for _, list := range index.Shortlists(queries, func(int) bool { return true }, inUse) {
		var names []string
		for _, d := range list.Likely {
			names = append(names, toolbox[d].Source+"/"+toolbox[d].Name)
		}
		steps = append(steps, strings.Join(names, " "))
	}
	return steps
}

func TestShortlistStartsWith(t *testing.T) {
	for query, want := range map[string]string{
		"frozen issue":          "forge/update_issue",
		"reopen issue":          "forge/update_issue",
		"wiki get page content": "wiki/retrieve_page",
		"read page text":        "wiki/retrieve_page",
		"approve MR":            "forge/approve_merge_request",
		"count words":           "text/word-stats",
		"list hooks":            "management/tf_list",
	} {
		if got, _, _ := strings.Cut(shortlisted(nil, query)[0], " "); got != want {
			t.Errorf("%q gave %q first, want %s", query, got, want)
		}
	}
}

func TestShortlistHasNoFiller(t *testing.T) {
	for query, want := range map[string]string{
		"post message to Slack channel": "",
		"list calendar events":          "",
		"jira create issue":             "forge/create_issue",
		"poll system stats":             "monitor/poll_stats",
		"":                              "",
	} {
		if got := shortlisted(nil, query)[0]; got != want {
			t.Errorf("%q gave %q, want %q", query, got, want)
		}
	}
}

func TestOneTaskGetsOneOfTwins(t *testing.T) {
	for _, test := range []struct {
		inUse         []string
		queries, want string
	}{
		{nil, "take a screenshot,console messages", "fox/screenshot,fox/console_messages"},
		{nil, "take a screenshot,audit accessibility", "owl/screenshot,owl/audit"},
		{[]string{"fox"}, "take a screenshot,audit accessibility", "fox/screenshot,owl/audit"},
		{[]string{"fox"}, "take a screenshot,owl take a screenshot", "owl/screenshot,owl/screenshot"},
	} {
		steps := shortlisted(test.inUse, strings.Split(test.queries, ",")...)
		for i, want := range strings.Split(test.want, ",") {
			twin := map[string]string{"fox": "owl/", "owl": "fox/"}[want[:3]]
			if !strings.HasPrefix(steps[i], want) || strings.Contains(steps[i], twin) {
				t.Errorf("%v gave %q", test, steps)
			}
		}
	}
}
