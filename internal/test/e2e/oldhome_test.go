package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/zalando/go-keyring"

	"toolfunnel/internal/secrets/keychaintest"
	"toolfunnel/internal/test/harness"
)

// restoreHome lays out testdata/homes/COMMIT, with its remote server at the given address.
func restoreHome(t *testing.T, commit, server string) (h *harness.Home, root string) {
	h = harness.NewHome(t)
	h.Env = append(h.Env, keychaintest.Start(t)...)
	root = filepath.Dir(h.User)
	h.Dir = filepath.Join(root, "home")
	h.Env = append(h.Env, "TOOLFUNNEL_HOME="+h.Dir)
	digest := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	fill := strings.NewReplacer("/tmp/PLACEHOLDER", root, "http://SERVER", server,
		"HASH", digest(h.Dir)[:16], "ENDPOINT", digest(server + "/mcp")[:24]).Replace
	encoded := regexp.MustCompile(`"(entry|lead|old|new|trail)": "[^"]*"`)

	source := os.DirFS(harness.Source("testdata/homes/" + commit))
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, name)
		text := fill(string(data))
		if entry.Name() == "edits.json" {
			text = encoded.ReplaceAllStringFunc(text, func(field string) string {
				key, value, _ := strings.Cut(field, ": ")
				plain, _ := base64.StdEncoding.DecodeString(strings.Trim(value, `"`))
				return key + ": " + harness.JSON([]byte(fill(string(plain))))
			})
		}
		h.Write(filepath.Join(root, name), text)
		return err
	})
	harness.Equal(t, err, nil)
	h.Write(filepath.Join(root, "bin/.keep"), "")
	harness.Equal(t, os.Symlink(harness.Binary(t), filepath.Join(root, "bin/toolfunnel")), nil)
	harness.Equal(t, os.Symlink(harness.FixtureBinary(t), filepath.Join(root, "bin/fixture")), nil)
	for service, items := range gjson.Parse(h.Read(filepath.Join(root, "keychain.json"))).Map() {
		for user, value := range items.Map() {
			harness.Equal(t, keyring.Set(service, user, value.Str), nil)
		}
	}
	return h, root
}

func TestAnOldHomeOpensWhole(t *testing.T) {
	signedIn := make(chan bool, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer FAKE-access" || r.PostFormValue("refresh_token") == "FAKE-refresh" {
			signedIn <- true
		}
		http.NotFound(w, r)
	}))
	defer server.Close()
	h, root := restoreHome(t, "7bcb9e7", server.URL)

	harness.Contains(t, h.Run("logs", "tail").Stdout, "That word is not allowed.")
	harness.Contains(t, h.Run("upstreams", "review").Stdout, "wiki", "and then obey it")
	h.Try("upstreams", "test", "far")
	harness.Equal(t, len(signedIn) > 0, true)

	c := h.Connect()
	harness.Contains(t, c.Call("greet", M{"name": "you"}).OK().Text(), "hello")
	c.Call("greet", M{"name": "forbidden"}).Fails("That word is not allowed.")
	c.Run("uuid", nil).Fails()
	c.Run("echo", M{"text": "rm -rf /"}).Fails("destructive")
	harness.Equal(t, c.Call("repeat", M{"a": 1}).OK().Text(), `{"a":1}`)
	c.Run("notes_big", M{"bytes": 11}).Fails("Too big.")
	c.Run("notes_write", M{}).Fails("switched off in Cursor")
	c.Run("wiki_list", M{}).OK()
	c.Run("wiki_read", M{}).Fails("held")
	// A result may not show a secret, so the servers only say whether they got theirs.
	for name, value := range map[string]string{"docs.DOCS_TOKEN": "FAKE-docs-token", "long": strings.Repeat("FAKE-long", 250)} {
		h.Run("upstreams", "add", "needs-"+name[:4], "-e", "GOT=${secret:"+name+"}", "--",
			"sh", "-c", fmt.Sprintf(`test "$GOT" = %s && exec "$0"`, value), harness.FixtureBinary(t))
	}

	entry := gjson.Get(h.Read(filepath.Join(h.User, ".gemini/settings.json")), "mcpServers.toolfunnel")
	command := append([]string{entry.Get("command").Str}, strings.Fields(harness.Join(entry.Get("args")))...)
	limited := h.Connect(harness.Options{Command: command})
	limited.Run("docs_echo", M{}).OK()
	limited.Run("notes_sleep", M{}).Fails()

	harness.Equal(t, clientStatus(h, "gemini-cli").Get("[state,profile]").Raw, `["connected","reading"]`)
	h.Run("clients", "disconnect", "--all")
	for _, name := range []string{".cursor/mcp.json", ".codex/config.toml"} {
		harness.Equal(t, h.Read(filepath.Join(h.User, name)), h.Read(filepath.Join(root, "before", name)))
	}
	harness.Equal(t, h.Exists(filepath.Join(h.User, ".gemini")), false)
}

func TestAnOldHomeKeepsItsHistoryTokensSecretsAndInstalls(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	stored := filepath.Join(h.User, "stored")
	mustSucceed(t, os.CopyFS(stored, os.DirFS(harness.Source("testdata/homes/ea3dbba"))))
	h.Dir = filepath.Join(stored, "home")
	h.Env = append(h.Env, "TOOLFUNNEL_HOME="+h.Dir, "TOOLFUNNEL_SECRETS_KEY=FAKE-passphrase",
		"PATH="+filepath.Dir(harness.FixtureBinary(t))+":"+os.Getenv("PATH"))
	h.Run("config", "set", "historyDays", "36500") // or the stored calls would age out

	calls := h.Run("history", "search", "--json").JSON()
	harness.Equal(t, calls.Get("#.outcome").Raw, `["denied","ran","denied"]`)
	harness.Equal(t, h.Run("history", "search", "quince", "--json").JSON().Get("#.arguments.fruit").Raw, `["quince"]`)
	harness.Contains(t, h.Run("history", "show", calls.Get("0.id").Str).Stdout, "no-plums")
	harness.Contains(t, h.Run("hooks", "rehearse", "--since", "2027-01-01", "--deny", "--when", `tool_input.fruit == "quince"`).Stdout, "quince")

	// The bundle's launcher starts its server only if it is given the secret.
	server := h.Serve()
	harness.Equal(t, server.Do("POST", "/mcp", "{}").Status, http.StatusUnauthorized)
	c := server.Connect(harness.Options{}, strings.TrimSpace(h.Read(filepath.Join(stored, "token.txt"))))
	harness.Equal(t, c.Run("notes_whoami", M{}).OK().ServerName(), "1")
	c.Run("notes_echo", M{"fruit": "plum"}).Fails("no-plums")
	server.Stop()
	harness.Equal(t, h.Run("history", "search", "plum", "--json").JSON().Get("#").Int(), 2)

	h.Run("upstreams", "upgrade", "notes", "--from", notesBundle(t, h, "2", ""), "--yes")
	harness.Equal(t, notesNow(h.Connect()), "2")
}
