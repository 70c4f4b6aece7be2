// Package browser opens a web address for the user.
package browser

import (
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Open starts the first of $BROWSER's commands, or else of the system's openers,
// that exists. No shell sees the address, and the browser outlives us.
func Open(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("only an http or https address is opened in a browser")
	}
	for _, opener := range append(filepath.SplitList(os.Getenv("BROWSER")), systemOpeners()...) {
		words := strings.Fields(opener)
		if _, err := exec.LookPath(opener); err == nil {
			words = []string{opener} // a path with spaces
		}
		if len(words) == 0 {
			continue
		}
		if at := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "%s") }); at > 0 {
			words[at] = strings.ReplaceAll(words[at], "%s", address)
		} else {
			words = append(words, address)
		}
		cmd := exec.Command(words[0], words[1:]...)
		if cmd.Start() == nil {
			go func() { _ = cmd.Wait() }() // an opener may run until the browser closes
			return nil
		}
	}
	return errors.New("no browser could be started")
}

func systemOpeners() []string {
	const windows = "rundll32.exe url.dll,FileProtocolHandler"
	switch {
	case runtime.GOOS == "darwin":
		return []string{"open"}
	case runtime.GOOS == "windows":
		return []string{windows}
	case os.Getenv("WSL_DISTRO_NAME") != "":
		return []string{windows, "xdg-open"}
	}
	return []string{"xdg-open"}
}
