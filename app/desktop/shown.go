package desktop

import (
	"cmp"
	"strings"

	"toolfunnel/gateway/ops/health"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// Whatever strangers have written reaches the page with its hidden characters spelled out.

// maxShownChars bounds a result on its way to the page.
const maxShownChars = 200_000

func clip(text string, limit int) string {
	if chars := []rune(text); len(chars) > limit {
		return string(chars[:limit]) + "…"
	}
	return text
}

func clientName(name string) string { return visible.Text(clip(cmp.Or(name, "Unnamed client"), 60)) }

// shownJSON lays text out if it is JSON.
func shownJSON(text string) string {
	if value := rawjson.Value(text); len(text) <= maxShownChars && rawjson.IsValid(value) {
		text = rawjson.Indent(value)
	}
	return shownLines(clip(text, maxShownChars))
}

func shownLines(text string) string { return visible.Text(strings.ReplaceAll(text, "\r\n", "\n")) }

func shownProblem(err error) *problem.Error {
	p := problem.Of(err)
	if p != nil {
		p.Message = shownLines(p.Message)
		p.Cure = shownLines(p.Cure)
		p.Stderr = shownLines(p.Stderr)
	}
	return p
}

// encodeProblem is how an error reaches the page. Wails passes on only a message, so the problem travels in it as JSON.
func encodeProblem(err error) any { return string(rawjson.Marshal(shownProblem(err))) }

func shownFindings(report health.Report) []health.Finding {
	findings := []health.Finding{}
	for _, finding := range report {
		finding.Detail = ""
		if finding.Problem != nil {
			finding.Problem = shownProblem(finding.Problem)
		}
		findings = append(findings, finding)
	}
	return findings
}
