package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolfunnel/internal/test/clients"
)

// task is something that a user asks for, and the script of a competent model that does it.
type task struct {
	title, prompt string
	script        func(a clients.Actor, project string) []clients.Turn
}

func tasks() []task {
	return []task{
		{"One call", "What is issue 7 of acme/shop about?", oneCall},
		storeAndRecall,
		{"A 200-row page table to a file", "Save the table at " + tableURL + " as prices.csv.", tableToFile},
		{"300 issues counted by label", "Count the 300 issues of acme/shop by label.", countIssues},
		{noToolTitle, "Count to nine in the shell, one step at a time.", noTool},
	}
}

const noToolTitle = "Ten turns with no tool"

var storeAndRecall = task{"Store and recall", "Remember that Ada likes tea, then look her up.", remember}

func oneCall(a clients.Actor, _ string) []clients.Turn {
	get := clients.Tool{Server: "github", Name: "get_issue", Query: "read a github issue"}
	return append(a.Find(get),
		a.Using(get, object{"owner": "acme", "repo": "shop", "issue_number": 7}),
		clients.Expect(issueTitle(7)))
}

func remember(a clients.Actor, _ string) []clients.Turn {
	create := clients.Tool{Server: "memory", Name: "create_entities", Query: "add an entity to memory"}
	search := clients.Tool{Server: "memory", Name: "search_nodes", Query: "search memory"}
	ada := object{"name": "Ada", "entityType": "person", "observations": []string{"likes tea"}}
	return append(a.Find(create, search),
		a.Using(create, object{"entities": []object{ada}}),
		a.Using(search, object{"query": "Ada"}),
		clients.Expect("likes tea"))
}

const (
	tableURL  = clients.Origin + "/web/prices"
	tableRows = 200
)

// tableToFile has Playwright write the file, which spares the model the rows with or without a gateway.
func tableToFile(a clients.Actor, project string) []clients.Turn {
	navigate := clients.Tool{Server: "playwright", Name: "browser_navigate", Query: "playwright navigate to a url"}
	evaluate := clients.Tool{Server: "playwright", Name: "browser_evaluate", Query: "playwright evaluate javascript"}
	path := filepath.Join(project, "prices.csv")
	const toCSV = `() => [...document.querySelectorAll("tr")].map(r => [...r.cells].map(c => c.innerText)).join("\n")`
	return append(a.Find(navigate, evaluate),
		a.Using(navigate, object{"url": tableURL}),
		a.Using(evaluate, object{"function": toCSV, "format": "string", "filename": path}),
		func(r clients.Request) ([]clients.Call, error) {
			text, _ := os.ReadFile(path)
			if strings.Count(string(text), "Item ") != tableRows {
				return nil, fmt.Errorf("the file holds %.200q after: %.1000s", text, r.Result())
			}
			return nil, os.Remove(path)
		})
}

const (
	issueCount = 300
	pageSize   = 100
	// tally is JavaScript that turns issues into counts.
	tally = `const counts = {};
for (const issue of issues) for (const {name} of issue.labels) counts[name] = (counts[name] ?? 0) + 1;`
)

var savedFile = regexp.MustCompile(`/[\w./-]*tool[-_](results|outputs?)/[\w./-]*\w`)

