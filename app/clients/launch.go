package clients

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/jsonfile"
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
func (j *job) newLaunch(old entry.Launch) entry.Launch {
	options := j.options
	profileName := old.Flag(entry.ProfileFlag)
	if options.Profile != nil {
		profileName = *options.Profile
	}
	profile, _ := j.snapshot().Settings.Profile(profileName)
	best := quirks.ByID(j.ID).Surface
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
	l := j.bareLaunch().With(entry.ProfileFlag, profileName).With(entry.WrapFlag, old.Flag(entry.WrapFlag))
	return l.With(entry.SurfaceFlag, surface).With(entry.ClientFlag, j.ownerOf(old))
}

// ownerOf is the client that an entry in a file of c belongs to: c, unless another has moved it there.
func (c client) ownerOf(l entry.Launch) string {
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
func (c client) spell(l entry.Launch) (entry.Launch, error) {
	switch {
	case c.JoinsWords:
		words := l.Words()
		for i, word := range words {
			words[i] = c.quote(word)
		}
		return entry.Launch{Command: words[0], Args: words[1:]}, nil
	case !slices.Contains(c.SplitsOn, c.OS):
		return l, nil
	case c.OS == "windows":
		return c.withShortPaths(l)
	case strings.Contains(l.Command, " "):
		return entry.Launch{Command: entry.EnvProgram, Args: l.Words()}, nil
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

func (c client) withShortPaths(l entry.Launch) (entry.Launch, error) {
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

// smallExecutable finds the program that clients should launch.
func smallExecutable() (string, error) {
	path, err := paths.SmallExecutable()
	if err != nil {
		return "", err
	}
	// A package manager's link on the PATH outlives the version that it points at.
	link, err := exec.LookPath(filepath.Base(path))
	if err == nil && filepath.IsAbs(link) && !temporary(link) && paths.Same(link, path) {
		return link, nil
	}
	return path, nil
}

// temporary reports whether path is in a macOS app, which users move, or in a
// mounted AppImage or the cache of npx or `go run`, which vanish.
func temporary(path string) bool {
	isIn := func(part string) bool { return strings.Contains(filepath.ToSlash(path), part) }
	return slices.ContainsFunc([]string{".app/Contents/", "/.mount_", "/_npx/", "/go-build"}, isIn)
}

// stablePath is the path that entries name.
func (m *Manager) stablePath() string {
	if temporary(m.Executable) {
		return filepath.Join(m.Home, "clients", "bin", filepath.Base(m.Executable))
	}
	return m.Executable
}

// settleExecutable puts the current program at stablePath, if it is elsewhere.
func (m *Manager) settleExecutable() error {
	stable := m.stablePath()
	if stable == m.Executable {
		return nil
	}
	program, err := os.ReadFile(m.Executable)
	if err != nil {
		return err
	}
	if copied, _ := os.ReadFile(stable); !bytes.Equal(copied, program) {
		if err := jsonfile.WriteAtomic(stable, program); err != nil {
			return err
		}
	}
	return os.Chmod(stable, 0o700)
}
