package problem

import (
	"fmt"
	"strings"
)

// ActionKind is a cure that ToolFunnel can carry out, named by the command that does it.
// The window has a button for each, in frontend/src/lib/actions.ts.
type ActionKind string

// The kinds of Action, with the arguments that each takes.
const (
	Resume         ActionKind = "resume"
	ResetFile      ActionKind = "config reset" // file
	ClearHistory   ActionKind = "history clear"
	SetSecret      ActionKind = "secrets set" // name
	CollectSecrets ActionKind = "secrets collect"
	UseSecretFile  ActionKind = "secrets use file"
	SearchRegistry ActionKind = "upstreams search"
	EnableUpstream ActionKind = "upstreams enable"              // id
	EditUpstream   ActionKind = "upstreams set"                 // id
	Unconfine      ActionKind = "upstreams set --sandbox=false" // id
	Restart        ActionKind = "upstreams restart"             // id
	Review         ActionKind = "upstreams review"              // id
	SignIn         ActionKind = "upstreams login"               // id
	SignOut        ActionKind = "upstreams logout"              // id
	Unexpose       ActionKind = "upstreams unexpose"            // id, tool
	Upgrade        ActionKind = "upstreams upgrade"             // id, then --to VERSION or --from FILE if need be
	ReplaceTool    ActionKind = "tools add --replace --id"      // id, file
	EnableHook     ActionKind = "hooks enable"                  // id
	DisableHook    ActionKind = "hooks disable"                 // id
	SetProfile     ActionKind = "profiles set"                  // name
	RepairClients  ActionKind = "clients repair"
	GuardClients   ActionKind = "clients guard"  // client
	WrapServers    ActionKind = "clients wrap"   // client, then --only NAME
	UnwrapServers  ActionKind = "clients unwrap" // client, then --only NAME
)

// Action is a cure that each face words for itself: the command line as a command, the window as a button.
type Action struct {
	Kind ActionKind `json:"kind"`
	Args []string   `json:"args,omitzero" page:"raw"`
	// Otherwise is the rest of the cure, which stands beside the button.
	Otherwise string `json:"otherwise,omitzero"`
}

// WithAction adds a cure that ToolFunnel can carry out. Any cure so far becomes the alternative to it.
func (e Error) WithAction(kind ActionKind, args ...string) *Error {
	e.Action = &Action{Kind: kind, Args: args, Otherwise: e.Cure}
	words := []string{string(kind)}
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = `"` + arg + `"`
		}
		words = append(words, arg)
	}
	e.Cure = fmt.Sprintf("run `toolfunnel %s`", strings.Join(words, " "))
	if e.Action.Otherwise != "" {
		e.Cure = e.Action.Otherwise + ", or " + e.Cure
	}
	return &e
}
