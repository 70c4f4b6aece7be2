package home

import "strings"

// VariesByProject reports whether clients in different projects would launch the upstream differently.
func (u *Upstream) VariesByProject() (varies bool) {
	u.MapText(func(_, _, text string) string {
		varies = varies || strings.Contains(text, ProjectDir)
		return text
	})
	return varies && u.Project == ""
}
