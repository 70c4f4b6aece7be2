/** A working tool in each language, by file extension. */
export const templates = {
  py: `# Greet someone by name.
# @arg name string Who to greet

import json, sys

args = json.load(sys.stdin)
print(json.dumps({"greeting": "Hello, " + args["name"]}))
`,
  js: `// Greet someone by name.
// @arg name string Who to greet

const args = JSON.parse(require('fs').readFileSync(0, 'utf8'));
console.log(JSON.stringify({ greeting: 'Hello, ' + args.name }));
`,
  sh: `# Show free disk space.

df -h
`,
  ps1: `# Greet someone by name.
# @arg name string Who to greet

$arguments = [Console]::In.ReadToEnd() | ConvertFrom-Json
@{ greeting = "Hello, " + $arguments.name } | ConvertTo-Json
`,
};

/** A working program, which calls two of the demo tools. */
export const programTemplate = `// Give the hash and the word count of a text.
// @arg text string The text

const [hash, stats] = await Promise.all([tools.hash(args), tools['text-stats'](args)]);
return { hash: hash.json, stats: stats.json };
`;

/** The template that suits a file's name, as long as the script still is one of them. */
export function retemplate(templatesByExtension: Record<string, string>, file: string, script: string): string {
  const suited = Object.entries(templatesByExtension).find(([extension]) => file.endsWith(`.${extension}`));
  return suited && Object.values(templatesByExtension).includes(script) ? suited[1] : script;
}
