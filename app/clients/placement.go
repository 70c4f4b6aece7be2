package clients

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/shell"
)

// Place says how the calls to a client's server travel.
type Place string

// The places of a server.
const (
	InPlace   Place = "in place"
	Funnelled Place = "funnelled"
	ByGuard   Place = "guarded" // the client calls it directly, and the guard has been seen to judge that
	NotGated  Place = "not gated"
)

// Placement is where one of a client's servers stands.
type Placement struct {
	Name    string `json:"name"`
	Project string `json:"project,omitempty"` // the only folder in which the client has it
	Place   Place  `json:"place"`
	ID      string `json:"id,omitempty"`     // by which rules know it, if it is gated
	Reason  string `json:"reason,omitempty"` // why it is left alone, or why it should have been
	// CanWrap says that Wrap would put it in place, and CanMove that a move would look at it.
	CanWrap bool `json:"canWrap,omitempty"`
	CanMove bool `json:"canMove,omitempty"`
}

// Label is the server's name, with its project if it has one.
func (p Placement) Label() string {
	if p.Project == "" {
		return p.Name
	}
	return p.Name + " (in " + p.Project + ")"
}

// placements lists the servers that the user has given c in its files, and those moved out of them.
func (c client) placements(files []*edit.File) (all []Placement) {
	reader := c.guardsReader(files...)
	for _, e := range serversIn(files...) {
		if !c.isPartial(e) {
			all = append(all, c.placementOf(reader, e))
		}
	}
	for _, s := range c.movedServers(files) {
		all = append(all, Placement{Name: s.Name, Place: Funnelled, ID: s.id, CanWrap: true})
	}
	_, inherited := c.heir()
	for _, e := range serversIn(inherited...) {
		if e.wrapper.Flag(entry.ClientFlag) == c.ID {
			all = append(all, Placement{Name: e.Name, Place: InPlace, ID: e.wrapID})
		}
	}
	return all
}

// foreignPlacements lists the servers that repositories and plugins give c, in files that are not ours to edit.
func (c client) foreignPlacements(files []*edit.File) (all []Placement) {
	reader := c.guardsReader(files...)
	for _, s := range reader.PluginServers(c.userFile()) {
		all = append(all, Placement{Name: s.Name, Place: NotGated, Reason: "a plugin provides it, in " + s.Path})
	}
	for _, project := range reader.Projects(c.userFile(), c.ProjectDir) {
		inProject, _ := c.readProject(project) // the client cannot read a broken one either
		for _, e := range serversIn(inProject...) {
			if e.wrapID == "" && startsSomething(e.Value) {
				reason := "it is the repository's own, in " + filepath.Base(e.file.Path)
				all = append(all, Placement{Name: e.Name, Project: project, Place: NotGated, Reason: reason})
			}
		}
	}
	return all
}

// isPartial reports whether an entry only adds settings to one in another of the client's files.
func (c client) isPartial(e serverEntry) bool { return c.Merges && !startsSomething(e.Value) }

func (c client) placementOf(reader *guards.Reader, e serverEntry) Placement {
	p := Placement{Name: e.Name, Project: e.Project, Place: InPlace, ID: e.wrapID}
	p.CanMove = e.Project == "" && startsSomething(e.Value)
	p.Reason = reader.MatchesCommand(guards.Server{Name: e.Name, Entry: e.plain, Path: e.file.Path, Project: e.Project})
	if e.wrapID == "" {
		p.Place = NotGated
		p.Reason = cmp.Or(c.whyNotWrap(e), p.Reason)
		p.CanWrap = p.Reason == ""
	}
	return p
}

// whyNotWrap says why the client would not start the same server in the same way behind our prefix, or returns "".
func (c client) whyNotWrap(e serverEntry) string {
	command, _ := entry.CommandLine(e.Value)
	at := entry.CommandAt(e.Value)
	list := serverlist.ValueAt(e.Value, at.Args)
	switch {
	case command == "" && entry.URL(e.Value) != "":
		return "it is remote, and " + c.Name + " talks to it directly"
	case command == "":
		return "its entry has no command: an extension or a hub of " + c.Name + " provides it"
	case list.Exists() && !list.IsArray():
		return "its args are not a list"
	case e.Value.Get("sandboxEnabled").Bool() || e.Value.Get("dev.debug").Exists():
		return c.Name + " runs it in a sandbox or a debugger of its own"
	case slices.Contains(c.Replaces, command):
		return fmt.Sprintf("%s starts a program of its own in place of %s", c.Name, command)
	case c.needsPrivacyPermission(e.Name, e.Value):
		return privacyReason
	case c.JoinsWords:
		return c.whyNotInShell(strings.Join(entry.Words(e.Value), " "))
	case strings.HasPrefix(command, "~"):
		return "its command starts with ~, which the client may fill in only there; write the whole path"
	case at.Program != nil && isCommandLine(command):
		return "its command is a whole command line, which each client splits in its own way; put the arguments in args"
	case at.Program != nil && c.ArgsInline && strings.ContainsAny(c.stablePath(), ` \`):
		return c.Name + " would take our path apart; write its command as a list"
	case c.Layout.Syntax != serverlist.JSON: // which is the only syntax that has no anchors and no tables
		if _, err := e.file.WithPrefix(e.Entry, at, []string{entry.OurName, "--"}); err != nil {
			return err.Error()
		}
	}
	return ""
}

// isCommandLine tells a command with arguments from a path with spaces.
func isCommandLine(command string) bool {
	return strings.ContainsAny(command, " \t") && !paths.Exists(command)
}

// whyNotInShell is for a client that hands a shell the line. Only one plain command can stand behind a prefix.
func (c client) whyNotInShell(line string) string {
	words, err := shell.Scan(line)
	isOperator := func(word shell.Word) bool { return word.Operator }
	if err != nil || len(words) == 0 || strings.Contains(words[0].Text, "=") || slices.ContainsFunc(words, isOperator) {
		return c.Name + " hands it to a shell, and it is more than one plain command"
	}
	return ""
}

const privacyReason = "it seems to need a privacy permission of macOS, which would then be asked of ToolFunnel"

// needsPrivacyPermission guesses from a server's names. A wrong yes only leaves the server as it is.
func (c client) needsPrivacyPermission(name string, server gjson.Result) bool {
	if c.OS != "darwin" || !c.DisclaimsServers {
		return false
	}
	words := regexp.MustCompile(`(?i)calendar|\bical\b|reminder|contacts|eventkit|photos|imessage|\bimcp\b|` +
		`\bapple|osascript|macos|screen(shot|capture)|microphone|camera`)
	return words.MatchString(name + " " + strings.Join(entry.Words(server), " "))
}
