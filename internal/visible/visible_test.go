package visible

import "testing"

func TestForms(t *testing.T) {
	for _, example := range [][2]string{
		{Text("a\tb\x1b[0m\u202e\n"), "a\tb\\u001b[0m\\u202e\n"},
		{Line(" a\n\n b\u200b "), `a b\u200b`},
		{Head("café", 4), "caf"},
		{Head("café", 9), "café"},
		{Count(1, "call"), "1 call"},
		{Count(0, "call"), "0 calls"},
		{Count(1002003, "call"), "1,002,003 calls"},
	} {
		if example[0] != example[1] {
			t.Errorf("got %q, want %q", example[0], example[1])
		}
	}
}
