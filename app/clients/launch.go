package clients

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/shell"
)

// BestSurface stands for the surface that costs each client the least.
const BestSurface = "best"

// bareLaunch is how every entry of ours begins.
func (m *Manager) bareLaunch() entry.Launch {
	return entry.Launch{Command: m.stablePath(), Args: []string{"--stdio", entry.HomeFlag, m.Home}}
}

// newLaunch keeps the flags of old that decide what a client sees, unless options replace them.
// A client that has had no entry gets the surface that suits it.
func (m *Manager) newLaunch(c *catalog.Client, old entry.Launch, options Options, settings home.Settings) entry.Launch {
	profileName := old.Flag(entry.ProfileFlag)
	if options.Profile != nil {
		profileName = *options.Profile
	}
	profile, _ := settings.Profile(profileName)
	best := quirks.ByID(c.ID).Surface
	surface := old.Flag(entry.SurfaceFlag)
	switch {
	case options.Surface == BestSurface:
		surface = best
	case options.Surface != "":
		surface = options.Surface
	case profile.Surface != "" && profileName != old.Flag(entry.ProfileFlag):
		surface = "" // which leaves it to the profile
	case old.Args == nil && best != quirks.Lean:
		surface = best
	}
	l := m.bareLaunch().With(entry.ProfileFlag, profileName).With(entry.WrapFlag, old.Flag(entry.WrapFlag))
	return l.With(entry.SurfaceFlag, surface).With(entry.ClientFlag, clientOf(c, old))
}

// clientOf is the client that an entry in a file of c belongs to: c, unless another has moved it there.
func clientOf(c *catalog.Client, l entry.Launch) string {
	if named, err := catalog.Find(l.Flag(entry.ClientFlag)); err == nil && c.ID != "" && named.Heir == c.ID {
		return named.ID
	}
	return c.ID
}

// surfaceOf is the one that a gateway started with l would show.
func surfaceOf(l entry.Launch, settings home.Settings) string {
	profile, _ := settings.Profile(l.Flag(entry.ProfileFlag))
	return cmp.Or(l.Flag(entry.SurfaceFlag), profile.Surface, quirks.Lean)
}

// isOwnHome reports whether l starts a gateway on this home.
func (m *Manager) isOwnHome(l entry.Launch) bool {
	dir := l.Flag(entry.HomeFlag)
	return dir == "" || dir == m.Home || paths.Same(dir, m.Home)
}

// spell writes l so that c does not take its paths apart.
func (m *Manager) spell(c *catalog.Client, l entry.Launch) (entry.Launch, error) {
	switch {
	case c.JoinsWords:
		quoted := entry.Launch{Command: m.quote(l.Command)}
		for _, arg := range l.Args {
			quoted.Args = append(quoted.Args, m.quote(arg))
		}
		return quoted, nil
	case !slices.Contains(c.SplitsOn, m.OS):
		return l, nil
	case m.OS == "windows":
		return withShortPaths(c, l)
	case strings.Contains(l.Command, " "):
		return entry.Launch{Command: entry.EnvProgram, Args: append([]string{l.Command}, l.Args...)}, nil
	}
	return l, nil
}

// quote spells a word for the system's shell.
func (m *Manager) quote(word string) string {
	switch {
	case m.OS != "windows":
		return shell.Join([]string{word})
	case strings.ContainsAny(word, " &^()"):
		return `"` + word + `"`
	}
	return word
}

func withShortPaths(c *catalog.Client, l entry.Launch) (entry.Launch, error) {
	// Only the folder, so that the program keeps the name by which we know it.
	if strings.Contains(l.Command, " ") {
		l.Command = filepath.Join(shortPath(filepath.Dir(l.Command)), filepath.Base(l.Command))
	}
	if dir := l.Flag(entry.HomeFlag); strings.Contains(dir, " ") {
		l = l.With(entry.HomeFlag, shortPath(dir))
	}
	if strings.Contains(l.Command+l.Flag(entry.HomeFlag), " ") {
		return l, problem.New(problem.Invalid, "%s cannot start a path with a space in it", c.Name).
			WithCure("install ToolFunnel, and keep its home, in folders without one")
	}
	return l, nil
}
