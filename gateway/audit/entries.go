package audit

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolfunnel/internal/rawjson"
)

// CallKind is the Kind of an Entry for a call.
const CallKind = "tool"

// The outcomes that reading the log needs to know. The others are the gate's too.
const (
	Ran      = "ran"
	Approved = "approved" // it ran, after a person's yes
	Failed   = "failed"
	Denied   = "denied"
	Withheld = "withheld"
)

// Entry is a record as a person reads it. A call is one Entry, though the log also has its admission or denial.
type Entry struct {
	Time       int64   `json:"time"` // Unix milliseconds; 0 if it is not known
	Kind       string  `json:"kind"`
	Client     string  `json:"client"`
	Holder     string  `json:"holder"` // whom the client's token names
	Subject    string  `json:"subject"`
	OfClient   bool    `json:"ofClient"` // it is a call of one of the client's own tools
	Outcome    string  `json:"outcome"`
	Detail     string  `json:"detail"`
	DurationMs float64 `json:"durationMs"`
}

// Filter picks entries. An empty field picks all.
type Filter struct {
	Text    string `json:"text"` // words that must all be in what an entry shows
	Outcome string `json:"outcome"`
	Kind    string `json:"kind"`
	Client  string `json:"client"` // a part of its name, or of its token's holder
	// OfClient picks the calls of clients' own tools, or all other entries.
	OfClient string `json:"ofClient"` // "only" or "none"
}

// Has reports whether the filter picks an entry.
func (f Filter) Has(e Entry) bool {
	if cmp.Or(f.Outcome, e.Outcome) != e.Outcome || cmp.Or(f.Kind, e.Kind) != e.Kind {
		return false
	}
	if f.OfClient != "" && e.OfClient != (f.OfClient == "only") {
		return false
	}
	if f.Client != "" && !strings.Contains(strings.ToLower(e.Client+"\n"+e.Holder), strings.ToLower(f.Client)) {
		return false
	}
	if f.Text == "" {
		return true
	}
	shown := strings.ToLower(e.Client + " " + e.Holder + " " + e.Subject + " " + e.Outcome + " " + e.Detail)
	for word := range strings.FieldsSeq(strings.ToLower(f.Text)) {
		if !strings.Contains(shown, word) {
			return false
		}
	}
	return true
}

// picker turns the lines that a filter picks into entries.
type picker struct {
	Filter
	words   [][]byte // that such a line must hold, which rules out most before they are decoded
	lowered []byte
}

// newPicker leaves out words that a line may spell otherwise, or that only an outcome may hold.
func newPicker(f Filter) *picker {
	outcomes := strings.Join([]string{Ran, Approved, Failed, Denied}, " ")
	mayDiffer := func(char rune) bool { return char > 'z' || strings.ContainsRune(`"\():,<>&`, char) }
	p := &picker{Filter: f}
	for word := range strings.FieldsSeq(strings.ToLower(f.Text)) {
		if !strings.Contains(outcomes, word) && !strings.ContainsFunc(word, mayDiffer) {
			p.words = append(p.words, []byte(word))
		}
	}
	return p
}

// pick also takes the line before, in which earlier versions wrote why a call was denied.
func (p *picker) pick(line, before []byte) (e Entry, isPicked bool) {
	if bytes.Contains(line, gateMark) {
		return e, false
	}
	if !bytes.Contains(before, denialMark) {
		before = nil
	}
	if len(p.words) > 0 {
		p.lowered = append(append(p.lowered[:0], line...), before...)
		for i, char := range p.lowered {
			if 'A' <= char && char <= 'Z' {
				p.lowered[i] += 'a' - 'A'
			}
		}
	}
	if slices.ContainsFunc(p.words, func(word []byte) bool { return !bytes.Contains(p.lowered, word) }) {
		return e, false
	}
	fields := rawjson.Members(line)
	e = entryOf(fields, before)
	return e, fields != nil && p.Has(e)
}

// A quote within a string is escaped, so these can only be a record's own fields.
var (
	gateMark   = []byte(`"type":"gate"`)
	denialMark = []byte(`"decision":"deny"`)
)

// Entries yields what the filter picks from the log at path, newest first, until ctx ends.
func Entries(ctx context.Context, path string, filter Filter) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		picker := newPicker(filter)
		var newer []byte // it waits for the line before it
		for line := range newestLines(path) {
			if entry, isPicked := picker.pick(newer, line); ctx.Err() != nil || isPicked && !yield(entry) {
				return
			}
			newer = line
		}
		if entry, isPicked := picker.pick(newer, nil); isPicked {
			yield(entry)
		}
	}
}

func entryOf(fields rawjson.Object, denial []byte) Entry {
	when, _ := time.Parse(time.RFC3339, fields.Text("ts"))
	e := Entry{
		Time: max(when.UnixMilli(), 0), Kind: fields.Text("type"), Client: fields.Text("client"),
		Holder: fields.Text("subject"), Subject: cmp.Or(fields.Text("name"), fields.Text("event"), fields.Text("tool")),
	}
	e.DurationMs, _ = strconv.ParseFloat(string(fields.Get("durationMs")), 64)
	if e.Kind == CallKind {
		e.OfClient = fields.IsTrue("ofClient")
		e.Outcome = outcomeOf(fields)
		if !fields.Has("outcome") && e.Outcome == Denied {
			fields = rawjson.Members(denial)
		}
		e.Detail = Because(fields.Text("reason"), fields.Text("hook"))
		return e
	}
	e.Outcome = map[string]string{"deny": Denied, "failed": Failed}[fields.Text("event")]
	var details []string
	for _, field := range fields.Without("ts", "type", "client", "name", "event") {
		value := cmp.Or(rawjson.Text(field.Value), string(field.Value))
		if !rawjson.IsNull(field.Value) && value != e.Subject {
			details = append(details, field.Name+": "+value)
		}
	}
	e.Detail = strings.Join(details, ", ")
	return e
}

// outcomeOf also reads the records of earlier versions, which name none.
func outcomeOf(fields rawjson.Object) string {
	switch {
	case fields.IsTrue("ok") && fields.IsTrue("approved"):
		return Approved
	case fields.Has("outcome"):
		return fields.Text("outcome")
	case fields.IsTrue("blocked"):
		return Denied
	case fields.IsTrue("ok"):
		return Ran
	}
	return Failed
}

// Because is the Detail of a call that a hook, or the gateway itself, has stopped.
func Because(reason, hook string) string {
	if hook == "" {
		return reason
	}
	return strings.TrimSpace(reason + " (" + hook + ")")
}
