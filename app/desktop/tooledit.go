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
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// maxScriptBytes is the largest file that the window's editor opens.
const maxScriptBytes = 2 << 20

var errNegativeLimit = errors.New("a time limit cannot be negative: leave it empty for the default")

// ToolDraft is a local tool in the editor.
type ToolDraft struct {
	ID           string  `json:"id"`
	Name         string  `json:"name"`
	Summary      string  `json:"summary"`
	Category     string  `json:"category"`
	Instructions string  `json:"instructions"`
	Schema       string  `json:"schema"`
	Kind         string  `json:"kind"` // "script", "shell", "builtin", or "" for instructions alone
	File         string  `json:"file"`
	Script       *string `json:"script"` // nil if the file is no text to edit
	Command      string  `json:"command"`
	Timeout      float64 `json:"timeout"`
	ReadOnly     bool    `json:"readOnly"`
	// Base is what the draft was made from, for Save alone to read. It is empty for a new tool.
	Base string `json:"base"`
}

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
	if draft.Kind == "script" {
		draft.File = entry.ScriptName()
	}
	return draft
}

// Draft opens a local tool for editing.
func (t *Tools) Draft(id string) (ToolDraft, error) {
	register := t.home.Snapshot().Register
	at := register.Index(id)
	if at < 0 {
		return ToolDraft{}, fmt.Errorf("there is no local tool %q any more", id)
	}
	draft, opened := draftOf(register[at]), base[tools.Entry]{Entry: *register[at]}
	if draft.Kind == "script" {
		opened.Script = editable(register[at].ScriptPath(t.home.Dir))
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
	return draft, err
}

// FromFile is FromScript for a file that was dropped or picked.
func (t *Tools) FromFile(path string) (ToolDraft, error) {
	script, err := readScript(path)
	if err != nil {
		return ToolDraft{}, err
	}
	return t.FromScript(path, script)
}

// PickScript asks for a file, and returns "" if none is chosen.
func (t *Tools) PickScript() (string, error) { return t.shell.pickFile("Choose a script") }

// Save adds or updates a tool. It refuses to overwrite what has changed since the draft was made.
func (t *Tools) Save(draft ToolDraft) error {
	opened, err := parseBase[tools.Entry](draft.Base)
	if err != nil {
		return err
	}
	entry, err := draft.apply(opened.Entry)
	if err != nil {
		return err
	}
	var script *ops.Script
	if draft.Kind == "script" {
		if entry.ScriptName() != opened.Entry.ScriptName() {
			opened.Script = nil // it goes to a new file
		}
		script = opened.write(draft.Script)
	}
	if draft.Base == "" {
		return t.changed(t.ops.AddTool(t.ctx, entry, script))
	}
	return t.changed(t.ops.UpdateTool(t.ctx, opened.Entry, entry, script))
}

// apply returns entry with the draft's fields, and whatever else it had.
func (d ToolDraft) apply(entry tools.Entry) (tools.Entry, error) {
	if d.Timeout < 0 {
		return entry, errNegativeLimit
	}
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
	case d.Kind == "script" && (d.File != was.File || was.Kind != d.Kind):
		entry.Invoke = tools.Invoke{Type: d.Kind, Path: "scripts/" + d.File}
		if entry.ScriptName() != d.File {
			return entry, errors.New("invoke.path must be a file's name alone, like report.py")
		}
	}
	if was.Kind == "" && d.Kind != "" {
		entry.Mode = ""
	}
	entry.InputSchema = nil
	if strings.TrimSpace(d.Schema) != "" {
		plain, err := jsonfile.Standard([]byte(d.Schema))
		if err != nil {
			return entry, fmt.Errorf("inputSchema, %w", err)
		}
		entry.InputSchema = rawjson.Compact(plain)
	}
	return entry, nil
}
