package home

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/layout"
)

// IgnoreFile keeps what is private or local out of git.
const IgnoreFile = ".gitignore"

// ignoreHeading shows that the file has had our lines, so that the user's edits of them stay.
const ignoreHeading = "# ToolFunnel: private, or of this computer alone"

// clutter is left out wherever it lies.
var clutter = []string{"*.bak", ".*.tmp", "*.log.jsonl*", "__pycache__/", "node_modules/"}

// seedIgnoreFile adds our lines to whatever is there. A home that cannot be written gains no such files either.
func (h *Home) seedIgnoreFile() {
	own, err := os.ReadFile(h.Path(IgnoreFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) || bytes.Contains(own, []byte(ignoreHeading)) {
		return
	}
	if len(own) > 0 {
		own = append(own, '\n')
	}
	lines := slices.Concat([]string{ignoreHeading}, layout.Ignored(), clutter)
	_ = jsonfile.WriteAtomic(h.Path(IgnoreFile), append(own, strings.Join(lines, "\n")+"\n"...))
}
