package hooks

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// Decision is what a hook, or the whole gate, says of a call.
type Decision string

// Deny beats Ask, which beats Allow.
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Deny  Decision = "deny"
)

// Text that a hook puts before the model is cut at this many characters, as in Claude Code.
const maxTextChars = 10000

// reply is what one run of a command hook said.
type reply struct {
	decision      Decision // "" if it made none
	reason        string
	stop          bool // continue: false
	input, output rawjson.Value
	context       string
	plainText     string // stdout that was not JSON
	systemMessage string
	failure       error
	stderr        string // of a failure
}

type replyJSON struct {
	Continue      *bool  `json:"continue"`
	StopReason    string `json:"stopReason"`
	SystemMessage string `json:"systemMessage"`
	Decision      string `json:"decision"`
	Reason        string `json:"reason"`
	Specific      struct {
		Decision  string        `json:"permissionDecision"`
		Reason    string        `json:"permissionDecisionReason"`
		Input     rawjson.Value `json:"updatedInput"`
		Context   string        `json:"additionalContext"`
		Output    rawjson.Value `json:"updatedToolOutput"`
		MCPOutput rawjson.Value `json:"updatedMCPToolOutput"`
	} `json:"hookSpecificOutput"`

	MisplacedDecision rawjson.Value `json:"permissionDecision"`
	MisplacedInput    rawjson.Value `json:"updatedInput"`
	MisplacedOutput   rawjson.Value `json:"updatedToolOutput"`
}

var verdictKeys = []string{`"hookSpecificOutput"`, `"decision"`, `"continue"`, `"permissionDecision"`}

var decisions = map[string]Decision{
	"": "", "allow": Allow, "approve": Allow, "ask": Ask, "defer": Ask, "deny": Deny, "block": Deny,
}

// readReply interprets a finished hook. Whatever might have been meant as a
// verdict but cannot be read as one is a failure, and never silence.
func readReply(output proc.Output) reply {
	stdout := bytes.TrimSpace(bytes.TrimPrefix(output.Stdout, []byte("\uFEFF")))
	stderr := clip(string(bytes.TrimSpace(output.Stderr)))
	var r reply
	switch {
	case bytes.HasPrefix(stdout, []byte("{")):
		var err error
		r, err = readJSON(stdout)
		if err != nil {
			r = reply{failure: fmt.Errorf("it printed broken JSON: %w", err)}
		}
	case slices.ContainsFunc(verdictKeys, func(key string) bool { return bytes.Contains(stdout, []byte(key)) }):
		r.failure = errors.New("it printed other text before its JSON: send that text to stderr")
	default:
		r.plainText = clip(string(stdout))
	}
	switch {
	case output.Code == 2:
		if r.decision != Deny {
			r.reason = ""
		}
		r.decision = Deny
		r.reason = cmp.Or(r.reason, stderr)
		r.failure = nil
	case output.Code != 0 && r.decision == "" && r.input == nil && r.output == nil:
		cause := fmt.Sprint("it exited with code ", output.Code)
		if output.Code < 0 {
			cause = "a signal ended it"
		}
		r = reply{failure: errors.New(cause), stderr: stderr}
	}
	return r
}

func readJSON(stdout []byte) (reply, error) {
	var said replyJSON
	if err := rawjson.Check(stdout); err != nil {
		// The parser's words would quote the output.
		return reply{}, errors.New("it is not one JSON object with each key once")
	}
	if err := rawjson.Unmarshal(stdout, &said); err != nil {
		return reply{}, err
	}
	specific, knownSpecific := decisions[said.Specific.Decision]
	general, knownGeneral := decisions[said.Decision]
	r := reply{
		decision: cmp.Or(specific, general), reason: clip(cmp.Or(said.Specific.Reason, said.Reason)),
		input: present(said.Specific.Input), output: present(said.Specific.Output, said.Specific.MCPOutput),
		context: clip(said.Specific.Context), systemMessage: clip(said.SystemMessage),
	}
	switch {
	case said.Continue != nil && !*said.Continue:
		r.decision = Deny
		r.stop = true
		r.reason = cmp.Or(clip(said.StopReason), r.reason)
	case !knownSpecific || !knownGeneral:
		return r, errors.New(`its decision is none of "allow", "ask", "deny" and "block"`)
	case present(said.MisplacedDecision, said.MisplacedInput, said.MisplacedOutput) != nil:
		return r, errors.New("permissionDecision, updatedInput and updatedToolOutput belong inside hookSpecificOutput")
	case r.input != nil && r.input.Kind() != '{':
		return r, errors.New("updatedInput must be an object")
	case general == Deny || general == Ask && specific == Allow:
		r.decision = general
	}
	return r, nil
}

func present(values ...rawjson.Value) rawjson.Value {
	for _, value := range values {
		if !rawjson.IsNull(value) {
			return rawjson.Compact(value)
		}
	}
	return nil
}

func clip(text string) string { return visible.Brief(strings.ToValidUTF8(text, ""), maxTextChars) }
