package names

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolfunnel/tools"
)

func TestCollisions(t *testing.T) {
	write, echo := Tool{"up", "write"}, Tool{"up", "echo"}
	for name, example := range map[string]struct {
		local tools.Register
		rows  []Curated
		want  string // of write
	}{
		"no rival":                 {want: "up_write"},
		"an alias":                 {rows: []Curated{{write, "save", true}}, want: "save"},
		"an alias that is off":     {rows: []Curated{{write, "save", false}}, want: "up_write"},
		"the first of two aliases": {rows: []Curated{{write, "save", true}, {write, "put", true}}, want: "save"},
		"a reserved alias":         {rows: []Curated{{write, "toolfunnel_x", true}}, want: Spare("up", "write")},
		"another tool's alias":     {rows: []Curated{{echo, "up_write", true}}, want: Spare("up", "write")},
		"a local id":               {local: tools.Register{{ID: "up_write"}}, want: Spare("up", "write")},
		"a local display name":     {local: tools.Register{{ID: "x", Name: "up_write"}}, want: Spare("up", "write")},
	} {
		if got := NewTable(example.local, example.rows).Give(write).Name; got != example.want {
			t.Errorf("%s: got %s, want %s", name, got, example.want)
		}
	}

	table := NewTable(nil, nil)
	first, second := table.Give(Tool{"a_b", "c"}), table.Give(Tool{"a", "b_c"})
	if first.Name != "a_b_c" || second.Name != Spare("a", "b_c") {
		t.Errorf("two upstreams got %s and %s", first.Name, second.Name)
	}
}

func TestNoRenamingSwitchesAToolOn(t *testing.T) {
	write := Tool{"up", "write"}
	for _, example := range []struct {
		disabled string
		rows     []Curated
	}{
		{"up_write", []Curated{{write, "save", true}}},
		{"save", []Curated{{write, "save", false}}},
		{"up_write", []Curated{{Tool{"up", "echo"}, "up_write", true}}},
		{Spare("up", "write"), nil},
	} {
		state := tools.State{Dials: map[string]tools.Dials{example.disabled: {Enabled: new(false)}}}
		if NewTable(nil, example.rows).Give(write).Dials(state).IsEnabled() {
			t.Errorf("%+v: the tool is on", example)
		}
	}
}

func TestFittedNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[\w-]+$`)
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(20, MaxLength).Draw(t, "limit")
		name := strings.Repeat("x", rapid.IntRange(1, 70).Draw(t, "length")) + rapid.String().Draw(t, "rest")
		fitted := Fit(name, limit)
		if !valid.MatchString(fitted) || len(fitted) > limit || Fit(fitted, limit) != fitted {
			t.Fatalf("%q became %q", name, fitted)
		}
		if Fit(name+"读", limit) == Fit(name+"删", limit) {
			t.Fatalf("two names became %q", Fit(name+"读", limit))
		}
	})
}
