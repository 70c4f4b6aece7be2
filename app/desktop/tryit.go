package desktop

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/results"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// Outcome is the result of trying a tool.
type Outcome struct {
	State      string  `json:"state"`  // one of package gate's, or "cancelled"
	Ending     string  `json:"ending"` // how a script ended, unless with 0
	Parts      []Part  `json:"parts"`
	Raw        string  `json:"raw"` // the whole result
	DurationMs float64 `json:"durationMs"`
}

// Part is one stream or block of a result.
type Part struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	Image string `json:"image,omitempty"` // a data: URL
}

// TypedCall is a call that the person has typed.
type TypedCall struct {
	Tool   string `json:"tool"`
	Args   string `json:"args"`
	Select string `json:"select"`
	Folder string `json:"folder"` // the project to run in; without one, the user's home folder
}

func parseArguments(text string) (rawjson.Value, error) {
	args, err := jsonfile.Standard([]byte(cmp.Or(strings.TrimSpace(text), "{}")))
	if err != nil || rawjson.Value(args).Kind() != '{' || rawjson.Check(args) != nil {
		return nil, problem.InField("args", "the arguments are not a JSON object with each name once").
			WithCure(`write them like { "path": "notes.txt" }`)
	}
	return rawjson.Compact(args), nil
}

// Arguments takes JSON apart for the form, with each value as it was typed.
func (t *Tools) Arguments(text string) ([]Pair, error) {
	args, err := parseArguments(text)
	var pairs []Pair
	for _, member := range rawjson.Members(args) {
		pairs = append(pairs, Pair{member.Name, string(member.Value)})
	}
	return pairs, err
}

// Run calls a tool through the gate, as a job.
func (t *Tools) Run(job string, try TypedCall) (Outcome, error) {
	selectPath := strings.TrimSpace(try.Select)
	args, err := parseArguments(try.Args)
	if err := cmp.Or(err, results.CheckPath(selectPath), t.unlessPaused()); err != nil {
		return Outcome{}, err
	}
	session, release, err := t.sessionIn(strings.TrimSpace(try.Folder))
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	ctx, end := t.begin(job)
	defer end()
	began := time.Now()
	called := session.Call(ctx, try.Tool, args, nil)
	outcome := Outcome{
		State: string(called.Status), DurationMs: float64(time.Since(began).Microseconds()) / 1000,
	}
	if ctx.Err() != nil && called.Status != gate.Ran {
		outcome.State = "cancelled"
		outcome.add("", "You cancelled it. What it had done by then stays done.")
		return outcome, nil
	}
	result, notes := called.Result, called.Notes
	if selectPath != "" && called.Status == gate.Ran {
		var more []string
		result, more = new(results.Store).Select(result, called.Envelope, selectPath, results.Limits{Final: true})
		notes = append(notes, more...)
	}
	outcome.Raw = shownJSON(string(result.Value()))
	outcome.addResult(result, called.Envelope)
	for _, note := range notes {
		outcome.add("The model is also told", note)
	}
	return outcome, nil
}

func (o *Outcome) add(label, text string) {
	if text != "" {
		o.Parts = append(o.Parts, Part{Label: label, Text: shownJSON(text)})
	}
}

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml"}

func (o *Outcome) addResult(result rawjson.Object, fromScript bool) {
	blocks := rawjson.Items(result.Get("content"))
	for _, item := range blocks {
		block := rawjson.Members(item)
		switch envelope := rawjson.Members(rawjson.Value(block.Text("text"))); {
		case fromScript && envelope.Has("stdout") && envelope.Has("stderr"):
			o.add("", envelope.Text("stdout"))
			o.add("stderr", envelope.Text("stderr"))
			if code := envelope.Get("code"); rawjson.IsNull(code) {
				o.Ending = "Ended by a signal"
			} else if string(code) != "0" {
				o.Ending = "Exit code " + string(code)
			}
		case block.Text("type") == "text":
			o.add("", block.Text("text"))
		case block.Text("type") == "image" && slices.Contains(imageTypes, block.Text("mimeType")):
			o.Parts = append(o.Parts, Part{Image: "data:" + block.Text("mimeType") + ";base64," + block.Text("data")})
		default:
			o.add(block.Text("type"), string(block.Without("type", "data").Value()))
		}
	}
	if len(blocks) == 0 {
		o.add("Structured content", string(result.Get("structuredContent")))
	}
}
