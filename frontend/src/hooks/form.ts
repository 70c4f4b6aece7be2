import type { desktop, hooks } from '../lib/go.ts';

/** A hook as its editor has it: flat, and with every field that Go leaves out when it is empty. */
export type HookForm = Omit<hooks.Spec, 'args'> & { args?: string[]; text?: string; base: string };

export const blankHook: HookForm = {
  id: '', event: 'PreToolUse', matcher: '', names: '', if: '', type: '', command: '', cwd: '', script: '', timeout: 0, onFailure: '',
  when: '', decision: '', reason: '', except: [], enabled: true, description: '', base: '',
};

export function toForm({ spec, text, base }: desktop.HookDraft): HookForm {
  return { ...blankHook, ...spec, text: text ?? undefined, base };
}

export function toDraft({ text, base, except, ...fields }: HookForm): desktop.HookDraft {
  const unused = fields.type === 'rule' ? { command: '', args: undefined, cwd: '', script: '' } : { when: '', decision: '', reason: '' };
  const spec = { ...fields, ...unused, except: except.length > 0 ? except : undefined } as hooks.Spec;
  return { spec, base, text: spec.script ? text : undefined };
}

/** A working guard in each language, by file extension. */
export const guards = {
  py: `import json, sys

call = json.load(sys.stdin)  # tool_name, tool_input, and afterwards tool_response
if ".env" in json.dumps(call.get("tool_input")):
    print("That file is private.", file=sys.stderr)
    sys.exit(2)  # 2 denies the call; 0 lets it pass
`,
  js: `const call = JSON.parse(require('fs').readFileSync(0, 'utf8')); // tool_name, tool_input, and afterwards tool_response
if (JSON.stringify(call.tool_input ?? '').includes('.env')) {
  console.error('That file is private.');
  process.exit(2); // 2 denies the call; 0 lets it pass
}
`,
  sh: `# The call arrives as JSON on stdin.
if grep -q '\\.env'; then
  echo 'That file is private.' >&2
  exit 2 # 2 denies the call; 0 lets it pass
fi
`,
};

/** The shell line that runs a script of the hooks folder. */
export function commandFor(script: string): string {
  const python = navigator.userAgent.includes('Windows') ? 'python' : 'python3';
  const program = script.endsWith('.py') ? python : /\.[cm]?js$/.test(script) ? 'node' : script.endsWith('.ps1') ? 'pwsh -File' : 'sh';
  return script && `${program} "\${HOOKS_DIR}/${script}"`;
}
