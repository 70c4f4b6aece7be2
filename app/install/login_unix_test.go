//go:build !windows

package install

import (
	"encoding/xml"
	"os"
	"slices"
	"strings"
	"testing"
)

var awkward = LoginEntry{Executable: "/opt/Tool Funnel/toolfunnel-desktop", ConfigDir: `/home/a "b" $c\100% <&>`}

func TestEnableAndDisable(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	if err := StopStartingAtLogin(); err != nil || StartsAtLogin() {
		t.Fatalf("with no entry: %v, enabled %v", err, StartsAtLogin())
	}
	if err := StartAtLogin(awkward); err != nil || !StartsAtLogin() {
		t.Fatalf("after Enable: %v, enabled %v", err, StartsAtLogin())
	}
	path, _ := entryFile()
	err := os.WriteFile(path, []byte(desktopEntry(awkward.command())+"Hidden=true\n"), 0o600)
	if err != nil || StartsAtLogin() {
		t.Fatalf("switched off by the desktop: %v, enabled %v", err, StartsAtLogin())
	}
	if err := StopStartingAtLogin(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the entry is still there")
	}
}

func TestEntriesKeepTheirArguments(t *testing.T) {
	const exec = `Exec="/opt/Tool Funnel/toolfunnel-desktop" "--hidden" "--config-dir" "/home/a \\"b\\" \\$c\\\\100%% <&>"`
	if entry := desktopEntry(awkward.command()); !strings.Contains(entry, exec+"\n") {
		t.Errorf("got\n%s\nwant\n%s", entry, exec)
	}
	var agent struct {
		Arguments []string `xml:"dict>array>string"`
	}
	err := xml.Unmarshal([]byte(launchAgent(awkward.command())), &agent)
	if err != nil || !slices.Equal(agent.Arguments, awkward.command()) {
		t.Errorf("the launch agent runs %q: %v", agent.Arguments, err)
	}
}

func TestAnAppThatIsNotInstalledYetDoesNotStartAtLogin(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	for _, folder := range []string{"/Volumes/ToolFunnel 1", "/private/var/folders/a/T/AppTranslocation/B/d"} {
		err := StartAtLogin(LoginEntry{Executable: folder + "/ToolFunnel.app/Contents/MacOS/toolfunnel-desktop"})
		if err == nil || StartsAtLogin() {
			t.Errorf("%s was taken", folder)
		}
	}
}
