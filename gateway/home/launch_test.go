package home

import (
	"reflect"
	"testing"

	"toolfunnel/internal/rawjson"
)

func upstreamOf(t *testing.T, entry string) *Upstream {
	t.Helper()
	u := new(Upstream)
	if err := rawjson.Unmarshal([]byte(entry), u); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestLaunchKey(t *testing.T) {
	for _, row := range []struct {
		a, b string
		same bool
	}{
		{`{"id":"a","command":"x"}`, `{"id":"b","command":"x","transport":"stdio","enabled":false,"timeoutMs":5,"share":true,"eager":true}`, true},
		{`{"command":"x","env":{"A":"1","B":"2"}}`, `{"command":"x","env":{"B":"2","A":"1"},"args":[],"inheritEnv":true}`, true},
		{`{"url":"https://h","oauth":{"scopes":["a","b"]}}`, `{"url":"https://h","transport":"http","oauth":{"scopes":["b","a"]}}`, true},
		{`{"command":"x","env":{"A":"1"}}`, `{"command":"x","env":{"A":"2"}}`, false},
		{`{"command":"x"}`, `{"command":"x","inheritEnv":false}`, false},
		{`{"command":"x"}`, `{"command":"x","project":"/p"}`, false},
		{`{"command":"x","args":["a b"]}`, `{"command":"x","args":["a","b"]}`, false},
		{`{"url":"https://h"}`, `{"url":"https://h","caFile":"ca.pem"}`, false},
		{`{"url":"https://h","oauth":{"clientId":"a"}}`, `{"url":"https://h","oauth":{"clientId":"b"}}`, false},
	} {
		if same := upstreamOf(t, row.a).LaunchKey() == upstreamOf(t, row.b).LaunchKey(); same != row.same {
			t.Errorf("%s and %s: same = %v", row.a, row.b, same)
		}
	}
}

func TestAWrappedServerTakesOnlyTheSettingsOfItsName(t *testing.T) {
	servers := &Servers{Upstreams: []*Upstream{
		upstreamOf(t, `{"id":"a","command":"other","env":{"K":"v"},"project":"/p","holdChanged":true,"maxConcurrent":1}`),
	}}
	got := servers.Wrapping(&Upstream{ID: "a", Command: "own", Args: []string{"${HOME}"}})
	want := &Upstream{ID: "a", Command: "own", Args: []string{"${HOME}"}, HoldChanged: true, MaxConcurrent: 1, Wrapped: true}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
