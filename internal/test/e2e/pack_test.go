package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// Every secret that the pack tests plant has this in it.
const planted = "Pl4nted"

const packedGuard = "#!/bin/sh\nif grep -q \"$(cat \"$HOOKS_DIR/node_modules/words/banned.txt\")\"; then echo 'not that word' >&2; exit 2; fi\n"

// homeToPack has a tool, a guard, upstreams, and a secret wherever people keep one.
func homeToPack(t *testing.T) *harness.Home {
	h := harness.NewHome(t)
	h.Write("toolfunnel.json", `{"serverName": "Team Tools!", "httpEnabled": true, /* was `+planted+`-comment */ }`)
	h.Write("tools/scripts/greet.sh", "printf 'hello '; cat")
	h.Write("tools/tools.register.json", M{"tools": []M{
		{"id": "greet", "name": "greet", "invoke": M{"type": "script", "path": "scripts/greet.sh"}},
		{"id": "again", "name": "again", "invoke": M{"type": "shell", "command": `sh "` + h.Path("tools/scripts/greet.sh") + `"`}},
		{"id": "retired", "name": "retired", "invoke": M{"type": "shell", "command": "echo"}},
		{"id": "tf_pack", "name": "tf_pack", "invoke": M{"type": "builtin", "name": "tf_pack"}},
	}})
	h.Write("tools/tools.state.json", M{"retired": M{"enabled": false}})

	// The guard lives elsewhere, is named by its full path, has no id, and is on only by its switch.
	hooksDir := filepath.Join(h.User, "my hooks")
	guard := filepath.Join(hooksDir, "scripts", "guard.sh")
	h.Write(guard, packedGuard)
	h.Write(filepath.Join(hooksDir, "node_modules", "words", "banned.txt"), "forbidden")
	mustSucceed(t, os.Chmod(guard, 0o700))
	h.Write("hooks/hooks.manifest.json", M{"hooksDir": hooksDir, "hooks": []M{{"event": "PreToolUse", "command": `"` + guard + `"`, "enabled": false}}})
	h.Run("hooks", "enable", h.Run("hooks", "list", "--json").JSON().Get("0.id").Str)

	h.Write("mcp/servers/start.sh", `exec "$1" -name "$2"`)
	h.Upstream(M{"id": "demo", "command": harness.Binary(t), "args": []string{"demo-upstream"}})
	h.Upstream(M{
		"id": "crm", "command": "sh", "cwd": "${PROJECT_DIR}", "note": planted + "-unknown-field",
		"args": []string{h.Path("mcp/servers/start.sh"), harness.FixtureBinary(t), "${secret:crm-login}"},
		"env":  M{"API_TOKEN": planted + "-env", "READ_ONLY": true},
	})
	h.Upstream(M{
		"id": "web", "enabled": false, "url": "https://example.invalid/s/" + planted + "-0b1c-4d2e-8f3a-url/mcp?api_key=" + planted + "-query",
		"headers": M{"Authorization": "Bearer " + planted + "-header"}, "oauth": M{"clientId": "app", "clientSecret": planted + "-oauth"},
	})
	h.Upstream(M{"id": "db", "enabled": false, "command": "db-server", "env": M{"NICKNAME": planted + "-plain"}, "args": []string{
		"postgres://me:" + planted + "-db@localhost/x", "--token", planted + "-flag", "${env:DB_PASSWORD:-" + planted + "-default}",
	}})
	for _, name := range []string{
		"auth/notes.txt", "logs/toolfunnel.log.jsonl", "cache/x.json", "clients/edits.json", "mcp/expose.json.bak", "mcp/pins/old.pins.json",
		"tools/scripts/.env", "tools/scripts/prod.env", "tools/scripts/server.key", "tools/scripts/greet.sh.bak", "hooks/logs/calls.txt",
		"mcp/servers/credentials.json", filepath.Join(h.User, "outside.txt"),
	} {
		h.Write(name, planted+"-file")
	}
	mustSucceed(t, os.Symlink(filepath.Join(h.User, "outside.txt"), h.Path("tools/scripts/out.txt")))
	mustSucceed(t, os.Symlink(".env", h.Path("tools/scripts/settings.txt")))
	mustSucceed(t, os.Symlink(".", h.Path("tools/scripts/loop")))
	return h
}

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runIn runs another program as the user of h.
func runIn(t *testing.T, h *harness.Home, dir string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Env = h.Env
	cmd.Dir = dir
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", command, err, output, &stderr)
	}
	return string(output)
}

