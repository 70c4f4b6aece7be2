package pack

import (
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/proc"
	"toolfunnel/tools"
)

// readme tells the recipient how to run the pack, and what it needs from them.
func (p *packer) readme(result *Result) file {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s\n\n%s\n\nRuns on: %s.\n\n", p.Name, p.Description, strings.Join(result.Platforms, ", "))
	folder := "home/"
	supplied := "Set these environment variables in your MCP client's entry for this server."
	switch p.Format {
	case Home:
		folder = ""
		text.WriteString("Have your MCP client run:\n\n```sh\ntoolfunnel --stdio --config-dir /path/to/this/folder\n```\n")
	case NPM:
		fmt.Fprintf(&text, "Have your MCP client run:\n\n```sh\nnpx -y %s\n```\n\n", p.Name)
		fmt.Fprintf(&text,
			"To keep your own changes across updates, set `%s` to a new folder. The first run copies the setup there.\n",
			p.homeVariable())
	case MCPB:
		supplied = "Claude Desktop asks for these when it installs the bundle."
		fmt.Fprintf(&text, "Open `%s.mcpb` with Claude Desktop.\n", p.Name)
	}
	if len(result.Supply) > 0 {
		fmt.Fprintf(&text, "\n## What you supply\n\n%s\n\n", supplied)
		for _, value := range result.Supply {
			fmt.Fprintf(&text, "- `%s`%s: %s\n", value.Name, map[bool]string{false: " (optional)"}[value.Required],
				value.Description)
		}
	}
	if programs := p.programs(); len(programs) > 0 {
		fmt.Fprintf(&text, "\n## Programs that it runs\n\nInstall these: `%s`.\n", strings.Join(programs, "`, `"))
	}
	fmt.Fprintf(&text,
		"\n## Before you trust it\n\nA pack runs commands as you. "+
			"They are in `%[1]s%[2]s`, `%[1]s%[3]s` and `%[1]s%[4]s`.\n",
		folder, home.RegisterFile, home.ServersFile, home.ManifestFile)
	return file{data: []byte(text.String())}
}

// programs lists what the pack expects on the recipient's PATH, as far as is plain to see.
func (p *packer) programs() []string {
	var names []string
	for _, requirement := range p.snapshot.Settings.Requires {
		names = append(names, requirement.Command)
	}
	for _, u := range p.snapshot.Servers.Upstreams {
		if u.IsEnabled() {
			names = append(names, u.Command)
		}
	}
	for _, hook := range p.snapshot.Hooks.Hooks {
		if hook.Enabled {
			names = append(names, proc.Program(hook.Command))
		}
	}
	for _, entry := range p.snapshot.Register {
		if command, err := entry.Command(p.home.Dir); err == nil && entry.Builtin() == "" &&
			entry.Invoke.Type != tools.Code {
			names = append(names, command.Program, proc.Program(entry.Invoke.Command))
		}
	}
	for i, name := range names {
		names[i] = bareName(name)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == "" || name == "toolfunnel" || strings.ContainsAny(name, `/\$`)
	})
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
