package health

import (
	"fmt"
	"slices"

	"toolfunnel/gateway"
	"toolfunnel/gateway/ops"
)

// ShutOut has a sentence for each running client that a change of settings would refuse.
func ShutOut(changes ops.Settings, running []gateway.ClientStatus) (sentences []string) {
	if changes.ServeLegacy == nil || *changes.ServeLegacy {
		return nil
	}
	for _, client := range running {
		sentence := fmt.Sprintf("The client %.60q speaks an older revision, and is refused.", client.Name)
		if IsAIClient(client) && client.Legacy && !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}
