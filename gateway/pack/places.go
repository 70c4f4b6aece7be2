package pack

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/internal/paths"
	"toolfunnel/internal/proc"
)

// isSystemPath reports whether any computer of this kind has much the same there.
func isSystemPath(path string) bool {
	if path == filepath.Dir(path) || path == paths.Real("/tmp") {
		return true
	}
	return slices.ContainsFunc([]string{
		"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/dev", "/proc", "/var/run", os.Getenv("SystemRoot"),
	}, func(dir string) bool {
		return filepath.IsAbs(dir) && paths.Within(paths.Real(dir), path)
	})
}

// bareName turns the full path of a program on PATH, such as a version manager's node, into its name.
func bareName(program string) string {
	if !filepath.IsAbs(program) {
		return program
	}
	name := filepath.Base(program)
	if found, err := (proc.Command{Program: name}).Locate(); err == nil && paths.Real(found) == paths.Real(program) {
		return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
	}
	return program
}

// portableProgram applies bareName to the program that a shell line starts with.
func portableProgram(line string) string {
	if words := shellWords(line); len(words) > 0 {
		return strings.Replace(line, words[0], bareName(words[0]), 1)
	}
	return line
}

// replaceFolder replaces dir in text, however a command line spells it, but not in a longer name.
func replaceFolder(text, dir, with string) string {
	var spellings []string
	for _, place := range []string{dir, paths.Real(dir)} {
		for _, spelling := range []string{place, filepath.ToSlash(place), strings.ReplaceAll(place, " ", `\ `)} {
			spellings = append(spellings, regexp.QuoteMeta(spelling))
		}
		if userHome, err := os.UserHomeDir(); err == nil && paths.Within(userHome, place) {
			below := regexp.QuoteMeta(filepath.ToSlash(strings.TrimPrefix(place, userHome)))
			spellings = append(spellings, `(?:~|\$HOME|\$\{HOME\})`+strings.ReplaceAll(below, " ", `\\? `))
		}
	}
	pattern := regexp.MustCompile(`(^|[\s"'=:(<>])(?:` + strings.Join(spellings, "|") + `)($|[/\\"'\s;)])`)
	return pattern.ReplaceAllString(text, "${1}"+strings.ReplaceAll(with, "$", "$$")+"${2}")
}
