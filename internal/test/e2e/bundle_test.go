package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

// fixtureBundle has a program that has lost its execute bit, and files of the given names.
func fixtureBundle(t *testing.T, version string, names ...string) []byte {
	files := map[string]string{
		"bin/run": "#!/bin/sh\nexec '" + harness.FixtureBinary(t) + "' \"$@\"\n",
		"manifest.json": harness.JSON(M{
			"name": "../Box", "version": version, "user_config": M{"label": M{"type": "string", "required": true}},
			"server": M{"type": "binary", "mcp_config": M{"command": "bin/run", "args": []string{"-name", "${user_config.label} " + version}}},
		}),
	}
	for _, name := range names {
		files[name] = "{}"
	}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, content := range files {
		entry, err := writer.Create(name)
		mustSucceed(t, err)
		fmt.Fprint(entry, content)
	}
	mustSucceed(t, writer.Close())
	return archive.Bytes()
}

// readFixture is the flag that lets a bundle's sandbox start the fixture.
func readFixture(t *testing.T) string { return "--read=" + filepath.Dir(harness.FixtureBinary(t)) }

func unpacked(h *harness.Home) int {
	folders, _ := os.ReadDir(h.Path("mcp/bundles"))
	return len(folders)
}

func TestABundleFromTheRegistry(t *testing.T) {
	h, r := withRegistry(t)
	publish := func(version string, served, hashed []byte) {
		r.Publish(M{"name": "com.example/box", "version": version, "packages": []M{{
			"registryType": "mcpb", "identifier": r.Host(version+".mcpb", served), "fileSha256": fmt.Sprintf("%x", sha256.Sum256(hashed)),
		}}})
	}
	add := []string{"upstreams", "add", "--registry", "com.example/box", "--set", "label=mine", "--yes", readFixture(t)}
	good, escaping := fixtureBundle(t, "1.0.0"), fixtureBundle(t, "0.2.0", "../../escaped")
	h.Run("upstreams", "search", "box")
	before := filesOf(t, h.Dir)
	publish("0.1.0", fixtureBundle(t, "0.1.0"), good)
	harness.Contains(t, h.Try(add...).Stderr, "its SHA-256 is")
	publish("0.2.0", escaping, escaping)
	harness.Contains(t, h.Try(add...).Stderr, "leaves it")
	publish("0.3.0", good[:100], good[:100])
	harness.Contains(t, h.Try(add...).Stderr, "not a whole zip")
	nameless := fixtureBundle(t, "0.4.0", "manifest.json")
	publish("0.4.0", nameless, nameless)
	harness.Contains(t, h.Try(add...).Stderr, "manifest has no name")
	harness.Equal(t, filesOf(t, h.Dir), before)

	publish("1.0.0", good, good)
	h.Run(add...)
	h.Run(append(add, "twin")...)
	harness.Equal(t, unpacked(h), 2)
	next := fixtureBundle(t, "2.0.0")
	publish("2.0.0", next, next)
	h.Run("upstreams", "upgrade", "box", "--yes")
	c := h.Connect()
	harness.Equal(t, c.Run("box_whoami", M{}).ServerName()+", "+c.Run("twin_whoami", M{}).ServerName(), "mine 2.0.0, mine 1.0.0")
	h.Run("upstreams", "remove", "twin")
	harness.Equal(t, unpacked(h), 1)

	mustSucceed(t, os.RemoveAll(h.Path("mcp/bundles")))
	harness.Contains(t, h.Try("doctor").Stdout, "files are gone", "upstreams upgrade box")
	c.Close()
	h.Connect().Run("box_whoami", M{}).Fails("install it again")
	harness.Contains(t, h.Run("upstreams", "upgrade", "box", "--yes").Stdout, "whoami")
	h.Run("upstreams", "remove", "box")
	harness.Equal(t, h.Exists("mcp/bundles") || h.Exists("cache/registry/downloads"), false)
}

func TestRemovingAnUpstreamDeletesOnlyABundle(t *testing.T) {
	h, _ := withRegistry(t)
	for _, folder := range []string{"..", ".", "../../tools", ""} {
		h.Write("mcp/bundles/other/file", "x")
		h.Upstream(M{"id": "up", "command": "x", "installed": M{"name": "x", "folder": folder}})
		h.Run("upstreams", "remove", "up")
		harness.Equal(t, h.Exists("mcp/bundles/other/file") && h.Exists("tools"), true)
	}
}

func TestOurOwnBundleInstalls(t *testing.T) {
	h, _ := withRegistry(t)
	author := harness.NewHome(t)
	author.Plain = true
	file := author.Run("pack", "--format", "mcpb", "--name", "kit", "--json").JSON().Get("bundle").Str
	harness.Contains(t, h.Try("upstreams", "add", "--from", file, "--sha256", strings.Repeat("0", 64), "--yes").Stderr, "its SHA-256 is")
	h.Run("upstreams", "add", "--from", file, "--yes")
	harness.Contains(t, h.Connect().Run("kit_toolfunnel_run_tool", M{"name": "echo", "args": M{"text": "through two"}}).OK().Text(), "through two")
}

func TestABundleFromMCPBInstalls(t *testing.T) {
	packer := harness.NPM(t, "@anthropic-ai/mcpb/dist/cli/cli.js")
	h, _ := withRegistry(t)
	source := filepath.Join(h.User, "source")
	h.Write(filepath.Join(source, "server/index.mjs"), "import "+harness.JSON(harness.NPM(t, "@modelcontextprotocol/server-filesystem/dist/index.js")))
	h.Write(filepath.Join(source, "manifest.json"), M{
		"manifest_version": "0.3", "name": "files", "version": "1.0.0", "description": "Files", "author": M{"name": "Tests"},
		"user_config": M{"folders": M{"type": "directory", "title": "Folders", "description": "To share", "multiple": true, "required": true}},
		"server":      M{"type": "node", "entry_point": "server/index.mjs", "mcp_config": M{"command": "node", "args": []string{"${__dirname}/server/index.mjs", "${user_config.folders}"}}},
	})
	file := filepath.Join(h.User, "files.mcpb")
	pack := exec.Command("node", packer, "pack", source, file)
	pack.Env = h.Env
	if output, err := pack.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	h.Run("upstreams", "add", "--from", file, "--set", "folders=.", "--set", "folders=~/source", "--yes", "--read", harness.NPM(t, ""))
	harness.Contains(t, h.Connect().Run("files_list_allowed_directories", M{}).OK().Text(), h.Project, source)
}
