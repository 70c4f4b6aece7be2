package pins

import (
	"slices"

	"toolfunnel/internal/rawjson"
)

// Offer is all that an upstream says of itself and that a model may read.
type Offer struct {
	// Command tells apart the servers that clients wrap under the upstream's name. Each has pins of its own.
	Command string

	Instructions                         string
	Tools, Prompts, Resources, Templates []rawjson.Object
}

// The names under which texts are pinned and reviewed.
const (
	instructionsName = "instructions"
	promptPrefix     = "prompt "
	resourcePrefix   = "resource "
)

// PromptName is the name of a prompt's Change.
func PromptName(prompt string) string { return promptPrefix + prompt }

// ResourceName is the name of the Change of a resource or a template.
func ResourceName(uri string) string { return resourcePrefix + uri }

func nameOfResource(resource rawjson.Object) string {
	return ResourceName(resource.Text("uri") + resource.Text("uriTemplate"))
}

// texts gives the prose outside the tools the form of definitions, so that it is pinned as they are.
func (o Offer) texts() []rawjson.Object {
	texts := []rawjson.Object{rawjson.Of("name", instructionsName, "description", o.Instructions)}
	for _, prompt := range o.Prompts {
		text := append(rawjson.Of("name", PromptName(prompt.Text("name"))), prose(prompt)...)
		texts = append(texts, text.With("promptArguments", prompt.Get("arguments")))
	}
	for _, resource := range slices.Concat(o.Resources, o.Templates) {
		if len(prose(resource)) > 0 {
			texts = append(texts, append(rawjson.Of("name", nameOfResource(resource)), prose(resource)...))
		}
	}
	return texts
}

func prose(item rawjson.Object) rawjson.Object { return item.Only("title", "description") }

func withProse(item, pinned rawjson.Object) rawjson.Object {
	return item.With("title", pinned.Get("title")).With("description", pinned.Get("description"))
}

// Reviews is what awaits review, by name.
type Reviews struct{ Tools, Texts map[string]Change }

// Any reports whether anything awaits review.
func (r Reviews) Any() bool { return len(r.Tools)+len(r.Texts) > 0 }

// Guard puts the pinned wording in place of each text that awaits review. Tools stay as they are.
func (r Reviews) Guard(offer Offer) Offer {
	if change, pending := r.Texts[instructionsName]; pending {
		offer.Instructions = change.Pinned.Text("description")
	}
	offer.Prompts = slices.Clone(offer.Prompts)
	for i, prompt := range offer.Prompts {
		if change, pending := r.Texts[PromptName(prompt.Text("name"))]; pending {
			offer.Prompts[i] = guardPrompt(prompt, change.Pinned)
		}
	}
	offer.Resources = r.guardResources(offer.Resources)
	offer.Templates = r.guardResources(offer.Templates)
	return offer
}

func (r Reviews) guardResources(resources []rawjson.Object) []rawjson.Object {
	resources = slices.Clone(resources)
	for i, resource := range resources {
		if change, pending := r.Texts[nameOfResource(resource)]; pending {
			resources[i] = withProse(resource, change.Pinned)
		}
	}
	return resources
}

func guardPrompt(prompt, pinned rawjson.Object) rawjson.Object {
	prompt = withProse(prompt, pinned)
	if !prompt.Has("arguments") {
		return prompt
	}
	before := map[string]rawjson.Object{}
	for _, argument := range pinned.Objects("promptArguments") {
		before[argument.Text("name")] = argument
	}
	arguments := prompt.Objects("arguments")
	for i, argument := range arguments {
		arguments[i] = withProse(argument, before[argument.Text("name")])
	}
	return prompt.With("arguments", rawjson.Marshal(arguments))
}
