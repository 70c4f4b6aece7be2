package oauth

import (
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseChallenge(t *testing.T) {
	for header, want := range map[string]challenge{
		``:       {},
		`Bearer`: {},
		`bearer Scope = "a b",error=insufficient_scope`:                {Error: "insufficient_scope", Scopes: []string{"a", "b"}},
		`Basic realm="x", scope="no", Bearer resource_metadata="u"`:    {MetadataURL: "u"},
		`Negotiate abc==, Bearer realm="scope=\"no\", x", scope="yes"`: {Scopes: []string{"yes"}},
		`Bearer scope="mine", DPoP scope="theirs"`:                     {Scopes: []string{"mine"}},
	} {
		if got := parseChallenge(http.Header{"Www-Authenticate": {header}}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", header, got)
		}
	}
}

func TestQuotedValuesSurviveAnyNeighbours(t *testing.T) {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	text := rapid.StringOf(rapid.RuneFrom([]rune(`ab ,="\é`)))
	rapid.Check(t, func(t *rapid.T) {
		value := text.Draw(t, "value")
		header := `Bearer realm="` + quote.Replace(text.Draw(t, "realm")) + `", resource_metadata="` + quote.Replace(value) + `", ` + text.Draw(t, "junk")
		if got := parseChallenge(http.Header{"Www-Authenticate": {header}}); got.MetadataURL != value {
			t.Fatalf("%s: got %q", header, got.MetadataURL)
		}
	})
}

func TestWhichAddressesAreTrusted(t *testing.T) {
	upstream, _ := url.Parse("https://mcp.example/team/mcp?key=1")
	for resource, want := range map[string]bool{
		"https://mcp.example": true, "https://MCP.example:443/team/": true, "https://mcp.example/team/mcp": true,
		"https://mcp.example/te": false, "https://mcp.example:8443": false, "http://mcp.example": false, "": false,
	} {
		if covers(resource, upstream) != want {
			t.Errorf("covers(%q) is not %v", resource, want)
		}
	}
	for address, want := range map[string]bool{
		"https://issuer.example/authorize": true, "http://issuer.example": false,
		"http://localhost/": false, "https://[::1]/": false, "file:///notes.txt": false,
	} {
		if ((&discovery{upstream: upstream}).vet(address) == nil) != want {
			t.Errorf("vet(%q) is not %v", address, want)
		}
	}
}
