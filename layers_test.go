package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport is which of our folders each may import, besides itself.
var mayImport = map[string][]string{
	"":         {"app"},
	"app":      {"gateway", "tools", "hooks", "mcp", "internal", "frontend"},
	"gateway":  {"tools", "hooks", "mcp", "internal"},
	"tools":    {"internal"},
	"hooks":    {"internal"},
	"mcp":      {"internal"},
	"internal": {},
	"frontend": {},
}

func goList(t *testing.T, system string, args ...string) []string {
	cmd := exec.Command("go", append([]string{"list", "-e"}, args...)...)
	cmd.Env = append(os.Environ(), "GOOS="+system)
	output, err := cmd.Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func TestLayers(t *testing.T) {
	t.Parallel()
	folder := func(pkg string) string { return strings.Split(pkg+"/", "/")[1] }
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, tags := range []string{"", "desktop,production"} {
			for _, line := range goList(t, system, "-tags", tags, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
				imports := strings.Fields(line)
				from := folder(imports[0])
				for _, pkg := range imports[1:] {
					if strings.HasPrefix(pkg, "toolfunnel/") && !strings.HasPrefix(imports[0], "toolfunnel/internal/test/") && folder(pkg) != from && !slices.Contains(mayImport[from], folder(pkg)) {
						t.Errorf("%s must not import %s", imports[0], pkg)
					}
				}
			}
		}
	}
}

func TestSmallExecutableStaysSmall(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"linux", "darwin", "windows"} {
		linked := strings.Join(goList(t, system, "-deps", "."), "\n") + "\n"
		for banned, why := range map[string]string{
			"wailsapp/":                "WebKit takes 100 ms to load",
			"/systray":                 "a tray needs cgo and a display",
			"mark3labs/mcp-go/server":  "its schema compiler slows every launch",
			"mark3labs/mcp-go/client":  "its schema compiler slows every launch",
			"toolfunnel/internal/test": "it is for tests",
		} {
			if strings.Contains(linked, banned) {
				t.Errorf("on %s the small executable links %s: %s", system, banned, why)
			}
		}
	}
}
