package clients

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/problem"
)

// entryName is the name of our entry in every client.
const entryName = "toolfunnel"

// The flags of our entry.
const (
	homeFlag    = "--config-dir"
	profileFlag = "--profile"
	wrapFlag    = "--wrap"
	surfaceFlag = "--surface"
)

// envProgram starts the program that its first argument names.
const envProgram = "/usr/bin/env"

// launch is how a client starts the gateway.
type launch struct {
	command string
	args    []string
	off     bool
}

// newLaunch keeps the flags of old that decide what a client sees, unless options replace them.
// A client that has had no entry gets the surface that suits it.
func (m *Manager) newLaunch(c *client, old launch, options Options, settings home.Settings) launch {
	l := launch{command: m.stablePath(), args: []string{"--stdio", homeFlag, m.Home}}
	profileName := old.flag(profileFlag)
	if options.Profile != nil {
		profileName = *options.Profile
	}
	profile, _ := settings.Profile(profileName)
	best := quirks.ByID(c.id).Surface
	surface := old.flag(surfaceFlag)
	switch {
	case options.Surface == BestSurface:
		surface = best
	case options.Surface != "":
		surface = options.Surface
	case profile.Surface != "" && profileName != old.flag(profileFlag):
		surface = "" // which leaves it to the profile
	case old.args == nil && best != quirks.Lean:
		surface = best
	}
	return l.with(profileFlag, profileName).with(wrapFlag, old.flag(wrapFlag)).with(surfaceFlag, surface)
}

// ourLaunch reads our entry. An entry of that name that starts something else,
// such as the Node version, is not ours.
func ourLaunch(file *serverlist.File) (launch, bool) {
	entry := file.Get(entryName)
	command, args := commandLine(entry)
	if command == envProgram && len(args) > 0 {
		command = args[0]
		args = args[1:]
	}
	if !startsUs(command, args) {
		return launch{}, false
	}
	return launch{command: command, args: append([]string{}, args...), off: switchedOff(entry)}, true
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

// with gives a flag another value, or takes it out for "".
func (l launch) with(flag, value string) launch {
	at := slices.IndexFunc(l.args, func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") })
	end := at + 1
	switch {
	case at < 0:
		at = len(l.args)
		end = at
	case l.args[at] == flag:
		end = min(at+2, len(l.args))
	}
	var given []string
	if value != "" {
		given = []string{flag, value}
	}
	l.args = slices.Concat(l.args[:at], given, l.args[end:])
	return l
}

// surface is the one that a gateway started so would show.
func (l launch) surface(settings home.Settings) string {
	profile, _ := settings.Profile(l.flag(profileFlag))
	return cmp.Or(l.flag(surfaceFlag), profile.Surface, quirks.Lean)
}

// withoutSpaces respells l for a client that would take its paths apart.
func (m *Manager) withoutSpaces(c *client, l launch) (launch, error) {
	switch {
	case !slices.Contains(c.splitsOn, m.OS):
		return l, nil
	case m.OS != "windows":
		if strings.Contains(l.command, " ") {
			l.args = append([]string{l.command}, l.args...)
			l.command = envProgram
		}
		return l, nil
	}
	// Only the folder, so that the program keeps the name by which we know it.
	if strings.Contains(l.command, " ") {
		l.command = filepath.Join(shortPath(filepath.Dir(l.command)), filepath.Base(l.command))
	}
	if dir := l.flag(homeFlag); strings.Contains(dir, " ") {
		l = l.with(homeFlag, shortPath(dir))
	}
	if strings.Contains(l.command+l.flag(homeFlag), " ") {
		return l, problem.New(problem.Invalid, "%s cannot start a path with a space in it", c.name).
			WithCure("install ToolFunnel, and keep its home, in folders without one")
	}
	return l, nil
}
