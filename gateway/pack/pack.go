// Package pack turns a config home into something to hand to someone else. The
// gate travels whole and no secret travels; where either cannot be had, nothing is written.
package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// The formats of a pack.
const (
	Home = "home" // a portable config home
	NPM  = "npm"  // a package that runs by npx
	MCPB = "mcpb" // a bundle for Claude Desktop
)

// Formats lists them all.
var Formats = []string{Home, NPM, MCPB}

// Options describe a pack. Each has a default.
type Options struct {
	Format      string `json:"format"`
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	Author      string `json:"author"`
	Out         string `json:"out"` // a folder name under dist/ in the home
	Force       bool   `json:"force"`
	// Executables are builds of toolfunnel for other platforms.
	Executables []string `json:"executables"`
	// Keep names Values that are no secret, and travel. Only a person may say so.
	Keep []string `json:"-"`
}

// Result describes a pack that was written.
type Result struct {
	Format    string   `json:"format"`
	Out       string   `json:"out"`
	Bundle    string   `json:"bundle,omitzero"` // the .mcpb file in Out
	Files     int      `json:"files"`
	Platforms []string `json:"platforms"`
	Supply    []Value  `json:"supply"`
	LeftOut   []string `json:"leftOut,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	Next      []string `json:"next"`
}

// file is one file of a pack, and tree all of them by their slash-separated names.
type (
	file struct {
		data       []byte
		executable bool
	}
	tree map[string]file
)

// packer is one pack in the making.
type packer struct {
	Options
	home     *home.Home
	snapshot *home.Snapshot
	config   map[string]rawjson.Object // the snapshot's files

	files    tree            // the packed home
	sources  map[string]bool // the real paths of the files and folders that travel
	size     int64
	values   supply
	leftOut  []string
	warnings []string
	problems []string // any one stops the pack
}

// Write makes a pack of o's home, under dist/ in it.
func Write(ctx context.Context, o ops.Ops, options Options) (*Result, error) {
	p := &packer{Options: options, home: o.Home, files: tree{}, sources: map[string]bool{}}
	if err := o.Home.Update(ctx, p.readConfig); err != nil {
		return nil, err
	}
	if err := p.collect(); err != nil {
		return nil, err
	}
	if o.Home.Snapshot() != p.snapshot {
		return nil, problem.New(problem.Stale, "the home changed while it was being packed").WithCure("pack it again")
	}
	p.findSecrets()
	if len(p.problems) > 0 {
		shown := p.problems[:min(len(p.problems), 20)]
		return nil, fmt.Errorf("nothing was packed (problems: %d):\n- %s", len(p.problems), strings.Join(shown, "\n- "))
	}
	result := &Result{
		Format: p.Format, Out: o.Home.Path(filepath.Join("dist", p.Out)),
		Supply: p.values.list, LeftOut: p.leftOut, Warnings: p.warnings,
	}
	if err := checkDestination(result.Out, p.Force); err != nil {
		return nil, err
	}
	if o.DryRun { // before any executable is opened, since those lie outside the home
		return result, nil
	}
	files, err := p.layOut(result)
	if err != nil {
		return nil, err
	}
	kept, err := files.save(result.Out)
	if err != nil {
		return nil, fmt.Errorf("cannot write the pack: %w", err)
	}
	if len(kept) > 0 {
		result.Warnings = append(result.Warnings,
			"the folder also holds "+strings.Join(kept, ", ")+", which this pack did not write or check")
	}
	result.Files = len(files)
	audit.Write(p.snapshot, "config", "via", o.Via, "event", "pack", "format", p.Format, "id", p.Name)
	return result, nil
}

// readConfig takes the home's JSON files as of one moment, and refuses a broken one. It is
// all that happens under the home's lock, which a starting gateway may need.
func (p *packer) readConfig(tx *home.Tx) error {
	p.snapshot = tx.Snapshot
	p.config = map[string]rawjson.Object{}
	tx.Use(home.ServersFile)
	for _, name := range []string{
		home.SettingsFile, home.RegisterFile, home.ToolStateFile, home.ManifestFile, tx.HookStateFile(),
	} {
		p.config[name] = rawjson.Members(tx.JSON(name))
	}
	return nil
}

func (p *packer) collect() error {
	if err := p.settleOptions(); err != nil {
		return err
	}
	if err := p.copyFolders(); err != nil {
		return err
	}
	p.packSettings()
	p.packTools()
	p.packHooks()
	p.packUpstreams()
	for _, name := range p.Keep {
		if !slices.Contains(p.values.kept, name) {
			return fmt.Errorf("--keep %s names no value that could travel: pack without it to see the list", name)
		}
	}
	return nil
}

func (p *packer) settleOptions() error {
	settings := p.snapshot.Settings
	name := regexp.MustCompile(`[^a-z0-9._-]+`).ReplaceAllString(strings.ToLower(cmp.Or(p.Name, settings.ServerName)), "-")
	p.Name = cmp.Or(strings.Trim(name, "-._"), "my-mcp")
	p.Format = cmp.Or(p.Format, Home)
	p.Version = cmp.Or(strings.TrimSpace(p.Version), strings.TrimSpace(settings.ServerVersion), "0.1.0")
	p.Description = cmp.Or(strings.TrimSpace(p.Description), p.Name+": an MCP server built with ToolFunnel.")
	p.Out = path.Base(strings.ReplaceAll(cmp.Or(p.Out, p.Name), `\`, "/"))
	p.values.keep = p.Keep
	switch {
	case !slices.Contains(Formats, p.Format):
		return fmt.Errorf("format %q is unknown: use one of %s", p.Format, strings.Join(Formats, ", "))
	case len(p.Name) > 200:
		return errors.New("name is longer than 200 characters: shorten it")
	case p.Out == "." || !filepath.IsLocal(p.Out):
		return fmt.Errorf("out %q is no folder name: give one such as %q", p.Out, p.Name)
	case p.Format == Home && len(p.Executables) > 0:
		return errors.New("a home pack carries no executables: use the format npm or mcpb")
	case p.Format != Home &&
		!regexp.MustCompile(`^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$`).MatchString(p.Version):
		return fmt.Errorf("version %q will not do for %s: give one such as 1.0.0", p.Version, p.Format)
	}
	return nil
}

func (p *packer) refuse(format string, args ...any) {
	p.problems = append(p.problems, fmt.Sprintf(format, args...))
}

func (p *packer) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}
