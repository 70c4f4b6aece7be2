package clients

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/jsonfile"
)

// entryName is the name of our entry in every client.
const entryName = "toolfunnel"

// sessionVariables let a gateway on Linux reach the keychain, and open the app
// for an approval.
var sessionVariables = []string{
	"DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR",
}

// launch is how a client starts the gateway.
type launch struct {
	command string
	args    []string
	pass    []string // variables that the client must hand on
	off     bool
}

// newLaunch keeps the flags of old that narrow what a client sees, except that a
// profile, if given, replaces the old one.
func (m *Manager) newLaunch(old launch, profile *string) launch {
	l := launch{command: m.stablePath(), args: []string{"--stdio", "--config-dir", m.Home}}
	for _, flag := range []string{"--profile", "--wrap"} {
		value := old.flag(flag)
		if flag == "--profile" && profile != nil {
			value = *profile
		}
		if value != "" {
			l.args = append(l.args, flag, value)
		}
	}
	return l
}

// ourLaunch reads our entry. An entry of that name that starts something else,
// such as the Node version, is not ours.
func ourLaunch(file *serverlist.File) (launch, bool) {
	entry := file.Get(entryName)
	command, args := commandLine(entry)
	return launch{command: command, args: args, off: switchedOff(entry)}, startsUs(command, args)
}

// startsUs recognises our executables, and our arguments to one that was renamed.
func startsUs(command string, args []string) bool {
	if len(args) > 0 && args[0] == "demo-upstream" {
		return false
	}
	return strings.TrimSuffix(programName(command), "-desktop") == entryName ||
		len(args) > 2 && args[0] == "--stdio" && args[1] == "--config-dir"
}

// programName is the file name in a path of any system, without .exe or .cmd.
func programName(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

func (l launch) flag(name string) string {
	for i, arg := range l.args {
		if value, found := strings.CutPrefix(arg, name+"="); found {
			return value
		}
		if arg == name && i+1 < len(l.args) {
			return l.args[i+1]
		}
	}
	return ""
}

func (l launch) gone() bool {
	_, err := exec.LookPath(l.command)
	return err != nil
}

// entryFor spells l for c. Fields that the user or the client added to our
// current entry, such as approvals, are kept.
func (m *Manager) entryFor(c *client, l launch, current gjson.Result) ([]byte, error) {
	doc, err := jsonfile.Parse([]byte(cmp.Or(current.Raw, c.entry, "{}")))
	if err != nil {
		return nil, err
	}
	var parent []any
	if current.Get("transport").IsObject() {
		parent = []any{"transport"}
	}
	set := func(value any, path ...any) { err = errors.Join(err, doc.Set(value, slices.Concat(parent, path)...)) }
	if c.argsInline {
		set(append([]string{l.command}, l.args...), "command")
	} else {
		set(l.command, cmp.Or(c.commandKey, "command"))
		set(l.args, "args")
	}
	switch {
	case c.passBy == "env_vars":
		if m.OS == "linux" && !current.Exists() {
			l.pass = slices.Concat(sessionVariables, l.pass)
		}
		listed := texts(current.Get("env_vars"))
		for _, name := range l.pass {
			if !slices.Contains(listed, name) {
				listed = append(listed, name)
				err = errors.Join(err, doc.Append(name, "env_vars"))
			}
		}
	case c.passBy != "":
		for _, name := range l.pass {
			if !current.Get("env").Get(gjson.Escape(name)).Exists() {
				set(fmt.Sprintf(c.passBy, name), "env", name)
			}
		}
	}
	return doc.JSON(), err
}

// Snippet returns our entry as text to paste: in the form of the client with
// that id, or for an empty id in the form that most other clients read.
func (m *Manager) Snippet(id, profile string) (string, error) {
	c := &client{layout: mcpServers}
	if id != "" {
		var err error
		c, err = lookUp(id)
		if err != nil {
			return "", err
		}
	}
	if err := m.prepare(Options{Profile: &profile}); err != nil {
		return "", err
	}
	entry, err := m.entryFor(c, m.newLaunch(launch{}, &profile), gjson.Result{})
	if err != nil {
		return "", err
	}
	file, err := serverlist.Parse(c.layout, nil)
	if err == nil {
		file, err = file.With(entryName, entry)
	}
	if err != nil {
		return "", err
	}
	return string(file.Bytes()), nil
}
