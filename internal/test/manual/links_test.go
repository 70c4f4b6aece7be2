// Package manual tests that the README and the pages in docs say what is so.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range append(pages(t), harness.Source("CHANGELOG.md")) {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			address := match[1]
			if strings.Contains(address, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(address, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is no file", filepath.Base(page), address)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, which is no heading", filepath.Base(page), address)
			}
		}
	}
}

func TestTheReadmeLeadsToEveryPage(t *testing.T) {
	t.Parallel()
	readme := read(t, harness.Source("README.md"))
	for _, page := range pages(t) {
		if name := filepath.Base(page); name != "README.md" && !strings.Contains(readme, "(docs/"+name+")") {
			t.Errorf("the README has no link to %s", name)
		}
	}
}

// A newcomer must be able to read it all. What only a maintainer needs belongs beside the code.
func TestTheManualStaysShort(t *testing.T) {
	t.Parallel()
	words := 0
	for _, page := range pages(t) {
		words += len(strings.Fields(read(t, page)))
	}
	if words > 18_000 {
		t.Errorf("the manual has %d words, and may have 18,000", words)
	}
}

// anchors gives the page's headings as GitHub spells them in an address.
func anchors(t *testing.T, page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func pages(t *testing.T) []string {
	docs, err := filepath.Glob(filepath.Join(harness.Source("docs"), "*.md"))
	must(t, err)
	harness.Equal(t, len(docs) > 10, true)
	return append(docs, harness.Source("README.md"))
}

func prose(t *testing.T, page string) string { return codeBlock.ReplaceAllString(read(t, page), "") }

func read(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
