//go:build !windows

package install

import (
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"toolfunnel/internal/jsonfile"
)

func entryFile() (string, error) {
	if runtime.GOOS == "darwin" {
		userHome, err := os.UserHomeDir()
		return filepath.Join(userHome, "Library", "LaunchAgents", "toolfunnel.desktop.plist"), err
	}
	config, err := os.UserConfigDir()
	return filepath.Join(config, "autostart", "toolfunnel.desktop"), err
}

func writeLogin(command []string) error {
	path, err := entryFile()
	if err != nil {
		return err
	}
	if runtime.GOOS == "darwin" {
		return jsonfile.WriteAtomic(path, []byte(launchAgent(command)))
	}
	return jsonfile.WriteAtomic(path, []byte(desktopEntry(command)))
}

// StopStartingAtLogin removes the entry, if there is one.
func StopStartingAtLogin() error {
	path, err := entryFile()
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// StartsAtLogin reports whether there is an entry that the system will start.
func StartsAtLogin() bool {
	path, err := entryFile()
	if err != nil {
		return false
	}
	// A desktop's own settings switch an entry off by adding one of these lines.
	text, err := os.ReadFile(path)
	return err == nil && !strings.Contains(string(text), "\nHidden=true") && !strings.Contains(string(text),
		"\nX-GNOME-Autostart-enabled=false")
}

// desktopEntry escapes twice, as the Desktop Entry Specification has it: for the argument, then for the value.
func desktopEntry(command []string) string {
	escape := strings.NewReplacer(`\`, `\\\\`, `"`, `\\"`, "`", "\\\\`", `$`, `\\$`, `%`, `%%`, "\n", `\n`, "\r", `\r`)
	var words []string
	for _, word := range command {
		words = append(words, `"`+escape.Replace(word)+`"`)
	}
	return "[Desktop Entry]\nType=Application\nName=ToolFunnel\nIcon=toolfunnel\nTerminal=false\nExec=" +
		strings.Join(words, " ") + "\n"
}

func launchAgent(command []string) string {
	var text strings.Builder
	text.WriteString(xml.Header + `<plist version="1.0"><dict>
<key>Label</key><string>toolfunnel.desktop</string>
<key>RunAtLoad</key><true/>
<key>ProcessType</key><string>Interactive</string>
<key>ProgramArguments</key><array>
`)
	for _, word := range command {
		text.WriteString("<string>")
		_ = xml.EscapeText(&text, []byte(word)) // a Builder never fails
		text.WriteString("</string>\n")
	}
	return text.String() + "</array>\n</dict></plist>\n"
}
