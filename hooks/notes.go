package hooks

// MayAddNotes reports whether a hook could give the model a note beside what tool returns.
func (s *Set) MayAddNotes(tool Tool) bool {
	plan := s.planFor(tool)
	return len(plan.commands) > 0 || len(plan.after) > 0
}
