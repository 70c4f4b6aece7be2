package dist

import (
	"os"
	"runtime"
	"testing"

	"toolfunnel/internal/test/harness"
)

var installedFiles = []string{
	"/usr/bin/toolfunnel", "/usr/bin/toolfunnel-desktop", "/usr/share/applications/toolfunnel.desktop",
	"/usr/share/icons/hicolor/scalable/apps/toolfunnel.svg", "/usr/share/icons/hicolor/128x128/apps/toolfunnel.png",
	"/usr/share/bash-completion/completions/toolfunnel", "/usr/share/fish/vendor_completions.d/toolfunnel.fish", "/usr/share/doc/toolfunnel",
}

func TestRPMPackage(t *testing.T) {
	file := release(t, "-linux-"+runtime.GOARCH+".rpm")
	root := t.TempDir()
	if os.Getuid() != 0 {
		t.Skip("rpm needs root to install into a folder")
	}
	harness.Contains(t, run(t, nil, "rpm", "--root", root, "--query", "--requires", "--package", file), "libwebkit2gtk-4.1.so.0()(64bit)")
	run(t, nil, "rpm", "--root", root, "--install", "--nodeps", "--force-debian", file)
	for _, path := range installedFiles {
		harness.Equal(t, exists(root+path), true)
	}
	harness.Equal(t, run(t, nil, "desktop-file-validate", root+"/usr/share/applications/toolfunnel.desktop"), "")
	harness.Contains(t, run(t, nil, root+"/usr/bin/toolfunnel-desktop", "--version"), version(t))
	run(t, nil, "rpm", "--root", root, "--erase", "--force-debian", "toolfunnel")
	for _, path := range installedFiles {
		harness.Equal(t, exists(root+path), false)
	}
}
