package recipe

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry/bundle"
)

func entry(kind, identifier, more string) string {
	return `{"name":"com.example/notes","version":"1.0.0","packages":[{"registryType":"` + kind + `","identifier":"` + identifier + `"` + more + `}]}`
}

func npm(more string) string { return entry("npm", "notes", ","+more) }

func remote(fields string) string {
	return `{"name":"com.example/notes","version":"1.0.0","remotes":[{"type":"streamable-http",` + fields + `}]}`
}

// planOf takes answers as KEY=VALUE, with | between them.
func planOf(offer *Offer, answers string, replaces *home.Upstream) (*Plan, error) {
	order := Order{Offer: offer, Way: offer.Ways[0], ID: "up", Answers: map[string]string{}, Replaces: replaces}
	for pair := range strings.SplitSeq(answers, "|") {
		if key, value, found := strings.Cut(pair, "="); found {
			order.Answers[key] = value
		}
	}
	return order.Plan(func(key string) string { return key })
}

func mustRead(t *testing.T, text string) *Offer {
	t.Helper()
	offer, err := FromServerJSON([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return offer
}

// check compares a plan, without its quotes, with want. One that starts with ! is part of the error.
func check(t *testing.T, name string, plan *Plan, err error, want string) {
	t.Helper()
	reason, refused := strings.CutPrefix(want, "!")
	switch {
	case refused && (err == nil || !strings.Contains(err.Error(), reason)), !refused && err != nil:
		t.Errorf("%s: got the error %v, want %s", name, err, want)
	case !refused:
		if got := strings.NewReplacer("'", "", `"`, "", "\n", "; ").Replace(plan.Command()); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestCommands(t *testing.T) {
	const token = `"runtimeArguments":[{"type":"named","name":"-e","value":"TOKEN={t}","variables":{"t":{"isSecret":true}}}]`
	const digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	for _, c := range []struct{ name, entry, answers, want string }{
		{"the package's own version", entry("npm", "@acme/notes", `,"version":"2.0.1"`), "", "npx -y @acme/notes@2.0.1"},
		{"pypi", entry("pypi", "notes", ""), "", "uvx notes==1.0.0"},
		{"nuget", entry("nuget", "Acme.Notes", ""), "", "dnx Acme.Notes@1.0.0 --yes"},
		{"nuget's arguments", entry("nuget", "Acme.Notes", `,"packageArguments":[{"type":"positional","value":"start"}]`), "", "dnx Acme.Notes@1.0.0 --yes -- start"},
		{"a tag is not doubled", entry("oci", "example.com:5000/notes:2", `,"version":"1"`), "", "docker run -i --rm example.com:5000/notes:2"},
		{"a digest", entry("oci", "acme/notes"+digest, ""), "", "docker run -i --rm acme/notes" + digest},
		{"an old image", entry("docker", "acme/notes", `,"registry_base_url":"https://example.com"`), "", "docker run -i --rm example.com/acme/notes:1.0.0"},
		{"a private index", npm(`"registryBaseUrl":"https://example.com/npm"`), "", "npx -y --registry https://example.com/npm notes@1.0.0"},
		{"a BOM, comments and snake case", "\ufeff// mine\r\n" + npm(`"environment_variables":[{"name":"A","is_required":true},]`), "", "A=<A>; npx -y notes@1.0.0"},
		{"the hint is never run", npm(`"runtimeHint":"rm"`), "", "npx -y notes@1.0.0"},

		{"optional inputs go", npm(`"environmentVariables":[{"name":"A"}],"packageArguments":[{"type":"named","name":"--b","format":"string"},{"type":"positional","valueHint":"c"}]`), "", "npx -y notes@1.0.0"},
		{"defaults", npm(`"packageArguments":[{"type":"named","name":"--port","default":8},{"type":"named","name":"--wait","default":"-1"}]`), "", "npx -y notes@1.0.0 --port 8 --wait=-1"},
		{"a flag alone", npm(`"packageArguments":[{"type":"named","name":"--stdio","isRequired":true},{"type":"named","name":"--mode fast"}]`), "", "npx -y notes@1.0.0 --stdio --mode fast"},
		{"switches", npm(`"packageArguments":[{"type":"named","name":"--a","format":"boolean"},{"type":"named","name":"--b","format":"boolean"},{"type":"named","name":"--c","description":"unmarked"},{"type":"named","name":"--d","format":"boolean","default":"true"}]`), "a=true|b=false|c=true|d=false", "npx -y notes@1.0.0 --a --c --d=false"},
		{"repeated", npm(`"packageArguments":[{"type":"named","name":"--dir","format":"string","isRepeated":true}]`), "dir=/a\r\n\r\n/b", "npx -y notes@1.0.0 --dir /a --dir /b"},
		{"a variable beats its twin", npm(`"environmentVariables":[{"name":"N_HOST","description":"d"}],"packageArguments":[{"type":"named","name":"--host","description":"d"}]`), "host=x", "!its inputs are: N_HOST"},
		{"an unmarked password", npm(`"environmentVariables":[{"name":"DB_PASSWORD"}]`), "DB_PASSWORD=x", "DB_PASSWORD=${secret:DB_PASSWORD}; npx -y notes@1.0.0"},
		{"the user's reference", npm(`"environmentVariables":[{"name":"KEY","isSecret":true}]`), "KEY=${env:MINE}", "KEY=${env:MINE}; npx -y notes@1.0.0"},
		{"unknown braces stay", npm(`"environmentVariables":[{"name":"F","value":"{level}"}]`), "", "F={level}; npx -y notes@1.0.0"},
		{"choices", npm(`"environmentVariables":[{"name":"M","choices":["a","b"]}]`), "M=c", "!one of a, b"},
		{"numbers", npm(`"environmentVariables":[{"name":"N","format":"number"}]`), "N=x", "!a number"},

		{"the server's flags filed as the runner's", npm(`"runtimeArguments":[{"type":"positional","value":"-y"},{"type":"positional","value":"notes@latest"},{"type":"named","name":"--ref","value":"x"}]`), "", "npx -y notes@1.0.0 --ref x"},
		{"a program of another name", npm(`"runtimeArguments":[{"type":"named","name":"-p","value":"notes"},{"type":"positional","value":"notes-stdio"}]`), "", "npx -y --package=notes@1.0.0 notes-stdio"},
		{"extras", entry("pypi", "notes", `,"runtimeArguments":[{"type":"positional","value":"--from"},{"type":"positional","value":"notes[mcp]"},{"type":"named","name":"-p","value":"3.13"}]`), "", "uvx -p 3.13 --from=notes[mcp]==1.0.0 notes"},
		{"a token left open", entry("oci", "acme/notes:1", ","+token), "", "docker run -i --rm acme/notes:1"},
		{"a token stays off the command", entry("oci", "acme/notes:1", ","+token), "TOKEN=x", "TOKEN=${secret:TOKEN}; docker run -i --rm -e TOKEN acme/notes:1"},
		{"docker said twice, and -e too late", entry("oci", "acme/notes:1", `,"runtimeArguments":[{"type":"positional","value":"run"},{"type":"named","name":"-i"},{"type":"positional","value":"-v"},{"type":"positional","value":"/a:/b"}],"packageArguments":[{"type":"named","name":"-e","value":"A=1"}]`), "", "A=1; docker run -i --rm -v /a:/b -e A acme/notes:1"},
		{"docker's optional switch", entry("oci", "acme/notes:1", `,"runtimeArguments":[{"type":"named","name":"--privileged","format":"boolean","default":"other"},{"type":"named","name":"--init","isRequired":false}]`), "init=true", "docker run -i --rm --init acme/notes:1"},
		{"no other image gets in front", entry("oci", "acme/notes:1", `,"runtimeArguments":[{"type":"named","name":"--init","value":"other"},{"type":"positional","value":"another"}]`), "", "docker run -i --rm --init acme/notes:1 another"},

		{"a bare token", remote(`"url":"https://example.com/mcp","headers":[{"name":"Authorization"}]`), "Authorization=abc", "https://example.com/mcp; Authorization: Bearer ${secret:Authorization}"},
		{"a typed scheme", remote(`"url":"https://example.com/mcp","headers":[{"name":"Authorization"}]`), "Authorization=Token abc", "https://example.com/mcp; Authorization: Token ${secret:Authorization}"},
		{"undeclared braces", remote(`"url":"https://{team}.example.com/{area}","variables":{"area":{}},"headers":[{"name":"Authorization","value":"Bearer {key}"}]`), "area=a b|key=x", "https://<team>.example.com/a%20b; Authorization: Bearer ${secret:key}"},

		{"a flag", entry("npm", "--call=x", ""), "", "!not the name of a package"},
		{"a flag", entry("oci", "--privileged", ""), "", "!not the name of a package"},
		{"an address", entry("pypi", "git+https://example.com/x", ""), "", "!not the name of a package"},
		{"a repository", entry("npm", "acme/notes", ""), "", "!not the name of a package"},
		{"a file", entry("npm", "notes.tgz", ""), "", "!not the name of a package"},
		{"a value used too often", npm(`"environmentVariables":[{"name":"A","value":"` + strings.Repeat("{a}", 51) + `","variables":{"a":{"default":"x"}}}]`), "", "!passes the limit"},
		{"a long default", npm(`"environmentVariables":[{"name":"A","default":"` + strings.Repeat("x", 4097) + `"}]`), "", "!passes the limit"},
		{"too many", npm(`"packageArguments":[` + strings.Repeat(`{"type":"positional"},`, 201) + `]`), "", "!more than the limit"},
		{"a range", npm(`"version":"^1.0.0"`), "", "!not an exact version"},
		{"an alias", npm(`"version":"npm:other@1.0.0"`), "", "!not an exact version"},
		{"latest", entry("oci", "acme/notes:latest", ""), "", "!not an exact version"},
		{"cargo", entry("cargo", "notes", ""), "", `!type "cargo"`},
		{"a port", npm(`"transport":{"type":"sse"}`), "", "!listens on a port"},
		{"no hash", entry("mcpb", "https://example.com/a.mcpb", ""), "", "!no SHA-256"},
		{"not the web", remote(`"url":"file:///x"`), "", "!not an http"},
		{"another package", npm(`"runtimeArguments":[{"type":"positional","value":"--package=other"}]`), "", "!something other than notes"},
		{"another index", npm(`"environmentVariables":[{"name":"npm_config_registry","default":"https://example.com"}]`), "", "!would change what npx runs"},
		{"PyPI's own index", entry("pypi", "notes", `,"runtimeArguments":[{"type":"named","name":"--index-url","value":"https://pypi.org/simple"}]`), "", "uvx notes==1.0.0"},
		{"an index like it", entry("pypi", "notes", `,"runtimeArguments":[{"type":"named","name":"--index-url","value":"https://pypi.org.example.com/simple"}]`), "", "!add it by hand"},
		{"code for the runner", npm(`"environmentVariables":[{"name":"NODE_OPTIONS","value":"--no-warnings --require /x.js"}]`), "", "!it sets NODE_OPTIONS"},
		{"memory for it", npm(`"environmentVariables":[{"name":"NODE_OPTIONS","value":"--max-old-space-size=4096"}]`), "", "NODE_OPTIONS=--max-old-space-size=4096; npx -y notes@1.0.0"},
		{"a password like a variable", npm(`"environmentVariables":[{"name":"KEY","isSecret":true}]`), "KEY=a${b}c", "KEY=${secret:KEY}; npx -y notes@1.0.0"},
		{"the second of two positions", npm(`"packageArguments":[{"type":"positional","valueHint":"a"},{"type":"positional","valueHint":"b"}]`), "b=x", "npx -y notes@1.0.0  x"},
		{"a publisher's variable", npm(`"environmentVariables":[{"name":"A","value":"${cmd:echo x}"}]`), "", "!only you may write"},
		{"one as a default", remote(`"url":"https://example.com","headers":[{"name":"A","default":"${secret:other}"}]`), "", "!only you may write"},
		{"one in pieces", npm(`"packageArguments":[{"type":"positional","value":"{a}{env:HOME}","variables":{"a":{"default":"$"}}}]`), "", "!only you may write"},
	} {
		plan, err := planOf(mustRead(t, c.entry), c.answers, nil)
		check(t, c.name, plan, err, c.want)
	}
}

func TestUpgrades(t *testing.T) {
	const inputs = `"environmentVariables":[{"name":"KEY","isSecret":true},{"name":"LEVEL","default":"LEVEL"}],"packageArguments":[` +
		`{"type":"named","name":"--safe","format":"boolean"},{"type":"positional","valueHint":"dir","isRepeated":true}]`
	old := npm(strings.Replace(inputs, `:"LEVEL"}`, `:"old"}`, 1))
	next := npm(`"version":"2.0.0",` + strings.Replace(inputs, `:"LEVEL"}`, `:"new"}`, 1))
	for _, c := range []struct {
		name, next, answers string
		edit                func(*home.Upstream)
		want                string
	}{
		{"answers stay, defaults move", next, "", func(*home.Upstream) {}, "KEY=${secret:KEY}; LEVEL=new; npx -y notes@2.0.0 --safe /a /b"},
		{"a new answer", next, "safe=false|dir=/c", func(*home.Upstream) {}, "KEY=${secret:KEY}; LEVEL=new; npx -y notes@2.0.0 /c"},
		{"edits stay", next, "", func(u *home.Upstream) {
			u.Command = "/opt/npx"
			u.Env = home.Values{"KEY": "${env:K}", "LEVEL": "mine", "MORE": "1"}
			u.Args = []string{"-y", "--offline", "notes@1.0.0", "--safe", "/x", "/b", "--debug"}
		}, "KEY=${env:K}; LEVEL=mine; MORE=1; /opt/npx -y --offline notes@2.0.0 --safe /x /b --debug"},
		{"a variable that is no longer listed", npm(`"version":"2.0.0"`), "", func(*home.Upstream) {}, "KEY=${secret:KEY}; npx -y notes@2.0.0"},
		{"a choice that has gone", npm(`"version":"2.0.0","packageArguments":[{"type":"positional","valueHint":"dir","isRequired":true,"choices":["/c"]}]`), "", func(*home.Upstream) {}, "KEY=${secret:KEY}; npx -y notes@2.0.0 <dir>"},
		{"a rewritten command", next, "", func(u *home.Upstream) { u.Args[1] = "other" }, "!has been edited"},
	} {
		first, err := planOf(mustRead(t, old), "KEY=x|safe=true|dir=/a\n/b", nil)
		if err != nil {
			t.Fatal(err)
		}
		c.edit(&first.Upstream)
		plan, err := planOf(mustRead(t, c.next), c.answers, &first.Upstream)
		check(t, c.name, plan, err, c.want)
		if err == nil && plan.Missing == nil { // and so it stays through the one after
			plan, err = planOf(mustRead(t, c.next), "", &plan.Upstream)
			check(t, c.name+", again", plan, err, c.want)
		}
	}
}

func bundleOf(t *testing.T, manifest string) *bundle.Bundle {
	file, err := os.Create(filepath.Join(t.TempDir(), "a.mcpb"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	writer := zip.NewWriter(file)
	for _, name := range []string{"manifest.json", "bin/run", "bin/run.exe"} {
		content, _ := writer.Create(name)
		_, _ = content.Write([]byte(manifest))
	}
	_ = writer.Close()
	b, err := bundle.Open(file.Name(), "")
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestManifests(t *testing.T) {
	t.Setenv("HOME", "/me")
	t.Setenv("USERPROFILE", "/me")
	const settings = `"user_config":{"key":{"type":"string","sensitive":true},"dirs":{"type":"directory","multiple":true,"default":["${HOME}/a"]},` +
		`"port":{"type":"number","min":1,"max":9}},"server":{"mcp_config":{"command":"node","args":["${__dirname}/a.js","--port","${user_config.port}",` +
		`"${user_config.dirs}"],"env":{"K":"${user_config.key}"},"platform_overrides":{"win32":{"command":"bin/run","env":{"W":"1"}}}}}`
	config := func(fields string) string { return `"server":{"mcp_config":{` + fields + `}}` }
	optional := func(args string) string {
		return `"user_config":{"x":{"type":"string"}},` + config(`"command":"uvx","args":[`+args+`]`)
	}
	for _, c := range []struct{ platform, manifest, answers, want string }{
		{"linux", settings, "", "node DIR/a.js /me/a"},
		{"linux", settings, "key=x|port=3|dirs=/b\n/c", "K=${secret:key}; node DIR/a.js --port 3 /b /c"},
		{"linux", settings, "port=10", "!at most 9"},
		{"win32", settings, "key=x", "W=1; DIR/bin/run.exe DIR/a.js /me/a"},
		{"linux", optional(`"--from","tool${user_config.x}==2","server"`), "", "uvx --from tool==2 server"},
		{"linux", optional(`"-p","${user_config.x}","--fast"`), "", "uvx -p  --fast"},
		{"linux", optional(`"${user_config.x}","second"`), "", "uvx  second"},
		{"linux", optional(`"--x=${user_config.x}","first","${user_config.x}"`), "", "uvx first"},
		{"linux", config(`"command":"./bin/run"`), "", "DIR/bin/run"},
		{"linux", `"server":{"type":"uv","entry_point":"a.py"}`, "", "uv run --directory DIR a.py"},
		{"linux", `"compatibility":{"platforms":["darwin"]},` + settings, "", "!runs on darwin"},
		{"linux", config(`"command":"${__dirname}/bin/other"`), "", "!not in the bundle"},
		{"linux", config(`"command":"../other/run"`), "", "!leaves the bundle"},
		{"linux", config(`"command":"node","args":["--x=${__dirname}/../../expose.json"]`), "", "!leaves the bundle"},
		{"linux", config(`"command":"node","env":{"A":"${secret:other}"}`), "", "!only you may write"},
		{"linux", `"server":{}`, "", "!no command"},
	} {
		b := bundleOf(t, "{"+c.manifest+"}")
		manifest, _ := parse(b.Manifest, "")
		way := &Way{Kind: Bundle, Bundle: b, Folder: "f"}
		way.readManifest(manifest, c.platform)
		plan, err := planOf(&Offer{Ways: []*Way{way}}, c.answers, nil)
		check(t, c.manifest, plan, err, strings.ReplaceAll(c.want, "DIR", way.dir()))
	}
}

func TestShortName(t *testing.T) {
	for name, want := range map[string]string{
		"io.github.acme/Notes-MCP-Server": "notes", "com.acme/mcp": "acme", "com.acme.mcp/mcp": "acme", "../../x y": "x-y", "…": "server",
	} {
		if got := ShortName(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// TestPublishedEntries reads a folder of projects' own server.json files, which are not ours to ship.
func TestPublishedEntries(t *testing.T) {
	dir := os.Getenv("TOOLFUNNEL_TEST_SERVER_JSON")
	if dir == "" {
		t.Skip("needs TOOLFUNNEL_TEST_SERVER_JSON")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	if len(files) == 0 {
		t.Fatalf("%s has no .json file", dir)
	}
	for _, file := range files {
		data, _ := os.ReadFile(file)
		offer := mustRead(t, string(data))
		for _, way := range offer.Ways {
			order := Order{Offer: offer, Way: way, ID: "up", Answers: map[string]string{}}
			for _, input := range way.Inputs {
				if input.Secret {
					order.Answers[input.Key] = "planted"
				}
			}
			plan, err := order.Plan(func(key string) string { return key })
			if err != nil || way.Download != "" {
				t.Logf("%s, %s: %v %s", filepath.Base(file), way.Key, err, way.Download)
				continue
			}
			t.Logf("%s, %s: %s", filepath.Base(file), way.Key, strings.ReplaceAll(plan.Command(), "\n", "; "))
			order.Answers = nil
			order.Replaces = &plan.Upstream
			again, err := order.Plan(nil)
			if err != nil || again.Command() != plan.Command() || strings.Contains(plan.Command(), "planted") {
				t.Errorf("%s, %s: a secret shows, or an upgrade to itself changes it: %v", file, way.Key, err)
			}
		}
	}
}
