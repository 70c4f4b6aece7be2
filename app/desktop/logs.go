package desktop

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

const (
	// chartedRecords is how many of the latest matching records a page and its chart are made from.
	chartedRecords = 2000
	// glanceLimit is how long a first look through the audit log takes, so that typing never waits for a large one.
	glanceLimit = 30 * time.Millisecond
)

// Logs is the Logs tab.
type Logs struct {
	*core
	search latest
}

// LogQuery picks records.
type LogQuery struct {
	Audit   bool   `json:"audit"` // the file, and not the calls in memory
	Text    string `json:"text"`  // words that must all occur
	Outcome string `json:"outcome"`
	Kind    string `json:"kind"`
	Limit   int    `json:"limit"`
}

// Record is a call, or a line of the audit log.
type Record struct {
	Time       int64   `json:"time"` // Unix milliseconds
	Kind       string  `json:"kind"`
	Client     string  `json:"client"`
	Subject    string  `json:"subject"`
	Outcome    string  `json:"outcome"` // "ok", "approved", "failed", "denied", or ""
	Detail     string  `json:"detail"`
	DurationMs float64 `json:"durationMs"`
}

// LogPage is the newest records that a query finds.
type LogPage struct {
	Records []Record `json:"records"`
	More    bool     `json:"more"`
	// Partial is set if the time ran out before the end of the log. A thorough query goes on.
	Partial bool   `json:"partial"`
	Chart   Chart  `json:"chart"`
	Path    string `json:"path"` // of the audit log
}

// Find returns the newest matching records. It ends any search before it.
func (l *Logs) Find(query LogQuery, thorough bool) LogPage {
	ctx := l.search.begin(l.ctx)
	if !thorough {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, glanceLimit)
		defer cancel()
	}
	found := []Record{}
	for record := range l.records(ctx, query) {
		found = append(found, record)
		if len(found) >= max(chartedRecords, query.Limit+1) {
			break
		}
	}
	shown := min(len(found), max(query.Limit, 0))
	return LogPage{
		Records: found[:shown], More: shown < len(found), Partial: query.Audit && ctx.Err() != nil,
		Chart: chartOf(found), Path: l.home.Snapshot().LogPath(),
	}
}

// records yields what matches, newest first.
func (l *Logs) records(ctx context.Context, query LogQuery) iter.Seq[Record] {
	words := newWordFilter(query.Text)
	all := l.liveRecords(words)
	if query.Audit {
		all = auditRecords(ctx, l.home.Snapshot().LogPath(), words)
	}
	return func(yield func(Record) bool) {
		for r := range all {
			if cmp.Or(query.Outcome, r.Outcome) == r.Outcome && cmp.Or(query.Kind, r.Kind) == r.Kind && !yield(r) {
				return
			}
		}
	}
}

type wordFilter [][]byte

func newWordFilter(text string) wordFilter { return bytes.Fields([]byte(strings.ToLower(text))) }

func (words wordFilter) allIn(text []byte) bool {
	if len(words) > 0 {
		text = bytes.ToLower(text)
	}
	return !slices.ContainsFunc(words, func(word []byte) bool { return !bytes.Contains(text, word) })
}

func (l *Logs) liveRecords(words wordFilter) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, call := range slices.Backward(l.hub.Calls()) {
			r := Record{
				Time: call.Time.UnixMilli(), Kind: "tool", Client: clientName(call.Client), Subject: visible.Text(call.Tool),
				Outcome:    outcomeOf(call.Status == gate.Ran, call.Status == gate.Denied, call.Approved),
				Detail:     visible.Text(clip(call.Reason, 500)),
				DurationMs: call.DurationMs,
			}
			if call.Hook != "" {
				r.Detail += " (" + visible.Text(call.Hook) + ")"
			}
			if words.allIn([]byte(r.Client+" "+r.Subject+" "+r.Detail)) && !yield(r) {
				return
			}
		}
	}
}

func outcomeOf(ok, blocked, approved bool) string {
	switch {
	case blocked:
		return "denied"
	case !ok:
		return "failed"
	case approved:
		return "approved"
	}
	return "ok"
}

func auditRecords(ctx context.Context, path string, words wordFilter) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for line := range audit.NewestLines(path) {
			if ctx.Err() != nil {
				return
			}
			if !words.allIn(line) {
				continue
			}
			if fields := rawjson.Members(line); fields != nil && !yield(auditRecord(fields)) {
				return
			}
		}
	}
}

func auditRecord(fields rawjson.Object) Record {
	when, _ := time.Parse(time.RFC3339, fields.Text("ts"))
	r := Record{Time: max(when.UnixMilli(), 0), Kind: fields.Text("type"), Client: visible.Text(fields.Text("client"))}
	r.Subject = visible.Text(cmp.Or(fields.Text("name"), fields.Text("event"), fields.Text("tool")))
	r.DurationMs, _ = strconv.ParseFloat(string(fields.Get("durationMs")), 64)
	switch {
	case r.Kind == "tool":
		r.Outcome = outcomeOf(fields.IsTrue("ok"), fields.IsTrue("blocked"), fields.IsTrue("approved"))
		return r
	case fields.Text("decision") == "deny" || fields.Text("event") == "deny":
		r.Outcome = "denied"
	case fields.Text("event") == "failed":
		r.Outcome = "failed"
	}
	var details []string
	for _, field := range fields.Without("ts", "type", "client", "name", "event") {
		value := cmp.Or(rawjson.Text(field.Value), string(field.Value))
		if !rawjson.IsNull(field.Value) && value != r.Subject {
			details = append(details, field.Name+": "+value)
		}
	}
	r.Detail = visible.Text(clip(strings.Join(details, ", "), 500))
	return r
}

// FirstCall is the oldest call in memory that an AI client made, or nil.
func (l *Logs) FirstCall() *Record {
	for _, call := range l.hub.Calls() {
		if !strings.HasPrefix(call.Client, "toolfunnel-") {
			return &Record{Time: call.Time.UnixMilli(), Client: clientName(call.Client), Subject: visible.Text(call.Tool)}
		}
	}
	return nil
}

// Clear forgets the calls in memory.
func (l *Logs) Clear() { l.hub.ForgetCalls() }

// Export asks for a file, writes every matching record to it as CSV, and returns its path, or "" if the person cancels.
func (l *Logs) Export(query LogQuery) (string, error) {
	path, err := l.shell.pickTarget("toolfunnel-" + time.Now().Format(time.DateOnly) + ".csv")
	if err != nil || path == "" {
		return "", err
	}
	if path == l.home.Snapshot().LogPath() {
		return "", errors.New("that is the audit log itself: choose another file")
	}
	var text bytes.Buffer
	table := csv.NewWriter(&text)
	// A Buffer never fails.
	_ = table.Write([]string{"time", "kind", "client", "subject", "outcome", "detail", "durationMs"})
	for r := range l.records(l.ctx, query) {
		_ = table.Write([]string{
			time.UnixMilli(r.Time).UTC().Format("2006-01-02T15:04:05.000Z"), cell(r.Kind), cell(r.Client), cell(r.Subject),
			r.Outcome, cell(r.Detail),
			strconv.FormatFloat(r.DurationMs, 'f', -1, 64),
		})
	}
	table.Flush()
	return path, jsonfile.WriteAtomic(path, text.Bytes())
}

// cell keeps a spreadsheet from reading a stranger's text as a formula.
func cell(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
