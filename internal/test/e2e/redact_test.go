package e2e

import (
	"os"
	"runtime"
	"testing"

	"toolfunnel/internal/secrets/keychaintest"
	"toolfunnel/internal/test/harness"
)

func TestSecretsAmongArgumentsReachNeitherAModelNorAPack(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	secrets := []string{"hunter-1", "hunter-2", "hunter-3", "hunter-4", "AKIA" + "ABCDEFGH23456789", "123e4567-e89b-12d3-a456-426614174000"}
	h.Upstream(M{"id": "db", "command": "npx", "args": []string{
		"-y", "@scope/db-mcp", "root:hunter-1@tcp(db)/app", "scott/hunter-2@db", "-phunter-3", "-e", "DB_PW=hunter-4",
		secrets[4], "https://db.test/" + secrets[5] + "/mcp", "sesame",
	}})
	h.Hooks(M{"command": "true sesame", "matcher": "nothing", "env": M{"WORD": "sesame"}})
	c := h.Connect()
	listed := c.Run("tf_list", M{"kind": "mcps"}).OK().Text()
	harness.Contains(t, listed, "@scope/db-mcp", "-y", "db.test")
	harness.Lacks(t, listed+c.Run("tf_list", M{"kind": "hooks"}).OK().Text(), append(secrets, "sesame")...)
	harness.Lacks(t, h.Run("upstreams", "list", "--json").Stdout, secrets...)
	h.Run("pack")
	harness.Lacks(t, h.Read("dist/my-mcp/mcp/expose.json"), secrets...)
}

func TestATokenInsideAJSONValueGoesToTheKeychain(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, keychaintest.Env(t)...)
	const headers, config = `{"Authorization":"Bearer first-token"}`, `{"apiKey":"other-token"}`
	h.Write(clientFile(h, "cursor"), M{"mcpServers": M{
		"s": clientServer(t, "", M{"env": M{"HEADERS": headers}, "args": []string{"-name", config}}),
	}})
	h.Run("clients", "import", "cursor")
	harness.Lacks(t, h.Read("mcp/expose.json"), "first-token", "other-token")
	seen := h.Connect().Run("s_whoami", M{"variable": "HEADERS"}).OK()
	harness.Equal(t, seen.Variable()+seen.ServerName(), headers+config)
}

func TestAFileBecomesPrivateBeforeATokenIsWrittenToIt(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs a system that may have no keychain")
	}
	h := harness.NewHome(t)
	h.Run("upstreams", "list")
	path := h.Path("mcp/expose.json")
	harness.Equal(t, os.Chmod(path, 0o644), nil)
	for _, c := range []struct {
		snippet string
		mode    os.FileMode
	}{{`{"a":{"command":"a"}}`, 0o644}, {`{"b":{"command":"b","env":{"TOKEN":"first-token"}}}`, 0o600}} {
		harness.Equal(t, h.Feed(c.snippet, "upstreams", "add", "--from", "-", "--no-test").Code, 0)
		info, _ := os.Stat(path)
		harness.Equal(t, info.Mode().Perm(), c.mode)
	}
}
