// Package listings stores what each upstream offers, so that a launch starts nothing.
package listings

import (
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Listing is what an upstream offers. It is immutable.
type Listing struct {
	Server    mcp.Server       `json:"server"`
	Tools     []rawjson.Object `json:"tools"`
	Prompts   []rawjson.Object `json:"prompts,omitempty"`
	Resources []rawjson.Object `json:"resources,omitempty"`
	Templates []rawjson.Object `json:"templates,omitempty"`

	// Reviews is what awaits review. Such texts have their pinned wording here; such tools are as the upstream has them.
	Reviews pins.Reviews `json:"-"`
}

func (l *Listing) offer() pins.Offer {
	return pins.Offer{
		Instructions: l.Server.Instructions, Tools: l.Tools, Prompts: l.Prompts, Resources: l.Resources,
		Templates: l.Templates,
	}
}

// guarded is the listing as a client may see it.
func (l *Listing) guarded(reviews pins.Reviews) *Listing {
	offer := reviews.Guard(l.offer())
	shown := &Listing{
		Server: l.Server, Tools: l.Tools, Prompts: offer.Prompts, Resources: offer.Resources, Templates: offer.Templates,
		Reviews: reviews,
	}
	shown.Server.Instructions = offer.Instructions
	return shown
}

// Differences names the capabilities whose lists a client would see differ. Nil is an empty listing.
func Differences(a, b *Listing) (changed []string) {
	if a == b {
		return nil
	}
	if a == nil {
		a = new(Listing)
	}
	if !same(a.Tools, b.Tools) || len(a.Reviews.Tools) != len(b.Reviews.Tools) {
		changed = append(changed, "tools")
	}
	if !same(a.Prompts, b.Prompts) {
		changed = append(changed, "prompts")
	}
	if !same(a.Resources, b.Resources) || !same(a.Templates, b.Templates) {
		changed = append(changed, "resources")
	}
	return changed
}

func same(a, b any) bool { return string(rawjson.Marshal(a)) == string(rawjson.Marshal(b)) }
