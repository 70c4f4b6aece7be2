//go:build unix

package sandbox

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

func TestNetworkAdmits(t *testing.T) {
	for _, row := range []struct {
		network, to, name string
		isOwn, want       bool
	}{
		{"internet", "203.0.113.7:443", "", false, true},
		{"internet", "[2001:db8::1]:443", "", false, true},
		{"internet", "203.0.113.7:443", "", true, false},
		{"internet", "192.168.1.1:80", "router.example.com", false, false},
		{"internet", "[::ffff:10.0.0.1]:80", "", false, false},
		{"internet", "169.254.1.1:80", "", false, false},
		{"internet", "100.100.1.1:22", "", false, false},
		{"internet", "[fd00::1]:80", "", false, false},
		{"internet localhost:5432", "[::1]:5432", "", true, true},
		{"internet localhost:5432", "127.0.0.1:5433", "", true, false},
		{"off", "203.0.113.7:443", "", false, false},
		{"API.example.com", "203.0.113.7:8443", "api.example.com", false, true},
		{"api.example.com", "203.0.113.7:443", "", false, false},
		{"api.example.com", "127.0.0.1:9998", "api.example.com", true, false},
		{"api.example.com:443", "203.0.113.7:22", "api.example.com", false, false},
		{"*.example.com", "203.0.113.7:443", "a.b.example.com", false, true},
		{"*.example.com", "203.0.113.7:443", "notexample.com", false, false},
		{"nas.example 192.168.1.5:445", "192.168.1.5:445", "", false, true},
		{"nas.example", "192.168.1.9:445", "nas.example", false, true},
	} {
		network := Network(strings.Fields(row.network))
		if err := network.Check(); err != nil {
			t.Error(err)
		}
		if got := network.Admits(netip.MustParseAddrPort(row.to), strings.Fields(row.name), row.isOwn); got != row.want {
			t.Errorf("%+v: got %v", row, got)
		}
	}
}

// The child gets its own code and its toolchain, and nothing that lies beside them.
func TestCodeThatIsGranted(t *testing.T) {
	user := paths.Real(t.TempDir())
	for _, file := range strings.Fields(`.nvm/v22/bin/node .nvm/v22/lib/node_modules/npm/cli.js .nvm/alias .ssh/id_mock
		.pyenv/shims/python3 .pyenv/versions/3/bin/python3 .local/bin/uvx .local/bin/uv .local/bin/backup .local/share/keyrings/k
		shop/package.json shop/.env shop/node_modules/a/index.js shop/mcp/server.js shop/mcp/lib/more.js shop/src/app.js
		Downloads/server.py Downloads/helper.py Downloads/taxes.pdf lone.py other.py work/server.js`) {
		path := filepath.Join(user, file)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, nil, 0o700) != nil {
			t.Fatal("cannot write", path)
		}
	}
	for link, target := range map[string]string{
		"work/node_modules": ".ssh", "work/swapped.js": ".ssh/id_mock", "work/start": "shop/mcp/server.js",
		".local/bin/a": "shop/node_modules/a/index.js",
	} {
		if err := os.Symlink(filepath.Join(user, target), filepath.Join(user, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, row := range []struct{ command, granted, withheld string }{
		{".nvm/v22/bin/node shop/mcp/server.js", ".nvm/v22/lib/node_modules/npm/cli.js shop/mcp/lib/more.js shop/node_modules/a/index.js shop/package.json", ".nvm/alias shop/.env shop/src/app.js"},
		{".pyenv/shims/python3 -u Downloads/server.py lone.py", ".pyenv/versions/3/bin/python3 Downloads/helper.py", "Downloads/taxes.pdf lone.py"},
		{".pyenv/shims/python3 lone.py", "lone.py", "other.py"},
		{".local/bin/uvx tool", ".local/bin/uv", ".local/bin/backup .local/share/keyrings/k"},
		{".nvm/v22/bin/node --import hook .local/bin/a", "shop/node_modules/a/index.js shop/package.json", "shop/.env"},
		{".nvm/v22/bin/node work/start", "", "shop/mcp/server.js"},
		{".nvm/v22/bin/node work/server.js", "", ""},
		{".nvm/v22/bin/node work/swapped.js", "", ""},
	} {
		words := strings.Fields(row.command)
		cmd := &exec.Cmd{Path: filepath.Join(user, words[0]), Args: words, Dir: user}
		access := accessFor(cmd, &Policy{Write: []string{user + "/work"}, Home: user + "/own", Protected: []string{user}}, user+"/tmp")
		for _, file := range strings.Fields(row.granted + " .ssh/id_mock " + row.withheld) {
			if got := isWithinAny(access.read, filepath.Join(user, file)); got != slices.Contains(strings.Fields(row.granted), file) {
				t.Errorf("%s: %s is granted: %v", row.command, file, got)
			}
		}
	}
}

func TestAHomeInsideASystemFolderIsLeftOut(t *testing.T) {
	root := paths.Real(t.TempDir())
	for _, folder := range []string{"apps/editor", "apps/home", "tools"} {
		if err := os.MkdirAll(filepath.Join(root, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if got := allBut(root, []string{root + "/apps/home"}); !slices.Equal(got, []string{root + "/apps/editor", root + "/tools"}) {
		t.Errorf("got %v", got)
	}
}

func TestSeatbeltKeepsPathsAsText(t *testing.T) {
	const path = `/a") (allow default) ("`
	arguments, err := Seatbelt([]string{path}, nil, nil, nil, Network{"localhost:5432"})
	profile := arguments[len(arguments)-1]
	if err != nil || arguments[1] != "P0="+path || strings.Contains(profile, "allow default") ||
		!strings.Contains(profile, `"localhost:5432"`) || strings.Contains(profile, "(remote ip)") {
		t.Errorf("got %q, %v", arguments, err)
	}
	if _, err := Seatbelt(nil, nil, nil, nil, Network{"api.example.com"}); !problem.Is(err, Unavailable) {
		t.Errorf("a list of hosts gave %v", err)
	}
}
