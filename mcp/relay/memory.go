package relay

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Lists gives the member in which each list method answers.
var Lists = map[string]string{
	"tools/list": "tools", "prompts/list": "prompts", "resources/list": "resources",
	"resources/templates/list": "resourceTemplates",
}

// Resources come and go with a server's data, so their list is remembered only for the client's own start.
const resourcesLifetime = 30 * time.Second

var launched = time.Now()

// A server that has only these says nothing of consequence before it is called.
var (
	quietCapabilities = []string{"tools", "prompts", "resources", "logging", "completions", "tasks"}
	quietExtensions   = []string{"io.modelcontextprotocol/ui", "io.modelcontextprotocol/tasks"}
)

func isQuiet(capabilities rawjson.Object) bool {
	others := capabilities.Without(quietCapabilities...).Without("extensions", "experimental")
	extensions := capabilities.Object("extensions").Without(quietExtensions...)
	return len(others)+len(extensions)+len(capabilities.Object("experimental")) == 0
}

// questionLocked names a request that a newly started server answers alike each time, or is "".
// The client's version is no part of it, since that changes every few days.
func (r *Relay) questionLocked(method string, params rawjson.Object) string {
	filter := params.Object("notifications")
	for _, change := range mcp.ListChanges {
		filter = filter.Without(change.Filter)
	}
	if Lists[method] == "" && !isOpening(method) || len(filter) > 0 {
		return ""
	}
	params = slices.DeleteFunc(slices.Clone(params.Without("_meta", "clientInfo")), func(m rawjson.Member) bool {
		return rawjson.IsNull(m.Value)
	})
	sum := sha256.Sum256(rawjson.Marshal([]any{method, params, r.client.Name(), r.client.Version, r.client.Capabilities}))
	return hex.EncodeToString(sum[:16])
}

// recallLocked returns the answer that the server would give if it ran, or nil if it must be asked.
func (r *Relay) recallLocked(request *mcp.Message, question string) *mcp.Message {
	run := r.liveLocked()
	isStale := request.Method == "resources/list" && time.Since(launched) > resourcesLifetime
	if question == "" || isStale || run != nil && run.isUsed.Load() || !r.owner.MayWait() {
		return nil
	}
	answer, unreadable := mcp.ParseFromServer(r.owner.Recall(question))
	switch {
	case unreadable != nil || !isQuiet(answer.Result.Object("capabilities")):
		return nil
	case answer.Method == acknowledged:
		return answer.WithSubscription(request.ID)
	case Lists[request.Method] != "":
		r.recalled[question] = recalledList{capabilityOf(request.Method), digestOf(answer)}
	}
	return answer.Verbatim()
}

// remember keeps a newly started server's answer. If the client was given another, it hears that its list has changed.
func (r *Relay) remember(asked *pending, answer *mcp.Message) {
	// Any other error may be a passing one.
	isLasting := answer.Error == nil || answer.Error.Code == mcp.MethodNotFound || asked.request.Method == discover
	var line []byte
	if isLasting {
		line = answer.AppendTo(nil)
	}
	r.owner.Remember(asked.question, line)

	r.mu.Lock()
	given, wasGiven := r.recalled[asked.question]
	delete(r.recalled, asked.question)
	r.mu.Unlock()
	if !wasGiven || !isLasting {
		return
	}
	// The owner may keep a line in other words than it came, so it is compared as it is kept.
	kept, unreadable := mcp.ParseFromServer(r.owner.Recall(asked.question))
	if unreadable != nil || digestOf(kept) != given.digest {
		r.Announce(given.capability)
	}
}

// forgetRecalled is for a change that the server has announced itself.
func (r *Relay) forgetRecalled(notification string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for question, given := range r.recalled {
		if strings.HasPrefix(notification, "notifications/"+given.capability+"/") {
			delete(r.recalled, question)
		}
	}
}

func capabilityOf(method string) string {
	capability, _, _ := strings.Cut(method, "/")
	return capability
}

func digestOf(answer *mcp.Message) [32]byte {
	return sha256.Sum256(answer.Result.Without("_meta", "ttlMs").Value())
}
