/** One line of a rule's form. The lines are joined with "and". */
export interface Condition {
  subject: string;
  /** The argument's name, or for the subject "calls" the tools' pattern. */
  argument: string;
  test: string;
  value: string;
}

type Choice = [value: string, label: string];

/** These are true or false by themselves. */
const facts: Record<string, [expression: string, label: string]> = {
  writes: ['annotations.readOnlyHint != true', 'Tool is not read-only'],
  open_world: ['open_world', 'Tool reaches the open world'],
  has_secret: ['has_secret', 'Arguments hold a secret'],
  harm: ['harm != ""', 'A command cannot be undone'],
  untrusted: ['untrusted', 'Untrusted text has been read'],
};

export const subjects: Choice[] = [
  ['argument', 'Argument'],
  ['path', 'A path in the call'],
  ['command', 'A command in the call'],
  ['input_text', 'Any argument'],
  ['client', 'Client'],
  ['profile', 'Profile'],
  ['subject', 'Token’s holder'],
  ['upstream', 'Upstream'],
  ...Object.entries(facts).map(([fact, [, label]]): Choice => [fact, label]),
  ['called', 'This session'],
  ['calls', 'Calls in a minute of'],
];

const textTests: Choice[] = [
  ['==', 'is'],
  ['!=', 'is not'],
  ['contains', 'contains'],
  ['startsWith', 'starts with'],
  ['endsWith', 'ends with'],
  ['matches', 'matches pattern'],
];
const numberTests: Choice[] = [
  ['>', 'is more than'],
  ['<', 'is less than'],
];
const ownTests: Record<string, Choice[]> = {
  argument: [...textTests, ...numberTests],
  path: [
    ['touches', 'is inside'],
    ['outside', 'is outside'],
  ],
  command: [['runs', 'is like']],
  // Every string of the arguments stands in input_text, one after another, so it equals none of them.
  input_text: textTests.filter(([test]) => test === 'contains' || test === 'matches'),
  called: [
    ['called', 'has run'],
    ['!called', 'has not run'],
  ],
  calls: [['>=', 'have reached']],
};

export const testsFor = (subject: string): Choice[] => (subject in facts ? [] : (ownTests[subject] ?? textTests));

/** What an empty field of a condition says. A subject with none here for `argument` has no such field. */
export const placeholders: Record<string, { argument?: string; value?: string }> = {
  argument: { argument: 'name' },
  path: { value: 'The client’s project, or type a folder or **/.env' },
  command: { value: 'terraform destroy*' },
  called: { value: 'A tool, or a pattern like web_*' },
  calls: { argument: 'github_*', value: '30' },
};

// JSON's quoting is the rule language's too, so a backslash stays one.
const quote = (text: string) => JSON.stringify(text);

// People write 1,000, which the rule language would read as two numbers.
const plainNumber = (text: string) => text.trim().replace(/(\d)[, ](?=\d{3}\b)/g, '$1');

// An absent argument counts as empty, since a rule that cannot be evaluated would deny.
function clause({ subject, argument, test, value }: Condition): string {
  const input = `tool_input[${quote(argument.trim())}]`;
  if (facts[subject]) return facts[subject][0];
  if (subject === 'path') return `${test}(${value === '' ? 'project_dir' : quote(value)})`;
  if (subject === 'called' || subject === 'command') return `${test}(${quote(value)})`;
  if (subject === 'calls') return `calls(${quote(argument.trim())}, "1m") ${test} ${plainNumber(value)}`;
  if (numberTests.some(([symbol]) => symbol === test)) return `float(${input} ?? 0) ${test} ${plainNumber(value)}`;
  return `${subject === 'argument' ? `string(${input} ?? "")` : subject} ${test} ${quote(value)}`;
}

export function toExpression(conditions: Condition[]): string {
  return conditions.map(clause).join(' && ');
}

const quoted = String.raw`"(?:[^"\\]|\\.)*"`;
const comparison = String.raw` (?<test>\S+) (?<value>${quoted}|[-\d.]+)`;

/** How each subject is written. */
const forms: [subject: string, pattern: string][] = [
  ['argument', String.raw`(?:string|float)\(tool_input\[(?<argument>${quoted})\] \?\? (?:""|0)\)${comparison}`],
  ['path', String.raw`(?<test>touches|outside)\((?:(?<value>${quoted})|project_dir)\)`],
  ['called', String.raw`(?<test>!?called)\((?<value>${quoted})\)`],
  ['command', String.raw`(?<test>runs)\((?<value>${quoted})\)`],
  ['calls', String.raw`calls\((?<argument>${quoted}), "1m"\)${comparison}`],
  ...['input_text', 'client', 'profile', 'subject', 'upstream'].map((name): Choice => [name, name + comparison]),
  ...Object.entries(facts).map(([fact, [expression]]): Choice => [fact, expression]),
];

/** Reads the condition that a text starts with. */
function firstCondition(text: string): Condition | undefined {
  for (const [subject, pattern] of forms) {
    const found = new RegExp(`^${pattern}`).exec(text);
    if (!found) continue;
    const { argument = '""', test = '', value = '""' } = found.groups ?? {};
    const unquote = (literal: string) => (literal.startsWith('"') ? (JSON.parse(literal) as string) : literal);
    const isOffered = test === '' || testsFor(subject).some(([symbol]) => symbol === test);
    return isOffered ? { subject, argument: unquote(argument), test, value: unquote(value) } : undefined;
  }
}

/** Reads back what toExpression wrote. Any other expression has no form, and gives undefined. */
export function toConditions(expression: string): Condition[] | undefined {
  const conditions: Condition[] = [];
  try {
    for (let rest = expression; rest !== '';) {
      const condition = firstCondition(rest);
      if (!condition) return undefined;
      conditions.push(condition);
      rest = rest.slice(`${clause(condition)} && `.length);
    }
  } catch {
    return undefined; // an escape that only the expression language knows
  }
  return toExpression(conditions) === expression ? conditions : undefined;
}

function faultOf({ subject, argument, test, value }: Condition): string {
  if (subject === 'called' ? !value : placeholders[subject]?.argument && !argument.trim()) {
    return `Name the ${subject === 'argument' ? 'argument' : 'tools'} to look at, or remove that condition.`;
  }
  if (['>', '<', '>='].includes(test) && !/^-?\d+(\.\d+)?$/.test(plainNumber(value))) {
    return 'Give a number, such as 1000 or 2.5, or remove that condition.';
  }
  const needsText = ['contains', 'startsWith', 'endsWith', 'matches', 'runs'].includes(test);
  return needsText && value === '' ? 'Give the text to look for, or remove that condition.' : '';
}

/** Says what keeps the form's conditions from meaning anything, or nothing. */
export const faultIn = (conditions: Condition[] = []): string => conditions.map(faultOf).find(Boolean) ?? '';