func eachFile(t *testing.T, dir string, visit func(path string)) {
	t.Helper()
	mustSucceed(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(path)
		}
		return err
	}))
}

// handOver checks what arrived in dir, takes the author's files away, and returns the recipient's values.
func handOver(t *testing.T, author *harness.Home, dir string) (values map[string]string) {
	t.Helper()
	eachFile(t, dir, func(path string) {
		content := author.Read(path)
		for _, part := range []string{planted, filepath.Dir(author.Dir), "httpEnabled\": true"} {
			if strings.Contains(content, part) {
				t.Errorf("%s holds %q", path, part)
			}
		}
	})
	mustSucceed(t, os.RemoveAll(author.Dir))
	mustSucceed(t, os.RemoveAll(author.User))
	return map[string]string{"CRM_API_TOKEN": "their-token", "CRM_LOGIN": "their-login", "CRM_FILE": harness.FixtureBinary(t)}
}

func usePack(t *testing.T, recipient *harness.Home, values map[string]string, command ...string) {
	t.Helper()
	for name, value := range values {
		recipient.Env = append(recipient.Env, name+"="+value)
	}
	c := recipient.Connect(harness.Options{Command: command})
	harness.Equal(t, c.Greeting.Get("result.serverInfo.name").Str, "team-tools")
	harness.Contains(t, c.Run("greet", M{"who": "you"}).OK().Text(), "hello", "you")
	harness.Contains(t, c.Run("again", M{}).OK().Text(), "hello")
	harness.Contains(t, c.Run("demo_add", M{"a": 40, "b": 2}).OK().Text(), "42")
	seen := c.Run("crm_whoami", M{"variable": "API_TOKEN"}).OK()
	harness.Contains(t, seen.Variable()+seen.ServerName(), "their-token", "their-login")
	harness.Contains(t, c.Run("crm_whoami", M{"variable": "READ_ONLY"}).OK().Text(), "true")
	c.Run("greet", M{"who": "forbidden"}).Fails("not that word")
	c.Run("crm_echo", M{"text": "forbidden"}).Fails("not that word")
	c.Run("retired", M{}).Fails("disabled")
	harness.Equal(t, c.Close(), 0)
}

func TestPackAsHome(t *testing.T) {
	t.Parallel()
	author := homeToPack(t)
	recipient := harness.NewHome(t)
	c := author.Connect()
	answer := c.Run("tf_pack", M{}).OK().Stdout()
	c.Close()
	harness.Lacks(t, answer.Raw, planted)
	harness.Equal(t, answer.Get("out").Str, author.Path("dist/team-tools"))
	harness.Equal(t, harness.Join(answer.Get("supply.#(required==true)#.name")), "CRM_FILE CRM_API_TOKEN CRM_LOGIN")
	harness.Contains(t, harness.Join(answer.Get("supply.#.name")), "WEB_AUTHORIZATION", "WEB_CLIENT_SECRET", "DB_TOKEN", "DB_PASSWORD", "DB_NICKNAME")
	harness.Contains(t, answer.Get("leftOut").Raw, "tools/scripts/.env", "tools/scripts/out.txt (a link that leads out)")
	harness.Contains(t, author.Read("dist/team-tools/mcp/expose.json"), "Bearer ${env:WEB_AUTHORIZATION}", "postgres://me:${env:DB_SECRET}@localhost/x")
	harness.Contains(t, author.Read("dist/team-tools/README.md"), "CRM_API_TOKEN", "`sh`")

	moved := filepath.Join(recipient.User, "a pack")
	mustSucceed(t, os.Rename(answer.Get("out").Str, moved))
	usePack(t, recipient, handOver(t, author, moved), harness.Binary(t), "--config-dir", moved)
}

