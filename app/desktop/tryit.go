package desktop

import (
	"slices"
	"time"

	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/results"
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

// Run calls a tool through the gate, as a job.
func (t *Tools) Run(job, id, args, selectPath string) (Outcome, error) {
	if err := results.CheckPath(selectPath); err != nil {
		return Outcome{}, err
	}
	ctx, end := t.begin(job)
	defer end()
	began := time.Now()
	called := t.local.Call(ctx, id, rawjson.Value(args), nil)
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
