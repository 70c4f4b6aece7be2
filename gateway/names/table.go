package names

import "toolfunnel/tools"

// Tool is an upstream's tool, by the upstream's own name for it.
type Tool struct{ Upstream, Original string }

// Curated is a tool that the user has listed at the top level, under Name.
type Curated struct {
	Tool
	Name    string
	Enabled bool
}

// Table gives out the names of one home. Local tools choose first, then curated
// ones, then the rest in the order in which Give hears of them.
type Table struct {
	taken   map[string]bool
	curated map[Tool]string
	written map[Tool]string // the name in each row, in force or not
}

// NewTable takes the whole home's tools, so that a name is the same in every profile.
func NewTable(local tools.Register, rows []Curated) *Table {
	t := &Table{taken: map[string]bool{}, curated: map[Tool]string{}, written: map[Tool]string{}}
	for _, entry := range local {
		t.taken[entry.ID] = true
		t.taken[entry.Name] = true
	}
	for _, row := range rows {
		t.written[row.Tool] = row.Name
		if _, repeated := t.curated[row.Tool]; row.Enabled && !repeated {
			t.curated[row.Tool] = t.take(row.Name, row.Tool)
		}
	}
	return t
}

func (t *Table) take(name string, tool Tool) string {
	if t.taken[name] || Reserved(name) {
		name = Spare(tool.Upstream, tool.Original)
	}
	t.taken[name] = true
	return name
}

// Given is the name that a tool has got.
type Given struct {
	Tool
	Name    string
	Curated bool

	written string
}

// Give names one of an upstream's tools. Call it once for each.
func (t *Table) Give(tool Tool) Given {
	name, curated := t.curated[tool]
	if !curated {
		name = t.take(Default(tool.Upstream, tool.Original), tool)
	}
	return Given{Tool: tool, Name: name, Curated: curated, written: t.written[tool]}
}

// Dials are the tool's switches. It stays off under any name that it has had, since
// an alias written or dropped by hand, or a collision, must not switch it back on.
func (g Given) Dials(state tools.State) tools.Dials {
	if len(state.Dials) == 0 {
		return tools.Dials{}
	}
	dials := state.Dials[g.Name]
	spare := Spare(g.Upstream, g.Original)
	if g.Name == spare && dials.Enabled != nil {
		return dials // its other names are now another tool's
	}
	for _, former := range []string{spare, Default(g.Upstream, g.Original), g.written} {
		if !state.Dials[former].IsEnabled() {
			dials.Enabled = new(false)
		}
	}
	return dials
}
