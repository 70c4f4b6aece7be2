package desktop

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"toolfunnel/gateway/ops"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// maxScriptBytes is the largest file that the window's editor opens.
const maxScriptBytes = 2 << 20

// ToolDraft is a local tool in the editor.
type ToolDraft struct {
	ID           string  `json:"id"`
	Name         string  `json:"name"`
	Summary      string  `json:"summary"`
	Category     string  `json:"category"`
	Instructions string  `json:"instructions"`
	Schema       string  `json:"schema"`
	Kind         string  `json:"kind"` // "script", "code", "shell", "builtin", or "" for instructions alone
	File         string  `json:"file"`
	Script       *string `json:"script"` // nil if the file is no text to edit
	Command      string  `json:"command"`
	Timeout      float64 `json:"timeout,omitempty"`
	ReadOnly     bool    `json:"readOnly"`
	// Base is what the draft was made from, for Save alone to read. It is empty for a new tool.
	Base string `json:"base"`
}

func (d ToolDraft) hasFile() bool { return d.Kind == "script" || d.Kind == tools.Code }

// base is an entry and its script as they were when an editor opened them.
type base[T any] struct {
	Entry  T       `json:"entry"`
	Script *string `json:"script"`
}

func (b base[T]) String() string { return string(rawjson.Marshal(b)) }

func parseBase[T any](text string) (b base[T], err error) {
	err = rawjson.Unmarshal([]byte(cmp.Or(text, "{}")), &b)
	return b, err
}

// editorText is a script as the editor has it: with plain line ends.
func (b base[T]) editorText() *string {
	if b.Script == nil {
		return nil
	}
	return new(strings.ReplaceAll(*b.Script, "\r\n", "\n"))
}

// write is what saves the editor's text, with the line ends that the file had, or nil if it is unchanged.
func (b base[T]) write(text *string) *ops.Script {
	switch {
	case text == nil:
		return nil
	case b.Script == nil:
		return &ops.Script{Text: *text}
	case *b.editorText() == *text:
		return nil
	}
	return &ops.Script{Text: strings.ReplaceAll(*text, "\n", jsonfile.LineEnd([]byte(*b.Script))), Base: b.Script}
}

func readScript(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() || info.Size() > maxScriptBytes {
		return "", fmt.Errorf("%s is not a file of at most 2 MiB: add a large program with `toolfunnel tools add`",
			filepath.Base(path))
	}
	data, err := os.ReadFile(path)
	if text := string(data); err != nil || utf8.ValidString(text) && !strings.ContainsRune(text, 0) {
		return text, err
	}
	return "", fmt.Errorf("%s is not UTF-8 text: add a compiled program with `toolfunnel tools add`", filepath.Base(path))
}

// editable returns a script's text, "" if it has yet to be written, or nil if the editor cannot show it.
func editable(path string) *string {
	if text, err := readScript(path); err == nil || errors.Is(err, os.ErrNotExist) {
		return &text
	}
	return nil
}

func draftOf(entry *tools.Entry) ToolDraft {
	draft := ToolDraft{
		ID: entry.ID, Name: entry.Name, Summary: entry.Summary, Category: entry.Category, Instructions: entry.Instructions,
		Kind: toolKind(entry), Command: entry.Invoke.Command, Timeout: entry.Timeout,
		ReadOnly: entry.Annotations.IsTrue("readOnlyHint"),
	}
	if !rawjson.IsNull(entry.InputSchema) {
		draft.Schema = rawjson.Indent(entry.InputSchema)
	}
	if draft.hasFile() {
		draft.File = entry.ScriptName()
	}
	return draft
}

// Draft opens a local tool for editing.
func (t *Tools) Draft(id string) (ToolDraft, error) {
	entry, err := t.ops.Tool(t.ctx, id)
	if err != nil {
		return ToolDraft{}, err
	}
	draft, opened := draftOf(&entry), base[tools.Entry]{Entry: entry}
	if draft.hasFile() {
		opened.Script = editable(entry.ScriptPath(t.home.Dir))
	}
	draft.Script = opened.editorText()
	draft.Base = opened.String()
	return draft, nil
}

// FromScript drafts a new tool from a file's name and its opening comment.
func (t *Tools) FromScript(file, script string) (ToolDraft, error) {
	entry, err := tools.FromScript(file, script, "")
	draft := draftOf(&entry)
	draft.Kind = "script"
	draft.File = filepath.Base(file)
	draft.Script = &script
	if err != nil {
		return draft, problem.InField("script", "%w", err)
	}
	return draft, nil
}

// FromFile is FromScript for a file that was dropped or picked.
func (t *Tools) FromFile(path string) (ToolDraft, error) {
	script, err := readScript(path)
	if err != nil {
		return ToolDraft{}, err
	}
	draft, _ := t.FromScript(path, script) // the editor shows a faulty header, where it can be corrected
	return draft, nil
}

// Save adds or updates a tool. It refuses to overwrite what has changed since the draft was made.
func (t *Tools) Save(draft ToolDraft) ([]string, error) {
	opened, err := parseBase[tools.Entry](draft.Base)
	if err != nil {
		return nil, err
	}
	entry, err := draft.apply(opened.Entry)
	if err != nil {
		return nil, err
	}
	var script *ops.Script
	if draft.hasFile() {
		if entry.ScriptName() != opened.Entry.ScriptName() {
			opened.Script = nil // it goes to a new file
		}
		script = opened.write(draft.Script)
	}
	if script != nil && draft.Base == "" {
		if _, err := t.FromScript(draft.File, script.Text); err != nil {
			return nil, err
		}
	}
	return t.write(false, func(o ops.Ops) error {
		if draft.Base == "" {
			return o.AddTool(t.ctx, entry, script)
		}
		return o.UpdateTool(t.ctx, opened.Entry, entry, script)
	})
}

// apply returns entry with the draft's fields, and whatever else it had.
func (d ToolDraft) apply(entry tools.Entry) (tools.Entry, error) {
	was := draftOf(&entry)
	entry.ID = strings.TrimSpace(d.ID)
	entry.Name = strings.TrimSpace(cmp.Or(d.Name, d.ID))
	entry.Summary = d.Summary
	entry.Category = d.Category
	entry.Instructions = d.Instructions
	entry.Timeout = d.Timeout
	if d.ReadOnly != was.ReadOnly {
		entry.Annotations = entry.Annotations.With("readOnlyHint", rawjson.Marshal(d.ReadOnly))
	}
	switch {
	case d.Kind == "":
		entry.Invoke = tools.Invoke{}
		entry.Mode = tools.Reference
	case d.Kind == "shell":
		entry.Invoke = tools.Invoke{Type: d.Kind, Command: d.Command}
	case d.hasFile() && (d.File != was.File || was.Kind != d.Kind):
		entry.Invoke = tools.Invoke{Type: d.Kind, Path: "scripts/" + d.File}
		if entry.ScriptName() != d.File {
			return entry, problem.InField("invoke.path", "give the file's name alone, like report.py")
		}
	}
	if was.Kind == "" && d.Kind != "" {
		entry.Mode = ""
	}
	entry.InputSchema = nil
	if strings.TrimSpace(d.Schema) != "" {
		plain, err := jsonfile.Standard([]byte(d.Schema))
		if err != nil {
			return entry, problem.InField("inputSchema", "it is not JSON: %w", err)
		}
		entry.InputSchema = rawjson.Compact(plain)
	}
	return entry, nil
}
