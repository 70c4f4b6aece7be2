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
  ['path', 'A path in the call'],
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

const folderTests: [string, string][] = [
  ['touches', 'is inside'],
  ['outside', 'is outside'],
];

export function testsFor(subject: string): [string, string][] {
  if (subject === 'path') return folderTests;
  // Every string of the arguments stands in input_text, one after another, so it equals none of them.
  if (subject === 'input_text') return textTests.filter(([test]) => test === 'contains' || test === 'matches');
  return subject === 'argument' ? [...textTests, ...numberTests] : textTests;
}

const writes = 'annotations.readOnlyHint != true';

// An absent argument counts as empty, since a rule that cannot be evaluated would deny.
function clause({ subject, argument, test, value }: Condition): string {
  if (subject === 'writes') return writes;
  if (subject === 'path') return `${test}(${value === '' ? 'project_dir' : JSON.stringify(value)})`;
  const input = `tool_input[${JSON.stringify(argument.trim())}]`;
  if (numberTests.some(([symbol]) => symbol === test)) return `float(${input} ?? 0) ${test} ${value.trim()}`;
  return `${subject === 'argument' ? `string(${input} ?? "")` : subject} ${test} ${JSON.stringify(value)}`;
}

export function toExpression(conditions: Condition[]): string {
  return conditions.map(clause).join(' && ');
}

const quoted = String.raw`"(?:[^"\\]|\\.)*"`;
const operand = String.raw`(?:string|float)\(tool_input\[(?<argument>${quoted})\] \?\? (?:""|0)\)|(?<subject>input_text|client|upstream)`;
const comparison = String.raw`(?:${operand}) (?<test>\S+) (?<value>${quoted}|[-\d.]+)`;
const placing = String.raw`(?<folderTest>touches|outside)\((?:(?<folder>${quoted})|project_dir)\)`;
const clauses = new RegExp(`${writes}|${placing}|${comparison}`, 'g');

function conditionOf({ groups = {} }: RegExpMatchArray): Condition {
  const { argument = '""', subject, test, folderTest, folder = '""', value = folder } = groups;
  return {
    subject: subject ?? (folderTest ? 'path' : test ? 'argument' : 'writes'),
    argument: JSON.parse(argument) as string,
    test: test ?? folderTest ?? '==',
    value: value.startsWith('"') ? (JSON.parse(value) as string) : value,
  };
}

/** Says what keeps an expression that the form wrote from meaning anything, or nothing. */
export function faultIn(expression: string): string {
  const isNameless = ({ subject, argument }: Condition) => subject === 'argument' && argument === '';
  return toConditions(expression)?.some(isNameless) ? 'Name the argument to look at, or remove that condition.' : '';
}

/** Reads back what toExpression wrote. Any other expression has no form, and gives undefined. */
export function toConditions(expression: string): Condition[] | undefined {
  try {
    const conditions = [...expression.matchAll(clauses)].map(conditionOf);
    const offered = conditions.every(({ subject, test }) => testsFor(subject).some(([symbol]) => symbol === test));
    return offered && toExpression(conditions) === expression ? conditions : undefined;
  } catch {
    return undefined; // an escape that only the expression language knows
  }
}
