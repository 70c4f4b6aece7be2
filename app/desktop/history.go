package desktop

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"toolfunnel/gateway/history"
	"toolfunnel/hooks"
	"toolfunnel/hooks/argpaths"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// The editor rehearses a rule on the calls of this last while, and lists this many of those that it stops.
const (
	rehearsedPeriod = 7 * 24 * time.Hour
	rehearsedShown  = 20
)

// History is the history of calls, in the Logs and Hooks tabs.
type History struct{ *core }

// Enable starts or stops the recording.
func (h History) Enable(on bool) error { return h.changed(h.ops.SetHistory(h.ctx, on)) }

// Clear drops every recorded call.
func (h History) Clear() error { return h.changed(h.ops.ClearHistory(h.ctx)) }

// HistoryQuery picks calls, as `history search` does.
type HistoryQuery struct {
	Text    string `json:"text"`
	Since   string `json:"since"` // like "7d"; "" for all
	Tool    string `json:"tool"`
	Client  string `json:"client"`
	Outcome string `json:"outcome"`
	Limit   int    `json:"limit"`
}

// HistoryRow is a call in a list.
type HistoryRow struct {
	ID         string  `json:"id"`
	Time       int64   `json:"time"`
	Client     string  `json:"client"`
	Holder     string  `json:"holder"` // whom its token names
	Tool       string  `json:"tool"`
	Outcome    string  `json:"outcome"`
	Arguments  string  `json:"arguments"` // their start
	DurationMs float64 `json:"durationMs"`
	InProgram  bool    `json:"inProgram"`
}

func rowOf(call *history.Call) HistoryRow {
	row := HistoryRow{
		ID: call.ID.String(), Time: call.Time.UnixMilli(), Client: clientName(call.Client),
		Tool: visible.Brief(call.Name, 200), Outcome: call.Outcome, DurationMs: call.DurationMs,
		Arguments: visible.Brief(string(call.Arguments), 160), InProgram: call.Parent != "",
		Holder: visible.Brief(call.Subject, 60),
	}
	if call.Approved && (call.Outcome == "ran" || call.Outcome == "passed") {
		row.Outcome = history.Approved
	}
	return row
}

func rowsOf(calls []*history.Call) (rows []HistoryRow) {
	for _, call := range calls {
		rows = append(rows, rowOf(call))
	}
	return rows
}

func startOf(since string) (time.Time, error) {
	if since == "" {
		return time.Time{}, nil
	}
	return history.ParseSince(since)
}

// Find returns the newest calls that fit.
func (h History) Find(query HistoryQuery) ([]HistoryRow, error) {
	since, err := startOf(query.Since)
	if err != nil {
		return nil, err
	}
	calls, err := history.Search(h.ctx, h.home, history.Query{
		Text: query.Text, Since: since, Tool: query.Tool, Client: query.Client, Outcome: query.Outcome, Limit: query.Limit,
	})
	return rowsOf(calls), err
}

// HistoryDetail is a row that has been opened.
type HistoryDetail struct {
	Project string `json:"project"`
	Folder  string `json:"folder" page:"raw"` // the same, for running it there
	Reason  string `json:"reason"`
	Shown   string `json:"shown"`            // its arguments, laid out
	Input   string `json:"input" page:"raw"` // and as they are stored
	// Partial says what they lack, if anything. Such a call cannot be run again.
	Partial  string       `json:"partial"`
	Source   string       `json:"source" page:"raw"`  // of the program that it ran, if that is whole
	Program  string       `json:"program"`            // what there is of it, for showing
	Verdicts []hooks.Step `json:"verdicts"`           // of each hook
	Calls    []HistoryRow `json:"calls"`              // those that its program made, in their order
	ToolID   string       `json:"toolId" page:"raw"`  // "" if the tool is gone, or they are partial
	Matcher  string       `json:"matcher" page:"raw"` // for a rule about its tool; "" if no rule could concern it
	OfClient bool         `json:"ofClient"`           // it is one of a client's own tools
	// Paths and Prose name those of its arguments that a rule should not compare as text.
	Paths []string `json:"paths" page:"raw"`
	Prose []string `json:"prose" page:"raw"`
}

