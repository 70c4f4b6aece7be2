package quirks

import "toolfunnel/internal/rawjson"

// AlwaysLoad is the key in a tool's _meta that keeps a ListsNames client from deferring it.
const AlwaysLoad = "anthropic/alwaysLoad"

const (
	bytesPerToken  = 4
	prefixBytes    = len("mcp__toolfunnel__")
	firstLineBytes = 250
)

// Cost estimates the tokens that a tools/list and a server's instructions add to each of the model's turns.
func (c Client) Cost(definitions []rawjson.Value, instructions string) int {
	if c.Deferral == ListsServers {
		return min(len(instructions), firstLineBytes) / bytesPerToken
	}
	size := len(instructions)
	for _, raw := range definitions {
		definition := rawjson.Members(raw)
		size += prefixBytes
		if c.Deferral == ListsNames && !definition.Object("_meta").IsTrue(AlwaysLoad) {
			size += len(definition.Text("name"))
		} else {
			size += definition.Only("name", "description", "inputSchema").Size()
		}
	}
	return size / bytesPerToken
}

const (
	// funnelTokens is what the meta-tools and a full list of familiar tools add to a turn.
	funnelTokens = 1300
	// largeSavingTokens pays, in a task of one call, for the turn that its search takes.
	largeSavingTokens = 6000
)

// FunnelSaving estimates the tokens that each turn saves if servers with these tools and instructions
// move behind the meta-tools. It is large only if every task then costs less. It may be negative.
func (c Client) FunnelSaving(definitions []rawjson.Value, instructions string) (tokens int, isLarge bool) {
	if c.Surface == Direct {
		return 0, false
	}
	tokens = c.Cost(definitions, instructions) - funnelTokens
	return tokens, c.Deferral == LoadsSchemas && tokens >= largeSavingTokens
}
