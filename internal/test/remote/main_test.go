// Package remote tests sign-in, remote servers and serving a team against other
// people's software, on loopback. `make test-remote` installs it and runs them.
package remote

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"toolfunnel/internal/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type M = harness.M

// installed is the path of something that `make test-remote` has installed. Without that the test is skipped.
func installed(t *testing.T, path string) string {
	cache := os.Getenv("TOOLFUNNEL_TEST_REMOTE")
	if cache == "" {
		t.Skip("needs what `make test-remote` installs")
	}
	return filepath.Join(cache, path)
}

// program is another's, started with an environment and a home of its own.
type program struct {
	t      *testing.T
	output string // a file
	stop   func()
}

func start(t *testing.T, command ...string) *program {
	t.Helper()
	home := t.TempDir()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "NODE_PATH=" + installed(t, "remote-npm/node_modules"),
		"FASTMCP_CHECK_FOR_UPDATES=off",
	}
	output, err := os.Create(filepath.Join(home, "output"))
	must(t, err)
	defer output.Close()
	cmd.Stdout = output
	cmd.Stderr = output
	must(t, cmd.Start())
	p := &program{t: t, output: output.Name(), stop: sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	t.Cleanup(func() {
		p.stop()
		if t.Failed() {
			t.Logf("%s printed:\n%.3000s", filepath.Base(command[0]), p.printed())
		}
	})
	return p
}

func (p *program) printed() string {
	data, _ := os.ReadFile(p.output)
	return string(data)
}

// after waits for a line that starts with word, and returns the rest of it.
func (p *program) after(word string) string {
	p.t.Helper()
	var line []string
	harness.Eventually(p.t, "it prints "+word, func() bool {
		line = regexp.MustCompile(`(?m)^` + word + ` (.*)\n`).FindStringSubmatch(p.printed())
		return line != nil
	})
	return line[1]
}

// person follows redirects with cookies, and fills in the provider's login and consent forms.
func person(t *testing.T) (browse func(address string)) {
	cookies, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: cookies}
	form := regexp.MustCompile(`(?s)action="([^"]+)".*?name="prompt" value="(\w+)"`)
	return func(address string) {
		page, err := browser.Get(address) //nolint:bodyclose // read does
		for {
			must(t, err)
			found := form.FindStringSubmatch(read(page))
			if found == nil {
				return
			}
			answers := url.Values{"prompt": {found[2]}, "login": {"ann"}, "password": {"any"}}
			page, err = browser.PostForm(found[1], answers) //nolint:bodyclose // read does
		}
	}
}

func signIn(t *testing.T, home *harness.Home, browse func(string)) {
	t.Helper()
	if output := home.Login("far", browse); output.Code != 0 {
		t.Fatal(output.Stderr)
	}
}

func read(page *http.Response) string {
	defer page.Body.Close()
	text, _ := io.ReadAll(page.Body)
	return string(text)
}

// get gives "" while nothing listens.
func get(address string) string {
	page, err := http.Get(address)
	if err != nil {
		return ""
	}
	return read(page)
}

// freeAddress is for a program that cannot say which port it took.
func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func contentOf(t *testing.T, dir string) string {
	var all strings.Builder
	must(t, filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		all.Write(data)
		return err
	}))
	return all.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
