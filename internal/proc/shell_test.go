//go:build unix

package proc

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func shellWordsOf(t *rapid.T, line string) string {
	output, err := exec.Command("/bin/sh", "-c", `printf '[%s]' x `+line).Output()
	if err != nil {
		t.Fatalf("sh refused %q: %v", line, err)
	}
	return strings.TrimPrefix(string(output), "[x]")
}

// A line is run without a shell only if the shell would have made the same words of it.
func TestPlainWordsAgreeWithTheShell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "é", " ", "/", `""`, `"b c"`, `'$d'`, `"'"`, `"`, "$", "*", "\t", "%", "^", ","}), 0, 6).Draw(t, "pieces"), "")
		if words := plainWords(line); words != nil {
			if got, want := "["+strings.Join(words, "][")+"]", shellWordsOf(t, line); got != want {
				t.Fatalf("%q: got %s, want %s", line, got, want)
			}
		}
	})
}

func TestSubstitutedPathStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path := "/" + rapid.StringOfN(rapid.SampledFrom([]rune("a $`'\"\\;*(~")), 0, 8, -1).Draw(t, "path")
		if got, want := shellWordsOf(t, Substitute(`${D}/x "${D}/x" '${D}/x'`, "${D}", path)), strings.Repeat("["+path+"/x]", 3); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
