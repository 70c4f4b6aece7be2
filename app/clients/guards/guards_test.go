package guards

import (
	"path"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWhichMatchersMayHitAServer(t *testing.T) {
	for matcher, want := range map[string]bool{
		"": true, "*": true, ".*": true, "mcp__.*": true, "mcp__db_(prod|staging)__execute_sql": true, "mcp__db_.*__execute_sql": true,
		"Bash|mcp__db_prod__drop": true, "^mcp__[a-d]+_": true, "__drop$": true, "delete.*": true, "(?!Bash)": true, "mcp__\\w+__x": true,
		"mcp__other__x|delete.*": true,
		"Bash":                   false, "Edit|Write": false, "Notebook.*": false, "mcp__other__(a|b)": false,
		"mcp__db_prod2__.*": false, "mcp__other__x, mcp__db": false, "(Bash|mcp__other__.*)": false,
	} {
		if got := mayMatchTools(matcher, "mcp__db_prod__"); got != want {
			t.Errorf("%q: got %t", matcher, got)
		}
	}
}

func TestAPatternSplitAtThePrefixMatchesTheSameTools(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab_*]{0,6}`).Draw(t, "pattern")
		prefix := rapid.StringMatching(`[ab_]{1,3}`).Draw(t, "prefix")
		tool := rapid.StringMatching(`[ab_]{1,3}`).Draw(t, "tool")
		want, _ := path.Match(pattern, prefix+tool)
		got := slices.ContainsFunc(toolsAfter(pattern, prefix), func(rest string) bool {
			matched, _ := path.Match(rest, tool)
			return matched
		})
		if got != want {
			t.Fatalf("got %v from %q", got, toolsAfter(pattern, prefix))
		}
	})
}
