import type { desktop, hooks } from '../lib/go.ts';

/** A hook as its editor has it: flat, and with every field that Go leaves out when it is empty. */
export type HookForm = Omit<hooks.Spec, 'args'> & { args?: string[]; text?: string; loaded?: string; base: string };

export const blankHook: HookForm = {
  id: '',
  event: 'PreToolUse',
  matcher: '',
  names: '',
  if: '',
  type: '',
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