// countIssues never writes code for a result that the model has not had a look at.
func countIssues(a clients.Actor, _ string) []clients.Turn {
	list := clients.Tool{Server: "github", Name: "list_issues", Query: "list github issues"}
	page := func(n int) object { return object{"owner": "acme", "repo": "shop", "per_page": pageSize, "page": n} }
	const eachPage = `const pages = await Promise.all([1, 2, 3].map(page =>
  tools.%s({owner: "acme", repo: "shop", per_page: 100, page})));`
	look := func(r clients.Request) ([]clients.Call, error) {
		switch {
		case a.Lean(r, list):
			return []clients.Call{a.Use(r, list, page(1))}, nil
		case a.Client == clients.Codex:
			const peek = `text((await tools.%s(%s)).content[0].text.slice(0, 2000));`
			return []clients.Call{clients.Exec(peek, a.Name(list), encode(page(1)))}, nil
		}
		return []clients.Call{a.Use(r, list, page(1)), a.Use(r, list, page(2)), a.Use(r, list, page(3))}, nil
	}
	count := func(r clients.Request) ([]clients.Call, error) {
		switch {
		case a.Lean(r, list):
			const program = eachPage + "\nconst issues = pages.flatMap(p => p.json);\n" + tally + "\nreturn counts;"
			_, err := clients.Expect("labels")(r)
			return []clients.Call{a.Program(program, list.Surfaced())}, err
		case a.Client == clients.Codex:
			const parse = "\nconst issues = pages.flatMap(p => JSON.parse(p.content[0].text));\n"
			return []clients.Call{clients.Exec(eachPage+parse+tally+"\ntext(counts);", a.Name(list))}, nil
		}
		files := slices.Compact(savedFile.FindAllString(r.Result(), -1))
		if len(files) != issueCount/pageSize {
			return nil, fmt.Errorf("%w: %.500s", errNoWay, r.Result())
		}
		const read = `const issues = process.argv.slice(1).flatMap(f => JSON.parse(fs.readFileSync(f)));`
		line := fmt.Sprintf("node -e '%s\n%s\nconsole.log(JSON.stringify(counts))' ", read, tally)
		return []clients.Call{a.Shell(line + strings.Join(files, " "))}, nil
	}
	return append(a.Find(list), look, count, clients.Expect(`"bug":100`, `"urgent":60`))
}

// errNoWay is a task that the client itself keeps its model from doing.
var errNoWay = errors.New("the client gave the model neither the issues nor files that hold them")

func noTool(a clients.Actor, _ string) (script []clients.Turn) {
	for n := 1; n < 10; n++ {
		script = append(script, clients.Do(a.Shell(fmt.Sprint("echo step ", n))), clients.Expect(fmt.Sprint("step ", n)))
	}
	return script
}

// web plays the page and the part of GitHub's API that the tasks read.
func web() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/prices", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><title>Prices</title><table>")
		for n := range tableRows {
			fmt.Fprintf(w, "<tr><td>Item %d<td>%d.50<td>%d in stock", n, 3+n*7%90, n*13%40)
		}
	})
	routes.HandleFunc("/repos/acme/shop/issues/{number}", func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.PathValue("number"))
		writeJSON(w, issue(number))
	})
	routes.HandleFunc("/repos/acme/shop/issues", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		var issues []object
		for n := range pageSize {
			issues = append(issues, issue((page-1)*pageSize+n+1))
		}
		writeJSON(w, issues)
	})
	return routes
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encode(value)) // a server that has left needs no reply
}

func issueTitle(number int) string { return fmt.Sprintf("Checkout fails for order %d", 1000+number) }

// issue has about a third of the fields of a real one.
func issue(number int) object {
	labels := []object{{"name": []string{"bug", "feature", "docs"}[number%3], "color": "d73a4a", "default": true}}
	if number%5 == 0 {
		labels = append(labels, object{"name": "urgent", "color": "b60205", "default": false})
	}
	url := fmt.Sprintf("%s/web/repos/acme/shop/issues/%d", clients.Origin, number)
	return object{
		"id": 2_000_000 + number, "number": number, "title": issueTitle(number), "state": "open", "labels": labels,
		"url": url, "comments_url": url + "/comments", "comments": number % 7, "locked": false,
		"user":       object{"login": fmt.Sprint("user", number%23), "id": number % 23, "type": "User"},
		"created_at": "2026-03-01T09:00:00Z", "updated_at": "2026-03-02T09:00:00Z", "closed_at": nil,
		"body": payload(300),
	}
}

// toWeb is a module for Node that sends the GitHub server's requests to web.
const toWeb = `data:text/javascript,const real = fetch; globalThis.fetch = (url, options) => ` +
	`real("` + clients.Origin + `/web" + new URL(url).pathname + new URL(url).search, options)`
