/** One line of a rule's form. The lines are joined with "and". */
export interface Condition {
  subject: string;
  /** The argument's name, for the subject "argument". */
  argument: string;
  test: string;
  value: string;
}

export const subjects: [string, string][] = [
  ['argument', 'Argument'],
  ['input_text', 'Any argument'],
  ['client', 'Client'],
  ['upstream', 'Upstream'],
  ['writes', 'Tool is not read-only'],
];

const textTests: [string, string][] = [
  ['==', 'is'],
  ['!=', 'is not'],
  ['contains', 'contains'],
  ['startsWith', 'starts with'],
  ['endsWith', 'ends with'],
  ['matches', 'matches pattern'],
];
const numberTests: [string, string][] = [
  ['>', 'is more than'],
  ['<', 'is less than'],
];

export function testsFor(subject: string): [string, string][] {
  // Every string of the arguments stands in input_text, one after another, so it equals none of them.
  if (subject === 'input_text') return textTests.filter(([test]) => test === 'contains' || test === 'matches');
  return subject === 'argument' ? [...textTests, ...numberTests] : textTests;
}

const writes = 'annotations.readOnlyHint != true';

// An absent argument counts as empty, since a rule that cannot be evaluated would deny.
function clause({ subject, argument, test, value }: Condition): string {
  if (subject === 'writes') return writes;
  const input = `tool_input[${JSON.stringify(argument.trim())}]`;
  if (numberTests.some(([symbol]) => symbol === test)) return `float(${input} ?? 0) ${test} ${value.trim()}`;
  return `${subject === 'argument' ? `string(${input} ?? "")` : subject} ${test} ${JSON.stringify(value)}`;
}

export function toExpression(conditions: Condition[]): string {
  return conditions.map(clause).join(' && ');
}

const quoted = String.raw`"(?:[^"\\]|\\.)*"`;
const clauses = new RegExp(String.raw`${writes}|(?:(?:string|float)\(tool_input\[(${quoted})\] \?\? (?:""|0)\)|(input_text|client|upstream)) (\S+) (${quoted}|[-\d.]+)`, 'g');

/** Reads back what toExpression wrote. Any other expression has no form, and gives undefined. */
export function toConditions(expression: string): Condition[] | undefined {
  try {
    const conditions = [...expression.matchAll(clauses)].map(([, argument, subject, test, value = '""']) => ({
      subject: subject ?? (test ? 'argument' : 'writes'),
      argument: JSON.parse(argument ?? '""') as string,
      test: test ?? '==',
      value: value.startsWith('"') ? (JSON.parse(value) as string) : value,
    }));
    const offered = conditions.every(({ subject, test }) => testsFor(subject).some(([symbol]) => symbol === test));
    return offered && toExpression(conditions) === expression ? conditions : undefined;
  } catch {
    return undefined; // an escape that only the expression language knows
  }
}
