import { defaultKeymap, history, historyKeymap, indentWithTab } from '@codemirror/commands';
import {
  bracketMatching,
  HighlightStyle,
  indentOnInput,
  StreamLanguage,
  syntaxHighlighting,
} from '@codemirror/language';
import { javascript, json, typescript } from '@codemirror/legacy-modes/mode/javascript';
import { powerShell } from '@codemirror/legacy-modes/mode/powershell';
import { python } from '@codemirror/legacy-modes/mode/python';
import { ruby } from '@codemirror/legacy-modes/mode/ruby';
import { shell } from '@codemirror/legacy-modes/mode/shell';
import { Compartment } from '@codemirror/state';
import { EditorView, keymap, lineNumbers } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { styleNonce } from '../lib/nonce.ts';

const languages = new Map(
  Object.entries({
    py: python,
    js: javascript,
    mjs: javascript,
    cjs: javascript,
    ts: typescript,
    json,
    sh: shell,
    bash: shell,
    ps1: powerShell,
    rb: ruby,
  }),
);

const colours = HighlightStyle.define([
  { tag: tags.comment, color: 'var(--muted)' },
  { tag: tags.keyword, color: 'var(--code-keyword)' },
  { tag: tags.string, color: 'var(--good)' },
  { tag: [tags.number, tags.bool, tags.atom], color: 'var(--warn)' },
  { tag: [tags.propertyName, tags.standard(tags.variableName)], color: 'var(--accent)' },
]);

const theme = EditorView.theme({
  '&': { height: '100%', fontSize: '12px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.6' },
  '.cm-content': { caretColor: 'var(--text) !important' },
  '.cm-gutters': { border: 'none', backgroundColor: 'var(--sunken)', color: 'var(--muted)' },
});

export function createEditor(parent: HTMLElement, label: string, changed: (text: string) => void) {
  const language = new Compartment();
  const view = new EditorView({
    parent,
    extensions: [
      lineNumbers(),
      history(),
      indentOnInput(),
      bracketMatching(),
      // Escape stays in the editor, and lets the next Tab leave it.
      keymap.of([
        { key: 'Escape', run: (editor) => (editor.setTabFocusMode(2000), true) },
        ...defaultKeymap,
        ...historyKeymap,
        indentWithTab,
      ]),
      syntaxHighlighting(colours),
      language.of([]),
      theme,
      EditorView.cspNonce.of(styleNonce),
      EditorView.contentAttributes.of({ 'aria-label': label }),
      EditorView.updateListener.of((update) => update.docChanged && changed(update.state.doc.toString())),
    ],
  });
  return {
    setText(text: string) {
      if (text !== view.state.doc.toString())
        view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } });
    },
    setFile(name: string) {
      const parser = languages.get(name.split('.').pop() ?? '');
      view.dispatch({ effects: language.reconfigure(parser ? StreamLanguage.define(parser) : []) });
    },
    destroy: () => view.destroy(),
  };
}

export type Editor = ReturnType<typeof createEditor>;
