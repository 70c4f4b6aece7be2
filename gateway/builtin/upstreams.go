package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

// Clients give up on a call after a minute, and its approval may have taken some of that.
const trialTimeout = 30 * time.Second

var mcpAdd = Function{
	checkable: true,
	Instructions: "Attaches an MCP server, tries it, and reports its tools or its error. Give command and args, or url. " +
		"For a server from the registry give registry (NAME@VERSION), and in values what it asks for. " +
		"Write a token as ${secret:NAME} or ${env:NAME}, never as its value. " +
		"Each expose item lists one tool at the top level. " +
		"See toolfunnel_howto, topic add-mcp.",
	InputSchema: `{"type":"object","properties":{"id":{"type":"string"},"command":{"type":"string"},` +
		`"args":{"type":"array","items":{"type":"string"}},` +
		`"env":{"type":"object"},"url":{"type":"string"},"headers":{"type":"object"},` +
		`"registry":{"type":"string"},"via":{"type":"string"},"values":{"type":"object"},` +
		`"transport":{"type":"string","enum":["stdio","http","sse"]},` +
		`"cwd":{"type":"string"},"description":{"type":"string"},"enabled":{"type":"boolean"},` +
		`"share":{"type":"boolean"},"maxConcurrent":{"type":"integer"},"timeoutMs":{"type":"number"},` +
		`"requestTimeoutMs":{"type":"number"},"legacyPin":{"type":"boolean"},"modernOnly":{"type":"boolean"},` +
		`"expose":{"type":"array","items":{"type":"object","properties":{"tool":{"type":"string"},"as":{"type":"string"},` +
		`"category":{"type":"string"},"enabled":{"type":"boolean"}},"required":["tool"]}}},"required":["id"]}`,
	NeedsPerson: whyAddNeedsPerson,
	Run:         withArgs(addUpstream),
}

// outsideArgument looks for what would give the new server a place or a value from outside the home.
func outsideArgument(env Env, args rawjson.Object) string {
	var u home.Upstream
	if rawjson.Unmarshal(args.Value(), &u) != nil {
		return "" // and the call fails on the same error
	}
	if sources := ops.Sources(&u); len(sources) > 0 {
		return fmt.Sprintf("The server would be given ${%s}.", strings.Join(sources, "}, ${"))
	}
	for _, folder := range []string{u.Cwd, u.Project} {
		if folder != "" && (!filepath.IsAbs(folder) || !env.inHome(folder)) {
			return fmt.Sprintf("The server's folder %q is outside ToolFunnel's config home.", folder)
		}
	}
	cwd := strings.Replace(cmp.Or(env.Ops.CwdFor(&u), env.Snapshot.Dir), home.ProjectDir, env.ProjectDir, 1)
	for _, arg := range u.Args {
		words := []string{arg}
		if !filepath.IsAbs(arg) { // a path may follow a flag, as in --root=/etc, -I/etc or a shell line
			words = append(words, strings.FieldsFunc(arg, func(char rune) bool {
				return strings.ContainsRune(" =,'\"", char)
			})...)
		}
		if strings.Contains(arg, "${") || strings.Contains(arg, "file:") ||
			slices.ContainsFunc(words, func(word string) bool {
				return env.leadsOut(cwd, word)
			}) {
			return fmt.Sprintf("The server's argument %q points outside ToolFunnel's config home.", arg)
		}
	}
	return ""
}

// leadsOut takes a relative word, which may be a package's name, for a path only if it starts with a dot or exists.
func (env Env) leadsOut(cwd, word string) bool {
	if len(word) > 2 && word[0] == '-' && word[1] != '-' {
		word = word[2:]
	}
	path := paths.ExpandTilde(word)
	if !filepath.IsAbs(path) && !strings.HasPrefix(filepath.ToSlash(path), "/") {
		path = filepath.Join(cwd, word)
		if _, err := os.Lstat(path); word == "" || err != nil && word[0] != '.' && !strings.Contains(word, "..") {
			return false
		}
	}
	return !env.inHome(path)
}

func (env Env) inHome(path string) bool {
	return paths.Within(paths.Real(env.Snapshot.Dir), paths.Real(path))
}

type mcpAddArgs struct {
	Upstream home.Upstream   `json:",embed"`
	Expose   []home.Exposure `json:"expose,omitempty"`
	Registry string          `json:"registry"`
	Via      string          `json:"via"`
	Values   home.Values     `json:"values"`
}

func (args mcpAddArgs) add(ctx context.Context, env Env) (*home.Upstream, error) {
	if args.Registry != "" {
		return install(ctx, env, args)
	}
	args.Upstream.Installed = nil // only an install may say where a server came from
	return env.Ops.AddUpstreamKeepingTokensOut(ctx, args.Upstream, args.Expose)
}

