package pack

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
)

// Wherever a secret stands, it does not travel, and supplying it gives the upstream back as it was.
func TestSecretsBecomeValuesToSupply(t *testing.T) {
	h, err := home.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	places := []func(u *home.Upstream, secret string){
		func(u *home.Upstream, s string) { u.Env["ANY_NAME"] = s },
		func(u *home.Upstream, s string) { u.Headers["Authorization"] = "Bearer " + s },
		func(u *home.Upstream, s string) { u.Headers["X-Team"] = s },
		func(u *home.Upstream, s string) { u.Args = append(u.Args, "--api-key", s) },
		func(u *home.Upstream, s string) { u.Args = append(u.Args, "--password="+s) },
		func(u *home.Upstream, s string) { u.Args = append(u.Args, "-e", "DB_TOKEN="+s) },
		func(u *home.Upstream, s string) { u.Args = append(u.Args, "redis://me:"+s+"@localhost:6379/0") },
		func(u *home.Upstream, s string) { u.URL = "https://example.invalid/mcp?a=1&access_token=" + s },
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`q7[A-Za-z0-9_.+!~-]{6,50}`).Draw(t, "secret")
		u := &home.Upstream{ID: rapid.StringMatching(`[a-z0-9é -]{1,8}`).Draw(t, "id"), Command: "server", Env: home.Values{}, Headers: home.Values{}}
		for _, at := range rapid.SliceOfN(rapid.IntRange(0, len(places)-1), 1, 4).Draw(t, "places") {
			places[at](u, secret)
		}
		p := &packer{home: h}
		packed := p.portableUpstream(u)
		if text := string(rawjson.Marshal(packed)); strings.Contains(text, secret[:8]) {
			t.Fatalf("the secret travels: %s", text)
		}
		restored := packed.MapText(func(_, _, text string) string {
			return home.ReplaceVariables(text, func(variable string) (string, bool) {
				return secret, p.values.index(strings.TrimPrefix(variable, "env:")) >= 0
			})
		})
		if !reflect.DeepEqual(restored, u) {
			t.Fatalf("got %+v\nwant %+v", restored, u)
		}
	})
}
