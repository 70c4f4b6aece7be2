package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

func TestEveryGuaranteeNamesTestsThatExist(t *testing.T) {
	t.Parallel()
	var tests strings.Builder
	for _, folder := range []string{"app", "gateway", "hooks", "internal"} {
		err := filepath.WalkDir(harness.Source(folder), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, "_test.go") {
				source, _ := os.ReadFile(path)
				tests.Write(source)
			}
			return err
		})
		must(t, err)
	}
	page, err := os.ReadFile(harness.Source("docs/testing.md"))
	must(t, err)
	guarantees := regexp.MustCompile(`(?m)^\| \*\*.*$`).FindAllString(string(page), -1)
	harness.Equal(t, len(guarantees) > 10, true)
	for _, guarantee := range guarantees {
		names := regexp.MustCompile(`Test\w+`).FindAllString(guarantee, -1)
		if names == nil {
			t.Errorf("no test holds %s", guarantee)
		}
		for _, name := range names {
			if !strings.Contains(tests.String(), "func "+name+"(") {
				t.Errorf("there is no %s", name)
			}
		}
	}
}
