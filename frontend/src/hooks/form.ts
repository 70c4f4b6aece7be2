import type { desktop, hooks } from '../lib/go.ts';
import { toExpression } from './conditions.ts';

/** A hook as its editor has it: flat, and with every field that Go leaves out when it is empty. */
export type HookForm = Omit<hooks.Spec, 'args'> & { args?: string[]; text?: string; loaded?: string; base: string };

export const blankHook: HookForm = {
  id: '',
  event: 'PreToolUse',
  matcher: '',
  names: '',
  if: '',
  type: '',
  client: '',
  project: '',
  clientTools: false,
  command: '',
  cwd: '',
  script: '',
  timeout: 0,
  onFailure: '',
  when: '',
  decision: '',
  reason: '',
  except: [],
  enabled: true,
  description: '',
  base: '',
};

export function toForm({ spec, text, base }: desktop.HookDraft): HookForm {
  return { ...blankHook, ...spec, text: text ?? undefined, base };
}

export function toDraft({ text, loaded, base, except, ...fields }: HookForm): desktop.HookDraft {
  const unused =
    fields.type === 'rule'
      ? { command: '', args: undefined, cwd: '', script: '' }
      : { when: '', decision: '', reason: '' };
  const spec = { ...fields, ...unused, except: except.length > 0 ? except : undefined } as hooks.Spec;
  return { spec, base, loaded, text: spec.script ? text : undefined };
}

/** A rule that asks about calls like a past one: those of its tool, with the same paths and the same short settings. */
export function ruleAbout({ matcher, input, folder, paths, prose, ofClient }: desktop.HistoryDetail): HookForm {
  const all = Object.entries(JSON.parse(input) as Record<string, unknown>)
    .filter(([argument]) => !ofClient || argument !== 'cwd')
    .map(([argument, value]): [string, unknown] => [
      argument,
      paths.includes(argument) && Array.isArray(value) ? value[0] : value,
    ]);
  // What is written, such as a file's content, is seldom the same twice. It counts only if there is nothing else.
  const settings = all.filter(([argument]) => !prose.includes(argument));
  const conditions = (settings.length > 0 ? settings : all).flatMap(([argument, value]) => {
    if (typeof value !== 'string' || value === '') return [];
    if (value.length > 200 || /\n|hidden by ToolFunnel/.test(value)) return [];
    // A path that is compared as text holds for only one of its spellings.
    const isWhole = /^(~|[a-z]:)?[\\/]/i.test(value);
    if (!isWhole && !paths.includes(argument)) return { subject: 'argument', argument, test: '==', value };
    return { subject: 'path', argument: '', test: 'touches', value: isWhole || !folder ? value : `${folder}/${value}` };
  });
  const id = `ask-before-${matcher.toLowerCase().replace(/[^a-z0-9]+/g, '-')}`;
  const when = toExpression(conditions.slice(0, 4));
  return { ...blankHook, id, type: 'rule', decision: 'ask', matcher, clientTools: ofClient, when };
}

/** The shell line that runs a script of the hooks folder. */
export function commandFor(script: string): string {
  const python = navigator.userAgent.includes('Windows') ? 'python' : 'python3';
  const program = script.endsWith('.py')
    ? python
    : /\.[cm]?js$/.test(script)
      ? 'node'
      : script.endsWith('.ps1')
        ? 'pwsh -File'
        : 'sh';
  return script && `${program} "\${HOOKS_DIR}/${script}"`;
}