func TestPackForNPM(t *testing.T) {
	t.Parallel()
	harness.NPM(t, "") // so Node is there
	author := homeToPack(t)
	recipient := harness.NewHome(t)
	answer := author.Run("pack", "--format", "npm", "--version", "1.2.3", "--json").JSON()
	harness.Equal(t, harness.Join(answer.Get("platforms")), runtime.GOOS+"-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
	runIn(t, author, answer.Get("out").Str, "npm", "pack", "--offline", "--pack-destination", recipient.Project)
	runIn(t, recipient, recipient.Project, "npm", "install", "--offline", "--no-audit", "--prefix", ".", "./team-tools-1.2.3.tgz")
	installed := filepath.Join(recipient.Project, "node_modules", "team-tools")
	values := handOver(t, author, installed)
	usePack(t, recipient, values, "npx", "--offline", "team-tools")

	values["TEAM_TOOLS_HOME"] = filepath.Join(recipient.User, "own copy")
	usePack(t, recipient, values, "node", filepath.Join(installed, "bin", "team-tools.js"))
	harness.Contains(t, recipient.Read(filepath.Join(values["TEAM_TOOLS_HOME"], "hooks/hooks.manifest.json")), "guard.sh")
}

// What the bundle's own library makes of a manifest, for Claude Desktop to start.
const launchOfBundle = `
const [library, extensionPath, values] = process.argv.slice(1);
const { getMcpConfigForManifest } = await import(library);
const manifest = JSON.parse((await import('node:fs')).readFileSync(extensionPath + '/manifest.json'));
console.log(JSON.stringify(await getMcpConfigForManifest({ manifest, extensionPath, systemDirs: {}, userConfig: JSON.parse(values), pathSeparator: '/' })));`

func bundleLaunch(t *testing.T, h *harness.Home, dir string, values map[string]string) (command []string, environment map[string]string) {
	library := harness.NPM(t, "@anthropic-ai/mcpb/dist/shared/config.js")
	launch := gjson.Parse(runIn(t, h, dir, "node", "--input-type=module", "-e", launchOfBundle, library, dir, harness.JSON(values)))
	command = []string{launch.Get("command").Str}
	environment = map[string]string{}
	for _, arg := range launch.Get("args").Array() {
		command = append(command, arg.Str)
	}
	for name, value := range launch.Get("env").Map() {
		environment[name] = value.Str
	}
	harness.Lacks(t, launch.Raw, "${")
	return command, environment
}

func TestPackAsBundle(t *testing.T) {
	t.Parallel()
	mcpb := harness.NPM(t, ".bin/mcpb")
	author := homeToPack(t)
	recipient := harness.NewHome(t)
	answer := author.Run("pack", "--format", "mcpb", "--json").JSON()
	unpacked := filepath.Join(recipient.User, "Claude Extensions", "team-tools")
	runIn(t, recipient, recipient.User, mcpb, "unpack", answer.Get("bundle").Str, unpacked)
	harness.Contains(t, runIn(t, recipient, unpacked, mcpb, "validate", "manifest.json"), "passes")
	harness.Equal(t, gjson.Get(recipient.Read(filepath.Join(unpacked, "manifest.json")), "user_config.CRM_API_TOKEN.sensitive").Bool(), true)

	eachFile(t, unpacked, func(path string) { mustSucceed(t, os.Chmod(path, 0o600)) }) // as Claude Desktop leaves them
	command, environment := bundleLaunch(t, recipient, unpacked, handOver(t, author, unpacked))
	usePack(t, recipient, environment, command...)
}
