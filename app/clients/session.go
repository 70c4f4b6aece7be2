package clients

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

// sessionVariables let a gateway on Linux reach the keychain, and open the app for an approval.
var sessionVariables = []string{busVariable, "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"}

const busVariable = "DBUS_SESSION_BUS_ADDRESS"

// Many clients withhold those variables, and have no way to be asked for them. So they are also kept in the home.
func sessionFile(homeDir string) string { return filepath.Join(homeDir, "clients", "session.json") }

func (m *Manager) rememberSession() error {
	if m.OS != "linux" || m.Getenv(busVariable) == "" {
		return nil
	}
	values := map[string]string{}
	for _, name := range sessionVariables {
		values[name] = m.Getenv(name)
	}
	data := append(rawjson.Marshal(values), '\n')
	if old, _ := os.ReadFile(sessionFile(m.Home)); bytes.Equal(old, data) {
		return nil
	}
	return jsonfile.WriteAtomic(sessionFile(m.Home), data)
}

// JoinSession gives a process that was started without a session bus the desktop
// session that this home last saw. One that is in a desktop session renews that record.
func JoinSession(homeDir string) {
	data, err := os.ReadFile(sessionFile(homeDir))
	if err != nil {
		return // no client has been connected
	}
	if os.Getenv(busVariable) != "" {
		if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
			_ = ForGateway(homeDir).rememberSession() // the old one may do
		}
		return
	}
	saved := rawjson.Members(data)
	address, _, _ := strings.Cut(saved.Text(busVariable), ",")
	if socket, onDisk := strings.CutPrefix(address, "unix:path="); onDisk && !paths.Exists(socket) {
		return // that session has ended
	}
	for _, name := range sessionVariables {
		if value := saved.Text(name); value != "" && os.Getenv(name) == "" {
			_ = os.Setenv(name, value)
		}
	}
}
