package typo

import "testing"

func TestCount(t *testing.T) {
	for _, row := range []struct {
		a, b string
		want int
	}{
		{"integer", "integer", 0}, {"integr", "integer", 1}, {"intgeer", "integer", 1}, {"ba", "ab", 1},
		{"itneer", "integer", 3}, {"", "ab", 2}, {"é", "e", 1},
	} {
		if got := Count(row.a, row.b); got != row.want {
			t.Errorf("Count(%q, %q) = %d, want %d", row.a, row.b, got, row.want)
		}
	}
}
