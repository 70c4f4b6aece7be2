package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestEachReaderGetsEveryWholeLineOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lines")
	if err := os.WriteFile(path, []byte("old\ncut sho"), 0o600); err != nil {
		t.Fatal(err)
	}
	a, b := At(path), At(path)
	expect := func(j *Journal, want string) {
		t.Helper()
		if got := fmt.Sprintf("%q", j.News()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect(a, `["old"]`)
	b.Append([]byte("from b"))
	expect(a, `["cut sho" "from b"]`)
	a.Append([]byte("from a"))
	expect(a, `["from a"]`)
	expect(a, `[]`)
	expect(b, `["old" "cut sho" "from b" "from a"]`)
	if At(filepath.Join(path, "nowhere")).Append([]byte("x")) {
		t.Error("a line that was not written was reported as kept")
	}
}
