//go:build unix

package shell

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSplit(t *testing.T) {
	t.Setenv("HOME", "/me")
	for line, want := range map[string]string{
		`npx -y "a b" '' c\ d`:            "npx|-y|a b||c d",
		"run \\\n  --one \\ \r\n  two \\": "run|--one|two",
		`ls ~ ~/x "~/y" a~ --in=~/z`:      "ls|/me|/me/x|~/y|a~|--in=~/z",
		`x ${secret:a b} $(pwd -P)/y`:     "x|${secret:a b}|$(pwd -P)/y",
		`x --key <your key> K=<key> # c`:  "x|--key|<your key>|K=<key>",
		`x "{\"a\":\"b\\c\"}" a#b`:        `x|{"a":"b\c"}|a#b`,
		`x "open`:                         "a quote is left open: close it",
		`a && b`:                          `only a shell understands "&&": put it in quotes, or start the line with sh -c`,
	} {
		words, err := Split(line)
		got := strings.Join(words, "|")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
}

func TestOnWindowsABackslashBelongsToThePath(t *testing.T) {
	words, err := scan(`C:\a\b.exe \\host\share "C:\my dir\" "{\"a\":1}" \`+"\r\n"+`D:\`, false)
	var got []string
	for _, word := range words {
		got = append(got, word.Text)
	}
	if want := []string{`C:\a\b.exe`, `\\host\share`, `C:\my dir\`, `{"a":1}`, `D:\`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func drawLine(t *rapid.T, pieces ...string) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 7).Draw(t, "pieces"), "")
}

func wordsByShell(t *rapid.T, line string) string {
	output, err := exec.Command("/bin/sh", "-c", `printf '[%s]' x `+line).Output()
	if err != nil {
		t.Fatalf("sh refused %q: %v", line, err)
	}
	return strings.TrimPrefix(string(output), "[x]")
}

func bracketed(words []string) (text string) {
	for _, word := range words {
		text += "[" + word + "]"
	}
	return text
}

func TestSplitAgreesWithTheShell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := drawLine(t, "a", "é", " ", "/", `""`, `"b c"`, `'$d'`, `"'"`, `\"`, `\\`, "\\\n", `"\a\\"`, " ~/z ") + "z"
		words, err := Split(line)
		if got, want := bracketed(words), wordsByShell(t, line); err != nil || got != want {
			t.Fatalf("%q: got %s, %v; want %s", line, got, err, want)
		}
	})
}

// A line is run without a shell only if the shell would have made the same words of it.
func TestLiteralAgreesWithTheShell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := drawLine(t, "a", " ", "/", `""`, `"b c"`, `'$d'`, `"`, "$", "*", "\t", "%", "^", ",", "#", "=", "<a>")
		if words := Literal(line); words != nil && bracketed(words) != wordsByShell(t, line) {
			t.Fatalf("%q: got %q", line, words)
		}
	})
}

func TestJoinIsUndoneBySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringOfN(rapid.SampledFrom([]rune("a $'\"\\;#~<>{}(`\n\r")), 0, 5, -1)
		words := rapid.SliceOfN(word, 1, 3).Draw(t, "words")
		if got, err := Split(Join(words)); err != nil || !slices.Equal(got, words) {
			t.Fatalf("%s gave %q, %v", Join(words), got, err)
		}
	})
}

func TestSubstitutedPathStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path := "/" + rapid.StringOfN(rapid.SampledFrom([]rune("a $`'\"\\;*(~")), 0, 8, -1).Draw(t, "path")
		got := wordsByShell(t, Sh.Substitute(`${D}/x "${D}/x" '${D}/x'`, "${D}", path))
		if want := strings.Repeat("["+path+"/x]", 3); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
