// Package history is the user's private record of calls, with their arguments, in
// SQLite: to search, and to try a rule on before it blocks any work.
package history

import (
	"strconv"
	"strings"
	"time"

	"toolfunnel/hooks"
	"toolfunnel/hooks/argpaths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/internal/visible"
)

// ID names a call. It is when the call was judged, in Unix microseconds, so ids are in order.
type ID int64

// IDAt is the least id of a call at or after t.
func IDAt(t time.Time) ID { return ID(max(t.UnixMicro(), 0)) }

// Time is when the call was judged.
func (id ID) Time() time.Time { return time.UnixMicro(int64(id)) }

func (id ID) String() string { return strconv.FormatInt(int64(id), 36) }

// MarshalText makes an id the same in JSON as on the command line.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// ParseID reads what String wrote.
func ParseID(text string) (ID, error) {
	id, err := strconv.ParseInt(text, 36, 64)
	if err != nil {
		return 0, noSuchCall(text)
	}
	return ID(id), nil
}

func noSuchCall(id string) error {
	return problem.New(problem.NotFound, "there is no call %q in the history", id).
		WithCure("see `toolfunnel history search`")
}

// Outcomes are the values of Call.Outcome.
var Outcomes = []string{"ran", "passed", "failed", "denied", "refused", "withheld", "cancelled"}

// Call is one row. It holds no result, but for the start of an error.
type Call struct {
	ID      ID        `json:"id"`
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	*Origin `json:",embed"`
	*Tool   `json:",embed"`

	Arguments rawjson.Value `json:"arguments"`
	Flags     `json:",embed"`
	Verdicts  []hooks.Step `json:"verdicts"` // of each hook, in order
	Outcome   string       `json:"outcome"`
	Reason    string       `json:"reason,omitzero"` // why it did not run or was withheld, or the start of its error

	DurationMs    float64 `json:"durationMs"`
	ArgumentBytes int     `json:"argumentBytes"`
	ResultBytes   int     `json:"resultBytes"`
	// Program is the id of the program that this call ran, and Parent that of the one that made it.
	Program string `json:"program,omitzero"`
	Parent  string `json:"parent,omitzero"`

	// Admitted and Ended are when it was let through to its tool, and when it came back. Both are 0 if it never was.
	Admitted ID `json:"-"`
	Ended    ID `json:"-"`

	concealed bool
}

// Origin is who made a call.
type Origin struct {
	Client   string `json:"client"`
	ClientID string `json:"clientId,omitzero"`
	Project  string `json:"project"`
	Profile  string `json:"profile,omitzero"`
	Subject  string `json:"subject,omitzero"`
	InPlace  bool   `json:"inPlace,omitzero"`
	Surface  string `json:"surface,omitzero"`
}

// Tool is what rules knew of a call's tool.
type Tool struct {
	Name        string         `json:"tool"`
	Upstream    string         `json:"upstream,omitzero"`
	Annotations rawjson.Object `json:"annotations,omitzero"`
	Facts       Facts          `json:"facts,omitzero"`
}

// Facts are what else a rule could read of the tool. Only a rehearsal needs them.
type Facts struct {
	Names      hooks.Tool    `json:"names"`
	OpenWorld  bool          `json:"openWorld,omitzero"`
	Management bool          `json:"management,omitzero"`
	Paths      argpaths.Tool `json:"paths"`
	Roots      []string      `json:"roots,omitzero"`
}

// Flags are stored as the bits of one number.
type Flags struct {
	Approved bool `json:"approved,omitzero"` // by a person
	// Unanswered is set if it was denied because nobody said yes or no.
	Unanswered bool `json:"unanswered,omitzero"`
	// Judged is set if the hooks saw it. A call that a pause or a dial stopped first is no matter for rules.
	Judged bool `json:"-"`
	// Hidden and Cut say that Arguments lack secrets, or the ends of long texts.
	Hidden bool `json:"secretsHidden,omitzero"`
	Cut    bool `json:"cut,omitzero"`
	// HadSecret is has_secret as it was before anything was hidden.
	HadSecret bool `json:"-"`
}

// inOrder is part of the stored format, so a new flag goes at the end.
func (f *Flags) inOrder() []*bool {
	return []*bool{&f.Approved, &f.Judged, &f.Hidden, &f.Cut, &f.HadSecret, &f.Unanswered}
}

func (f Flags) bits() (bits int64) {
	for i, flag := range f.inOrder() {
		if *flag {
			bits |= 1 << i
		}
	}
	return bits
}

func flagsOf(bits int64) (f Flags) {
	for i, flag := range f.inOrder() {
		*flag = bits&(1<<i) != 0
	}
	return f
}

// Arguments past the first size have each text cut to the second. If that is not enough, none are kept.
const (
	maxArgumentBytes = 64 << 10
	maxTextBytes     = 4 << 10
	maxReasonBytes   = 1 << 10
)

// concealAll skips the calls that an earlier try has had.
func concealAll(calls []*Call, known *redact.Known) {
	readers := map[[3]string]argpaths.Tool{}
	for _, call := range calls {
		if call.concealed {
			continue
		}
		call.concealed = true
		call.conceal(known)
		key := [3]string{call.Upstream, call.Facts.Paths.WorkDir, call.Facts.Paths.Project}
		if _, isKnown := readers[key]; !isKnown {
			readers[key] = call.Facts.Paths.WithoutSecrets()
		}
		declared := call.Facts.Paths.Declared // the one thing in which an upstream's tools differ
		call.Facts.Paths = readers[key]
		call.Facts.Paths.Declared = declared
	}
}

// conceal takes the secrets out of a call, and cuts what is long.
func (c *Call) conceal(known *redact.Known) {
	isLong := len(c.Arguments) > maxArgumentBytes
	hide := func(name, text string) string {
		shapes := redact.Shapes(text)
		c.HadSecret = c.HadSecret || len(shapes) > 0
		hidden := known.HideInText(redact.MarkSpans(text, shapes))
		c.Hidden = c.Hidden || hidden != text
		if isLong && len(hidden) > maxTextBytes {
			hidden = visible.Head(hidden, maxTextBytes) + "…"
			c.Cut = true
		}
		spans := redact.InArgument(name, hidden)
		c.Hidden = c.Hidden || len(spans) > 0
		return redact.MarkSpans(hidden, spans)
	}
	c.Arguments = redact.MapArguments(c.Arguments, hide)
	if len(c.Arguments) > 2*maxArgumentBytes {
		c.Arguments = rawjson.EmptyObject
		c.Cut = true
	}

	// A hook's words may quote the arguments.
	inWords := func(text string) string {
		text = known.HideInText(redact.MarkSpans(text, redact.Shapes(text)))
		var lines strings.Builder
		for line := range strings.Lines(visible.Head(text, maxTextBytes)) {
			lines.WriteString(redact.MarkSpans(line, redact.InArgument("", line)))
		}
		return visible.Head(lines.String(), maxReasonBytes)
	}
	c.Reason = inWords(c.Reason)
	if c.Facts.Names.Name == "" { // it is whatever the model typed
		c.Name = inWords(c.Name)
	}
	for i, step := range c.Verdicts {
		c.Verdicts[i].Reason = inWords(step.Reason)
		c.Verdicts[i].Stderr = "" // it may quote a result too
	}
}
