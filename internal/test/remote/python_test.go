package remote

import (
	"net/url"
	"testing"
	"time"

	"toolfunnel/internal/test/harness"
)

func python(t *testing.T, environment, kind, port string) *program {
	return start(t, installed(t, environment+"/bin/python"), "servers.py", kind, port)
}

func adds(t *testing.T, client *harness.Client) {
	t.Helper()
	harness.Equal(t, client.Run("far_add", M{"a": 2, "b": 3}).OK().Text(), "5")
}

func TestPythonServersWithTheirOwnAuthorizationServers(t *testing.T) {
	for _, kind := range []string{"sdk", "fastmcp"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			address := python(t, "remote-python", kind, "0").after("serving")
			home := harness.NewHome(t)
			home.Run("secrets", "use", "file")
			home.Upstream(M{"id": "far", "url": address})
			client := home.Connect()
			client.Run("far_add", M{}).Fails("upstreams login far")
			signIn(t, home, person(t))
			adds(t, client)
			time.Sleep(4 * time.Second) // past the life of the first one's token
			adds(t, client)
		})
	}
}

func TestPythonServersAreReachedAndOutlived(t *testing.T) {
	for _, environment := range []string{"remote-python", "remote-python-old"} {
		for _, kind := range []string{"stateful", "stateless", "sse"} {
			t.Run(environment+"/"+kind, func(t *testing.T) {
				t.Parallel()
				server := python(t, environment, kind, "0")
				address, err := url.Parse(server.after("serving"))
				must(t, err)
				home := harness.NewHome(t)
				home.Upstream(M{"id": "far", "url": address.String()})
				client := home.Connect()
				adds(t, client)
				server.stop()
				python(t, environment, kind, address.Port()).after("serving")
				adds(t, client)
			})
		}
	}
}
