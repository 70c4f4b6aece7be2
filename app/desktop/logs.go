package desktop

import (
	"bytes"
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
	"toolfunnel/internal/visible"
)

// quickTimeout is how long a first look through the audit log takes, so that typing never waits for a large one.
const quickTimeout = 30 * time.Millisecond

// Logs is the Logs tab.
type Logs struct {
	*core
	totals audit.Totals
}

// LogQuery picks records.
type LogQuery struct {
	audit.Filter
	Audit bool `json:"audit"` // the file, and not the calls in memory
	Limit int  `json:"limit"`
}

// LogPage is the newest records that a query finds.
type LogPage struct {
	Records []audit.Entry `json:"records"`
	More    bool          `json:"more"`
	// Partial is set if the time ran out before the end of the log. A thorough query goes on.
	Partial bool   `json:"partial"`
	Path    string `json:"path"` // of the audit log
}

// Find returns the newest matching records. It ends any search before it.
func (l *Logs) Find(query LogQuery, thorough bool) LogPage {
	ctx, end := l.begin("log search")
	defer end()
	if !thorough {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, quickTimeout)
		defer cancel()
	}
	page := LogPage{Path: l.home.Snapshot().LogPath()}
	for entry := range l.entries(ctx, query) {
		page.More = len(page.Records) >= query.Limit
		if page.More {
			return page
		}
		page.Records = append(page.Records, shownEntry(entry))
	}
	page.Partial = query.Audit && ctx.Err() != nil
	return page
}

// Totals counts every call that a query finds.
func (l *Logs) Totals(query LogQuery) (audit.Chart, error) {
	if query.Audit {
		return l.totals.Chart(l.ctx, l.home.Snapshot().LogPath(), query.Filter)
	}
	var tally audit.Tally
	for entry := range l.entries(l.ctx, query) {
		tally.Add(entry)
	}
	return tally.Chart(), nil
}

// entries yields what matches, newest first.
func (l *Logs) entries(ctx context.Context, query LogQuery) iter.Seq[audit.Entry] {
	if query.Audit {
		return audit.Entries(ctx, l.home.Snapshot().LogPath(), query.Filter)
	}
	return func(yield func(audit.Entry) bool) {
		for _, call := range slices.Backward(l.hub.Calls()) {
			if entry := entryOf(call); query.Has(entry) && !yield(entry) {
				return
			}
		}
	}
}

func entryOf(call gate.Record) audit.Entry {
	entry := audit.Entry{
		Time: call.Time.UnixMilli(), Kind: audit.CallKind, Client: clientName(call.Client), Subject: call.Tool,
		Holder: call.Subject, OfClient: call.OfClient,
		Outcome: string(call.Status), Detail: audit.Because(call.Reason, call.Hook), DurationMs: call.DurationMs,
	}
	if (call.Status == gate.Ran || call.Status == gate.Passed) && call.Approved {
		entry.Outcome = audit.Approved
	}
	for _, step := range call.Commands {
		if step.Failed && step.Hook != call.Hook {
			entry.Detail = strings.TrimSpace(entry.Detail + " The hook " + step.Hook + " failed: " + step.Reason + ".")
		}
	}
	return entry
}

func shownEntry(entry audit.Entry) audit.Entry {
	entry.Client = visible.Brief(entry.Client, 60)
	entry.Holder = visible.Brief(entry.Holder, 60)
	entry.Subject = visible.Brief(entry.Subject, 200)
	entry.Detail = visible.Brief(entry.Detail, 500)
	return entry
}

// Proof is the first call of an AI client that ran, or else the latest that did not, or nil.
func (l *Logs) Proof() (proof *audit.Entry) {
	for _, call := range l.hub.Calls() {
		if !strings.HasPrefix(call.Client, "toolfunnel-") && call.Status != gate.Passed {
			proof = new(shownEntry(entryOf(call)))
			if call.Status == gate.Ran {
				break
			}
		}
	}
	return proof
}

// Clear forgets the calls in memory.
func (l *Logs) Clear() { l.hub.ForgetCalls() }

// Export asks for a file, writes every matching record to it as CSV, and returns its path, or "" if the person cancels.
func (l *Logs) Export(query LogQuery) (string, error) {
	path, err := l.toolkit.pickTarget("toolfunnel-" + time.Now().Format(time.DateOnly) + ".csv")
	if err != nil || path == "" {
		return "", err
	}
	if path == l.home.Snapshot().LogPath() {
		return "", errors.New("that is the audit log itself: choose another file")
	}
	var text bytes.Buffer
	table := csv.NewWriter(&text)
	// A Buffer never fails.
	_ = table.Write([]string{"time", "kind", "client", "subject", "outcome", "detail", "durationMs", "holder"})
	for e := range l.entries(l.ctx, query) {
		_ = table.Write([]string{
			time.UnixMilli(e.Time).UTC().Format("2006-01-02T15:04:05.000Z"), cell(e.Kind), cell(e.Client), cell(e.Subject),
			cell(e.Outcome), cell(e.Detail), strconv.FormatFloat(e.DurationMs, 'f', -1, 64), cell(e.Holder),
		})
	}
	table.Flush()
	return path, jsonfile.WriteAtomic(path, text.Bytes())
}

// cell keeps a spreadsheet from reading a stranger's text as a formula.
func cell(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + visible.Text(text)
	}
	return visible.Text(text)
}
