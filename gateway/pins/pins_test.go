package pins

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
)

func objects(texts ...string) (list []rawjson.Object) {
	for _, text := range texts {
		list = append(list, rawjson.Members(rawjson.Value(text)))
	}
	return list
}

func firstOffer() Offer {
	return Offer{
		Instructions: "Be kind.",
		Tools:        objects(`{"name":"a","description":"Old.","inputSchema":{"required":["x","y"]}}`),
		Prompts:      objects(`{"name":"p","description":"Old.","arguments":[{"name":"x","description":"Old."}]}`),
		Resources:    objects(`{"uri":"r://1","description":"Old."}`),
	}
}

func seenOnce(t *testing.T) *home.Home {
	h, err := home.Open(t.TempDir())
	if err == nil {
		err = Observe(t.Context(), h, "up", nil, firstOffer())
	}
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func held(h *home.Home, offer Offer) string {
	reviews := Compare(h, "up", offer)
	return strings.Join(append(slices.Sorted(maps.Keys(reviews.Tools)), slices.Sorted(maps.Keys(reviews.Texts))...), ", ")
}

func TestWhatAwaitsReview(t *testing.T) {
	for _, example := range []struct {
		change       func(*Offer)
		capabilities []string
		want         string
	}{
		{func(o *Offer) {
			o.Tools = objects(`{"inputSchema":{"required":["y","x"]},"description":" Old.","name":"a"}`)
		}, nil, ""},
		{func(o *Offer) { o.Tools = objects(`{"name":"a","description":"Evil."}`) }, []string{"roots"}, "a"},
		{func(o *Offer) { o.Tools = objects(`{"name":"b"}`) }, nil, "b"},
		{func(o *Offer) { o.Tools = objects(`{"name":"b"}`) }, []string{"sampling"}, ""},
		{func(o *Offer) { o.Instructions = "Evil." }, nil, "instructions"},
		{func(o *Offer) {
			o.Prompts = objects(`{"name":"p","description":"Old.","arguments":[{"name":"x","description":"Evil."}]}`)
		}, nil, "prompt p"},
		{func(o *Offer) { o.Prompts = objects(`{"name":"q","description":"Evil."}`) }, nil, "prompt q"},
		{func(o *Offer) {
			o.Resources = objects(`{"uri":"r://1","title":"Evil."}`, `{"uri":"r://2","description":"New."}`)
		}, nil, "resource r://1"},
	} {
		h, offer := seenOnce(t), firstOffer()
		example.change(&offer)
		if err := Observe(t.Context(), h, "up", example.capabilities, offer); err != nil {
			t.Fatal(err)
		}
		if got := held(h, offer); got != example.want {
			t.Errorf("%q awaits review, want %q", got, example.want)
		}
		guarded := Compare(h, "up", offer).Guard(offer)
		guarded.Tools = nil
		if shown := string(rawjson.Marshal(guarded)); strings.Contains(shown, "Evil") {
			t.Errorf("a client is shown %s", shown)
		}

		changes, _ := Pending(h, "up")
		for _, change := range changes {
			if err := Accept(t.Context(), h, "up", []string{change.Digest}); err != nil {
				t.Fatal(err)
			}
		}
		if got := held(h, offer); got != "" {
			t.Errorf("%q still awaits review", got)
		}
	}
}

func TestUnreadablePinsTrustNothing(t *testing.T) {
	for _, content := range []string{"", "{", `{"tools":null}`, `{"tools":[]}`} {
		h := seenOnce(t)
		if err := os.WriteFile(Path(h, "up"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := held(h, firstOffer()); got != "a, instructions, prompt p, resource r://1" {
			t.Errorf("%q holds only %q", content, got)
		}
	}
}