func addUpstream(ctx context.Context, env Env, args mcpAddArgs) (any, error) {
	for i := range args.Expose {
		row := &args.Expose[i]
		row.Upstream = args.Upstream.ID
		row.Enabled = new(row.IsEnabled())
	}
	u, err := args.add(ctx, env)
	if err != nil {
		return nil, err
	}
	answer := rawjson.Of("upstream", describeUpstream(u), "exposed", describeRows(args.Expose, u.ID))
	if !u.IsEnabled() || env.Ops.DryRun {
		return answer, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, trialTimeout,
		fmt.Errorf("it was not ready after %v; it gets longer on first use", trialTimeout))
	defer cancel()
	listing, err := pool.Probe(ctx, env.Ops.Home, u, env.Snapshot.Settings.ClientInfo(), env.ProjectDir)
	if err != nil {
		return append(answer, rawjson.Of("connected", false, "error", err.Error(),
			"next", "It is saved. To correct it, remove it with tf_mcp_set and add it again.")...), nil
	}
	surfaced := []string{}
	for _, tool := range listing.Tools {
		name := names.Default(u.ID, tool.Text("name"))
		for _, row := range args.Expose {
			if row.Tool == tool.Text("name") && row.IsEnabled() {
				name = row.Name()
			}
		}
		surfaced = append(surfaced, name)
	}
	return append(answer, rawjson.Of("connected", true, "tools", surfaced)...), nil
}

func describeUpstream(u *home.Upstream) rawjson.Object {
	masked := u.ForModel()
	shown := fieldsOf(masked)
	if u.Installed != nil {
		shown = shown.With("installed", shown.Object("installed").Only("name", "version", "via").Value())
	}
	always := rawjson.Of("args", masked.Args, "env", masked.Env, "transport", u.Kind(), "enabled", u.IsEnabled(),
		"description", u.Description, "legacyPin", u.LegacyPin, "modernOnly", u.ModernOnly)
	for _, field := range always {
		shown = shown.With(field.Name, field.Value)
	}
	return withProblem(shown, u.Problem)
}

func describeRows(rows []home.Exposure, upstream string) []rawjson.Object {
	shown := []rawjson.Object{}
	for _, row := range rows {
		if row.Upstream == upstream {
			shown = append(shown, rawjson.Of("upstream", upstream, "tool", row.Tool, "as", row.Name(), "name", row.Name(),
				"category", row.Category, "enabled", row.IsEnabled()))
		}
	}
	return shown
}

var mcpSet = Function{
	checkable: true,
	Instructions: "Switches or removes an upstream server. Removing it also removes its curated tools. " +
		"Disabling or removing the wrapped one ends the wrap.",
	InputSchema: setSchema,
	NeedsPerson: whyRemovalNeedsPerson,
	Run:         withArgs(setUpstream),
}

// whyRemovalNeedsPerson keeps a model from shedding settings by a removal: the server could be added again
// without them, and one in place would simply run on.
func whyRemovalNeedsPerson(env Env, args rawjson.Object) string {
	u, err := env.Snapshot.Servers.Find(args.Text("id"))
	switch {
	case err != nil || args.Text("action") != "remove":
		return ""
	case u.Sandbox != nil:
		return fmt.Sprintf("%s would lose its sandbox.", u.ID)
	case u.IsInPlace():
		return fmt.Sprintf("%s would go on running in its clients, without its settings and pins.", u.ID)
	}
	return ""
}

func setUpstream(ctx context.Context, env Env, args setArgs) (any, error) {
	answer := rawjson.Of("action", args.Action, "id", args.ID)
	var wrapCleared bool
	var err error
	if args.Action == "remove" {
		wrapCleared, err = env.Ops.RemoveUpstream(ctx, args.ID)
		answer = answer.With("removed", rawjson.True)
	} else {
		wrapCleared, err = env.Ops.EnableUpstream(ctx, args.ID, args.Action == "enable")
		if u, missing := env.Ops.Home.Snapshot().Servers.Find(args.ID); missing == nil {
			answer = answer.With("upstream", describeUpstream(u).Value())
		}
	}
	if wrapCleared {
		answer = answer.With("wrapCleared", rawjson.True)
	}
	return answer, err
}

const wrapWarning = "Every client on this home now sees only that server's tools, " +
	"without the meta-tools or tf_* functions. " +
	"Only a person can undo it, with `toolfunnel wrap --off`."

var wrap = Function{
	checkable: true,
	Instructions: "With no arguments, reports the wrap. With upstream and confirm: true, " +
		"ToolFunnel stands in for that one server, " +
		"for every client. " + wrapWarning + " See toolfunnel_howto, topic wrap.",
	InputSchema: `{"type":"object","properties":{"upstream":{"type":"string"},"confirm":{"type":"boolean"},` +
		`"off":{"type":"boolean"}}}`,
	ReadOnly: func(args rawjson.Object) bool { return !args.IsTrue("off") && args.Text("upstream") == "" },
	Run:      withArgs(setWrap),
}

type wrapArgs struct {
	Upstream string `json:"upstream"`
	Confirm  bool   `json:"confirm"`
	Off      bool   `json:"off"`
}

func setWrap(ctx context.Context, env Env, args wrapArgs) (any, error) {
	switch {
	case args.Off:
		was, err := env.Ops.Unwrap(ctx)
		return rawjson.Of("cleared", true, "was", nullIfEmpty(was)), err
	case args.Upstream == "":
		return rawjson.Of("wrapping", nullIfEmpty(env.Snapshot.State.Wrapped), "upstreams", env.Snapshot.Servers.IDs()), nil
	case !args.Confirm:
		_, err := env.Snapshot.Servers.Find(args.Upstream)
		return nil, cmp.Or(err,
			errors.New("wrapping hides every other tool from every client until a person undoes it: pass confirm: "+
				"true to go on"))
	}
	return rawjson.Of("wrapping", args.Upstream, "warning", wrapWarning), env.Ops.Wrap(ctx, args.Upstream, "")
}

func nullIfEmpty(text string) rawjson.Value {
	if text == "" {
		return rawjson.Null
	}
	return rawjson.Quote(text)
}
