package home

import "strings"

// VariesByProject reports whether clients in different projects would launch the upstream differently.
func (u *Upstream) VariesByProject() (varies bool) {
	u.MapText(func(_, _, text string) string {
		varies = varies || strings.Contains(text, ProjectDir)
		return text
	})
	varies = varies || strings.Contains(strings.Join(u.Sandbox.Paths(), ""), ProjectDir)
	return varies && u.Project == ""
}
