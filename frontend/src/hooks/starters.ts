/** A hook that works as it stands. */
export interface Starter {
  label: string;
  event: string;
  /** By file extension. */
  scripts: Record<string, string> & { py: string };
}

const guard: Starter = {
  label: 'Guard',
  event: 'PreToolUse',
  scripts: {
    py: `import json, sys

call = json.load(sys.stdin)  # it has tool_name and tool_input
if ".env" in json.dumps(call.get("tool_input")):
    print("That file is private.", file=sys.stderr)
    sys.exit(2)  # 2 denies the call; 0 lets it pass
`,
    js: `const call = JSON.parse(require('fs').readFileSync(0, 'utf8')); // it has tool_name and tool_input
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
  },
};

const redact: Starter = {
  label: 'Redact',
  event: 'PostToolUse',
  scripts: {
    py: `import json, re, sys

def hide(value):
    if isinstance(value, dict):
        return {name: hide(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [hide(inner) for inner in value]
    if isinstance(value, str):
        return re.sub(r"[\\w.+-]{1,64}@[\\w-]+(\\.[\\w-]+)+", "[email]", value)
    return value

result = json.load(sys.stdin).get("tool_response")
if hide(result) != result:  # the model gets updatedToolOutput in place of the result
    print(json.dumps({"hookSpecificOutput": {"updatedToolOutput": hide(result)}}))
`,
    js: `const result = JSON.parse(require('fs').readFileSync(0, 'utf8')).tool_response;
const hide = (_, value) => (typeof value === 'string' ? value.replace(/[\\w.+-]{1,64}@[\\w-]+(\\.[\\w-]+)+/g, '[email]') : value);
if (JSON.stringify(result, hide) !== JSON.stringify(result)) {
  // The model gets updatedToolOutput in place of the result.
  console.log(JSON.stringify({ hookSpecificOutput: { updatedToolOutput: result } }, hide));
}
`,
  },
};

const log: Starter = {
  label: 'Log',
  event: 'PostToolUse',
  scripts: {
    py: `import datetime, json, sys

event = json.load(sys.stdin)
with open("calls.log", "a", encoding="utf-8") as log:  # a hook runs in the config home
    print(datetime.datetime.now().isoformat(), event["hook_event_name"], event.get("tool_name", ""), file=log)
`,
    js: `const fs = require('fs');
const event = JSON.parse(fs.readFileSync(0, 'utf8'));
// A hook runs in the config home.
fs.appendFileSync('calls.log', [new Date().toISOString(), event.hook_event_name, event.tool_name].join(' ') + '\\n');
`,
  },
};

export const starters = { guard, redact, log };
export type StarterName = keyof typeof starters;

/** The starter that does something on an event. */
export function starterFor(event: string): StarterName {
  return event === 'PreToolUse' ? 'guard' : event.startsWith('PostToolUse') ? 'redact' : 'log';
}

/** A starter's script for a file, or nothing if it has none in that language. */
export const scriptFor = (name: StarterName, file: string) =>
  starters[name].scripts[file.split('.').at(-1) ?? ''] ?? '';

export const isStarter = (text: string) =>
  Object.values(starters).some(({ scripts }) => Object.values(scripts).includes(text));
