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
