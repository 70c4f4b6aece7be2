package entry

import (
	"os/exec"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/shell"
)

// OurName is the name of our entry in every client.
const OurName = "toolfunnel"

// The flags with which clients start us.
const (
	HomeFlag    = "--config-dir"
	ClientFlag  = "--client"
	ProfileFlag = "--profile"
	WrapFlag    = "--wrap"
	SurfaceFlag = "--surface"
)

// EnvProgram starts the program that its first argument names.
const EnvProgram = "/usr/bin/env"

// Launch is how a client starts ToolFunnel. That of a wrapped server ends before the "--".
type Launch struct {
	Command string
	Args    []string
}

// OurLaunch reads our entry. An entry of that name that starts something else,
// such as the Node version, is not ours.
func OurLaunch(file *serverlist.File) (Launch, bool) { return launchOf(Words(file.Get(OurName))) }

// Wrapper reads the prefix of a wrapped server's command line, and counts its words, with the "--".
func Wrapper(entry gjson.Result) (l Launch, count int, isWrapped bool) {
	words := Words(entry)
	count = slices.Index(words, "--") + 1
	if count < 2 || count >= len(serverlist.WordsAt(entry, CommandAt(entry))) {
		return Launch{}, 0, false
	}
	if l, ours := launchOf(words[:count-1]); ours && l.Flag(WrapFlag) != "" {
		return l, count, true
	}
	return Launch{}, 0, false
}

// Unwrapped is the entry as it would be without ToolFunnel before its command.
func Unwrapped(entry gjson.Result) gjson.Result {
	_, count, isWrapped := Wrapper(entry)
	if !isWrapped {
		return entry
	}
	at := CommandAt(entry)
	return serverlist.EntryWith(entry, at, serverlist.WordsAt(entry, at)[count:])
}

func launchOf(words []string) (Launch, bool) {
	if words[0] == EnvProgram && len(words) > 1 {
		words = words[1:]
	}
	var plain []string
	for _, word := range words {
		plain = append(plain, unquoted(word))
	}
	if !startsUs(plain[0], plain[1:]) {
		return Launch{}, false
	}
	return Launch{Command: plain[0], Args: plain[1:]}, true
}

// unquoted reads a word that was quoted for a client which hands its command line to a shell.
func unquoted(word string) string {
	if inner, isWindows := strings.CutPrefix(word, `"`); isWindows {
		return strings.TrimSuffix(inner, `"`)
	}
	if words, err := shell.Split(word); strings.HasPrefix(word, "'") && err == nil && len(words) == 1 {
		return words[0]
	}
	return word
}

// startsUs recognises our executables, and our arguments to one that was renamed.
func startsUs(command string, args []string) bool {
	if len(args) > 0 && args[0] == "demo-upstream" {
		return false
	}
	return strings.TrimSuffix(programName(command), "-desktop") == OurName ||
		len(args) > 2 && args[0] == "--stdio" && args[1] == HomeFlag
}

// programName is the file name in a path of any system, without .exe or .cmd.
func programName(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

// Flag is the value of a flag, or "".
func (l Launch) Flag(name string) string {
	for i, arg := range l.Args {
		if value, found := strings.CutPrefix(arg, name+"="); found {
			return value
		}
		if arg == name && i+1 < len(l.Args) {
			return l.Args[i+1]
		}
	}
	return ""
}

// Words is the program and its arguments.
func (l Launch) Words() []string { return append([]string{l.Command}, l.Args...) }

// IsGone reports whether the program is no longer there.
func (l Launch) IsGone() bool {
	_, err := exec.LookPath(l.Command)
	return err != nil
}

// Equal reports whether two launches are the same.
func (l Launch) Equal(other Launch) bool {
	return l.Command == other.Command && slices.Equal(l.Args, other.Args)
}

// With gives a flag another value, or takes it out for "".
func (l Launch) With(flag, value string) Launch {
	at := slices.IndexFunc(l.Args, func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") })
	end := at + 1
	switch {
	case at < 0:
		at = len(l.Args)
		end = at
	case l.Args[at] == flag:
		end = min(at+2, len(l.Args))
	}
	var given []string
	if value != "" {
		given = []string{flag, value}
	}
	l.Args = slices.Concat(l.Args[:at], given, l.Args[end:])
	return l
}