// Open returns the rest of a call.
func (h History) Open(id string) (HistoryDetail, error) {
	parsed, err := history.ParseID(id)
	if err != nil {
		return HistoryDetail{}, err
	}
	call, err := history.Find(h.ctx, h.home, parsed)
	if err != nil {
		return HistoryDetail{}, err
	}
	made, err := history.MadeBy(h.ctx, h.home, call)
	slices.Reverse(made)
	detail := HistoryDetail{
		Project: call.Project, Folder: call.Project, Reason: call.Reason,
		Shown: shownJSON(string(call.Arguments)), Input: string(call.Arguments),
		Verdicts: call.Verdicts, Calls: rowsOf(made), Matcher: regexp.QuoteMeta(call.Facts.Names.Name),
		OfClient: call.Facts.Names.OfClient,
	}
	for _, argument := range rawjson.Members(call.Arguments) {
		if argpaths.IsPath(argument.Name) {
			detail.Paths = append(detail.Paths, argument.Name)
		} else if argpaths.IsProse(argument.Name) {
			detail.Prose = append(detail.Prose, argument.Name)
		}
	}
	if call.Program != "" {
		detail.Source = rawjson.Members(call.Arguments).Text("code")
		detail.Program = detail.Source
	}
	switch {
	case call.Cut:
		detail.Partial = "The history has only the start of its long arguments, so it cannot be run again from here."
	case call.Hidden:
		detail.Partial = "The history has its arguments without their secrets, so it cannot be run again from here."
	}
	if detail.Partial != "" {
		detail.Source = ""
	} else if tool, missing := h.local.Catalog().Find(cmp.Or(call.Facts.Names.Name, call.Name)); missing == nil {
		detail.ToolID = tool.ID
	}
	return detail, err
}

// Overview sums up the calls of a last while.
func (h History) Overview(since string) (history.Overview, error) {
	start, err := startOf(since)
	if err != nil {
		return history.Overview{}, err
	}
	return h.local.Overview(h.ctx, start)
}

// Rehearsed is what a rule that is being typed would have done this week.
type Rehearsed struct {
	Summary string    `json:"summary"`
	Stopped []Stopped `json:"stopped"`
}

// Stopped is a call that it would have denied, or asked about.
type Stopped struct {
	Call     HistoryRow `json:"call"`
	Decision string     `json:"decision"`
	Notes    []string   `json:"notes"` // why it is unsure, or could not be evaluated
}

// Rehearse tries a rule, and runs nothing.
func (h History) Rehearse(spec hooks.Spec) (Rehearsed, error) {
	rehearsal, err := history.Rehearse(h.ctx, h.home, spec, time.Now().Add(-rehearsedPeriod), rehearsedShown)
	rehearsed := Rehearsed{Summary: rehearsal.Summary("this week")}
	for _, verdict := range rehearsal.Stopped {
		notes := slices.Clone(verdict.Unsure)
		if verdict.Failure != "" {
			notes = append(notes, verdict.Failure)
		}
		rehearsed.Stopped = append(rehearsed.Stopped, Stopped{rowOf(verdict.Call), string(verdict.Decision), notes})
	}
	return rehearsed, err
}

// Offer is a change to a rule whose calls the person keeps approving.
type Offer struct {
	ID      string `json:"id"`
	Summary string `json:"summary"`
	Lets    string `json:"lets"`
}

// Suggestions changes nothing.
func (h History) Suggestions() ([]Offer, error) {
	suggestions, err := history.Suggest(h.ctx, h.home)
	var offers []Offer
	for _, s := range suggestions {
		offers = append(offers, Offer{s.ID, s.Summary(), s.Lets})
	}
	return offers, err
}

// Apply makes a suggested change, and returns the id of its rule.
func (h History) Apply(id string) (string, error) {
	applied, err := h.ops.ApplySuggestion(h.ctx, id)
	return applied.After.ID, h.changed(err)
}
