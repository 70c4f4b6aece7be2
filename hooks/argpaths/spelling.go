package argpaths

import (
	"cmp"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"toolfunnel/internal/lazy"
)

// spellings are the paths that some tool may take text for. One that starts
// with ~, a variable or file: is anchored: it can hardly be anything but a path.
func (r *Reader) spellings(text string) (paths []string, anchored bool) {
	text, _, _ = strings.Cut(text, "\x00")
	add := func(path string) {
		if path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	trimmed := strings.Trim(text, " \t\r\n\"'")
	if len(trimmed) > 5 && strings.EqualFold(trimmed[:5], "file:") {
		for _, path := range pathsOfURI(trimmed) {
			add(local(path))
		}
		return paths, true
	}
	add(local(text))
	slashed := strings.ReplaceAll(trimmed, `\`, "/")
	for _, form := range []string{trimmed, slashed} {
		expanded := r.expand(form)
		anchored = anchored || expanded != form && strings.ContainsAny(form[:1], "~$%")
		add(local(expanded))
	}
	if anchored && !strings.Contains(text, "..") { // no tool makes a folder called ~ of it
		paths = slices.DeleteFunc(paths, func(path string) bool { return strings.ContainsAny(path[:1], "~$%") })
	}
	return paths, anchored
}

// pathsOfURI reads a file: URI both as the standard does, and as a tool that only cuts off the scheme.
func pathsOfURI(uri string) (paths []string) {
	rest := strings.ReplaceAll(uri[len("file:"):], `\`, "/")
	rest = strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace(rest)
	forms := []string{rest}
	if afterSlashes, hasHost := strings.CutPrefix(rest, "//"); hasHost {
		_, path, _ := strings.Cut(afterSlashes, "/")
		forms = []string{"/" + path}
		if !strings.HasPrefix(strings.ToLower(afterSlashes), "localhost/") {
			forms = append(forms, afterSlashes)
		}
	}
	for _, form := range forms {
		if end := strings.IndexAny(form, "?#"); end >= 0 {
			paths = append(paths, form, unescape(form[:end]))
		}
		paths = append(paths, unescape(form))
	}
	return paths
}

// unescape leaves a % that starts no escape as it is, as browsers do.
func unescape(text string) string {
	return percentEscapes().ReplaceAllStringFunc(text, func(escapes string) string {
		decoded, _ := url.PathUnescape(escapes) // the pattern has checked it
		return decoded
	})
}

var (
	percentEscapes = lazy.Regexp(`(%[[:xdigit:]]{2})+`)
	variable       = lazy.Regexp(`\$\{(?i:env:)?(\w+)(?::?-[^}]*)?\}|\$(?i:env:)?(\w+)|%(\w+)%`)
	// Other ways to write a drive: \\?\C:, \\localhost\C$, /C:, and those of Git Bash and WSL.
	driveAlias = lazy.Regexp(`(?i)^(?://[?.]/([a-z]):|//(?:[?.]/UNC/)?(?:localhost|127\.0\.0\.1)/([a-z])\$|/([a-z]):|` +
		`/(?:mnt/)?([a-z]))(/|$)`)
)

// local turns the system's own aliases into plain paths.
func local(path string) string {
	if runtime.GOOS == "windows" {
		return driveAlias().ReplaceAllString(filepath.ToSlash(path), "$1$2$3$4:/")
	}
	if rest, isOwn := strings.CutPrefix(path, "/proc/self/cwd/"); isOwn { // self is the tool, not us
		return "./" + rest
	}
	return path
}

// expand fills in ~ and the variables of any shell. An unknown variable stays as it is.
func (r *Reader) expand(text string) string {
	if strings.HasPrefix(text, "~") {
		name, _, _ := strings.Cut(text[1:], "/")
		if home := r.homeOf(name); home != "" {
			text = home + text[1+len(name):]
		}
	}
	// A long text is seldom a path at all, so only its start is searched.
	text, rest := text[:min(len(text), maxGuessBytes)], text[min(len(text), maxGuessBytes):]
	if !strings.ContainsAny(text, "$%") {
		return text + rest
	}
	return variable().ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Join(variable().FindStringSubmatch(reference)[1:], "")
		if value := r.getenv(name); value != "" {
			return value
		}
		if _, fallback, has := strings.Cut(strings.TrimSuffix(reference, "}"), "-"); has {
			return r.expand(fallback)
		}
		return reference
	}) + rest
}

func (r *Reader) homeOf(name string) string {
	if name == "" {
		return r.getenv("HOME")
	}
	if len(name) > 32 || strings.ContainsAny(name, " ~") || !r.Disk.spend() {
		return ""
	}
	if account, err := user.Lookup(name); err == nil {
		return account.HomeDir
	}
	return ""
}

// getenv gives a variable as the tool has it. One that names a well-known folder
// counts even where it is unset, since tools fill those in by themselves.
func (r *Reader) getenv(name string) string {
	upper := strings.ToUpper(name)
	if value := cmp.Or(r.Tool.Env[name], r.Tool.Env[upper]); value != "" {
		return value
	}
	switch upper {
	case "PWD":
		return "."
	case "TOOLFUNNEL_HOME":
		return r.Home
	case "HOME", "USERPROFILE":
		home, _ := os.UserHomeDir()
		return home
	case "XDG_CONFIG_HOME", "APPDATA":
		config, _ := os.UserConfigDir()
		return cmp.Or(os.Getenv(upper), config)
	}
	return os.Getenv(name)
}
