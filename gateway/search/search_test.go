package search_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"toolfunnel/gateway/search"
)

var catalogue = []search.Document{
	{Name: "read_multiple_files", Source: "disk", Description: "Read a file, and another file. Use read file for one file."},
	{Name: "read_file", Source: "disk", Description: "Return the contents of one."},
	{Name: "write_file", Source: "disk", Description: "Create or overwrite a file."},
	{Name: "createPullRequest", Source: "forge", Description: "Propose a change on GitHub."},
	{Name: "search", Source: "forge", Description: "Search repositories."},
	{Name: "search", Source: "wiki", Description: "Search articles."},
	{Name: "take-screenshot", Source: "browser", Description: "Capture the page.",
		Schema: []byte(`{"type":"object","properties":{"viewportWidth":{"type":"number"}}}`)},
	{Name: "forecast", Source: "sky", Description: "查询城市的天气预报",
		Schema: []byte(`{"properties":{"unit":{"description":"Celsius or Fahrenheit"}}}`)},
	{Name: "who", Source: "system", Schema: []byte(`{"properties":`)},
	{Name: "renderHTMLPage", Source: "browser", Description: "Übersicht aller URLs."},
	{Name: "sum", Source: "math", Description: "Add numbers."},
}

func TestSearchRanksFirst(t *testing.T) {
	index := search.NewIndex(catalogue)
	for query, want := range map[string]string{
		"read_file":                          "disk/read_file",
		" Read-File ":                        "disk/read_file",
		"wiki_search":                        "wiki/search",
		"mcp__wiki__search":                  "wiki/search",
		"who":                                "system/who",
		"please open a pull request for me":  "forge/createPullRequest",
		"github":                             "forge/createPullRequest",
		"writing files":                      "disk/write_file",
		"find a repository":                  "forge/search",
		"screnshot":                          "browser/take-screenshot",
		"save":                               "disk/write_file",
		"mathematics":                        "math/sum",
		"write /home/wiki/articles.txt":      "disk/write_file",
		"celsius":                            "sky/forecast",
		"viewport":                           "browser/take-screenshot",
		"scr":                                "browser/take-screenshot",
		"shot":                               "browser/take-screenshot",
		"file wr":                            "disk/write_file",
		"明天天气":                               "sky/forecast",
		"html":                               "browser/renderHTMLPage",
		"url":                                "browser/renderHTMLPage",
		"übersicht":                          "browser/renderHTMLPage",
		strings.Repeat("add numbers ", 5000): "math/sum",
	} {
		ranked := index.Search(query)
		if len(ranked) == 0 {
			t.Errorf("%.40q found nothing, want %s", query, want)
		} else if first := catalogue[ranked[0]]; first.Source+"/"+first.Name != want {
			t.Errorf("%.40q found %s/%s first, want %s", query, first.Source, first.Name, want)
		}
	}
}

func TestSearchFindsNothing(t *testing.T) {
	for _, query := range []string{"", " \n", "?!", "\xff", "zebra", "the zebra of a quagga"} {
		if got := search.NewIndex(catalogue).Search(query); len(got) > 0 {
			t.Errorf("%q found %v", query, got)
		}
	}
	if got := search.NewIndex(nil).Search("file"); len(got) > 0 {
		t.Errorf("an empty index found %v", got)
	}
}

func TestEveryPrefixOfANameFindsIt(t *testing.T) {
	index := search.NewIndex(catalogue)
	for i, doc := range catalogue {
		for _, name := range []string{doc.Name, strings.ToLower(doc.Name)} {
			for n := 1; n <= len(name); n++ {
				if !slices.Contains(index.Search(name[:n]), i) {
					t.Errorf("%q does not find %s", name[:n], doc.Name)
				}
			}
		}
	}
}

func TestConcurrentSearchesAgree(t *testing.T) {
	const query = "search and read files"
	index := search.NewIndex(catalogue)
	want := search.NewIndex(catalogue).Search(query)
	var searches sync.WaitGroup
	for range 8 {
		searches.Go(func() {
			if got := index.Search(query); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
	searches.Wait()
}

func TestExactNameWinsInAnyCatalogue(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`((get|Get|the|file|files|天气|é|1)[ _.]?){0,6}`))
	document := rapid.Custom(func(t *rapid.T) search.Document {
		return search.Document{
			Name:        rapid.StringMatching(`(get|Get|the|file|files|天|1|_|-){1,4}`).Draw(t, "name"),
			Source:      text.Draw(t, "source"),
			Description: text.Draw(t, "description"),
			Schema:      []byte(text.Draw(t, "schema")),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		docs := rapid.SliceOfN(document, 1, 12).Draw(t, "docs")
		index := search.NewIndex(docs)
		for _, doc := range docs {
			if ranked := index.Search(doc.Name); len(ranked) == 0 || docs[ranked[0]].Name != doc.Name {
				t.Fatalf("%q found %v", doc.Name, ranked)
			}
		}
		ranked := index.Search(text.Draw(t, "query"))
		if distinct := slices.Compact(slices.Sorted(slices.Values(ranked))); len(distinct) != len(ranked) {
			t.Fatalf("a document is listed twice: %v", ranked)
		}
	})
}

func TestNearest(t *testing.T) {
	names := []string{"echo", "hash", "disk_read_multiple_files", "disk_read_file", "disk_write_file", "forge_create_issue", "tf_list"}
	for wrong, want := range map[string]string{
		"ehco":                 "echo",
		"ECHO":                 "echo",
		"demo_echo":            "echo",
		"disk_raed_file":       "disk_read_file",
		"read_file":            "disk_read_file",
		"readFile":             "disk_read_file",
		"wrte_file":            "disk_write_file",
		"mcp__disk__read_file": "disk_read_file",
		"forge.create-issue":   "forge_create_issue",
		"issue_create":         "forge_create_issue",
		"launch_rockets":       "",
		"":                     "",
	} {
		if got := strings.Join(search.Nearest(wrong, names, 1), ","); got != want {
			t.Errorf("nearest to %q is %q, want %q", wrong, got, want)
		}
	}
	if got := search.Nearest("read", names, 5); !slices.Equal(got, []string{"disk_read_file", "disk_read_multiple_files"}) {
		t.Errorf("nearest to read are %q", got)
	}
}

func TestASourcesOwnWordsCountForItsTools(t *testing.T) {
	index := search.NewIndex(catalogue,
		search.Source{ID: "wiki", Description: "The company handbook"},
		search.Source{ID: "sky", Instructions: "Use this server for anything about rain."},
		search.Source{ID: "absent", Description: "zebra"})
	for query, want := range map[string][]int{"handbook": {5}, "will it rain": {7}, "zebra": nil} {
		if got := index.Search(query); !slices.Equal(got, want) {
			t.Errorf("%q found %v, want %v", query, got, want)
		}
	}
	if got := index.Search("search the handbook"); got[0] != 5 {
		t.Errorf("found %v, want the wiki's search first", got)
	}
}

func TestUnmatched(t *testing.T) {
	for query, want := range map[string]string{
		"create a jira ticket":          "jira ticket",
		"save the files":                "",
		"read /srv/quarterly/plan 2031": "",
		"search slack":                  "slack",
	} {
		if got := strings.Join(search.NewIndex(catalogue).Unmatched(query), " "); got != want {
			t.Errorf("%q leaves %q unmatched, want %q", query, got, want)
		}
	}
}
