package guards

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/entry"
)

// Projects lists the folders that the client remembers having worked in, and current if it is given.
// path is the client's own file.
func (r *Reader) Projects(path, current string) []string {
	all := entry.Union(r.on(Server{Path: path}).projects(), []string{current})
	return slices.DeleteFunc(all, func(folder string) bool { return folder == "" })
}

// projects lists the folders whose settings can concern the server.
func (r *serverReader) projects() []string {
	if r.Project != "" {
		return []string{r.Project}
	}
	return remember(r.Reader, "projects "+r.Path, func() (folders []string) {
		add := func(_ string, byFolder gjson.Result) {
			for folder := range byFolder.ForEach {
				if filepath.IsAbs(folder.Str) && filepath.Clean(folder.Str) != r.UserHome {
					folders = append(folders, filepath.Clean(folder.Str))
				}
			}
		}
		add("", r.config.Get("projects")) // Claude Code's and Codex's
		r.each(r.folder(), "trustedFolders.json", add)
		return entry.Union(folders)
	})
}

// projectsWith lists those of the projects that have a file like pattern.
func (r *serverReader) projectsWith(pattern string) []string {
	return remember(r.Reader, "projects "+r.Path+" "+r.Project+" "+pattern, func() []string {
		lacksIt := func(folder string) bool { return r.find(folder, pattern) == nil }
		return slices.DeleteFunc(slices.Clone(r.projects()), lacksIt)
	})
}

// readProjects looks for the server's name in the client's files in projects. Claude Code's hold only
// servers, and its projects' settings are translated.
func (r *serverReader) readProjects() {
	if r.Project != "" || r.Client.Layout.Projects != "" {
		return
	}
	for _, pattern := range r.Client.ProjectFiles {
		for _, folder := range r.projectsWith(pattern) {
			r.each(folder, pattern, func(path string, settings gjson.Result) {
				if r.mentioned(settings.Raw) {
					r.stay("%s has settings for it", path)
				}
			})
		}
	}
}

// A promptFile defines an agent, a skill or a command, and may list the tools that it is to have.
type promptFile struct{ path, text string }

var promptFolders = []string{"agent", "agents", "command", "commands", "prompts", "skill", "skills"}

// readPrompts looks for agents, skills and commands that know the server's tools by name.
func (r *serverReader) readPrompts() {
	files := remember(r.Reader, "prompts "+r.Path+" "+r.Project, r.findPrompts)
	if len(files) == 0 {
		return
	}
	name := "(?:" + regexp.QuoteMeta(r.Name) + "|" + entry.PlainName(r.Name) + ")"
	namesIt := regexp.MustCompile(`mcp_+` + name + `(?:_|[^\w-]|$)|(?:^|[^\w-])` + name + `(?:_[\w*]|/\*)|"@` + name +
		`["/]|(?i:mcp_?servers)\W+(?:[\w-]+\W+){0,8}?` + name + `\b`)
	for _, file := range files {
		hasName := strings.Contains(file.text, r.Name) || strings.Contains(file.text, entry.PlainName(r.Name))
		if hasName && namesIt.MatchString(file.text) {
			r.stay("%s names its tools", file.path)
			return
		}
	}
}

func (r *serverReader) findPrompts() (files []promptFile) {
	folder := r.folder()
	inProjects := "." + strings.TrimPrefix(filepath.Base(folder), ".")
	switch r.Client.ID { // these keep their servers apart from the rest
	case "claude-code":
		folder = r.ClaudeFolder()
		inProjects = ".claude"
	case "kiro":
		folder = filepath.Dir(folder)
		inProjects = ".kiro"
	}
	for _, name := range promptFolders {
		files = append(files, readPromptFiles(filepath.Join(folder, name), 0)...)
		for _, project := range r.projects() {
			files = append(files, readPromptFiles(filepath.Join(project, inProjects, name), 0)...)
		}
	}
	return files
}

// readPromptFiles follows links, since people keep skills in a repository of their own.
func readPromptFiles(path string, depth int) (files []promptFile) {
	const deepest, largest = 3, 1 << 20
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir() && depth < deepest:
		children, _ := os.ReadDir(path) // what cannot be read does not reach the client either
		for _, child := range children {
			if name := child.Name(); name[0] != '.' && name != "node_modules" {
				files = append(files, readPromptFiles(filepath.Join(path, name), depth+1)...)
			}
		}
	case info.Mode().IsRegular() && info.Size() <= largest &&
		slices.Contains([]string{".md", ".toml", ".json", ".yaml", ".yml"}, filepath.Ext(path)):
		text, _ := os.ReadFile(path)
		files = append(files, promptFile{path, string(text)})
	}
	return files
}
