/** One argument of a tool, as a form asks for it. */
export interface Argument {
  name: string;
  /** How what is typed becomes JSON: quoted, or as it stands. */
  kind: 'text' | 'number' | 'choice' | 'json';
  required: boolean;
  description: string;
  example: string;
  /** For a choice: each value as JSON, and its label. */
  choices: [json: string, label: string][];
}

const record = (value: unknown) =>
  typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
const array = (value: unknown) => (Array.isArray(value) ? (value as unknown[]) : []);
const shown = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));

/** A value of the shape that a schema asks for. */
function exampleOf(node: unknown, root: Record<string, unknown>, depth = 0): unknown {
  const schema = record(node);
  if (depth > 5) return null;
  const within = (inner: unknown) => exampleOf(inner, root, depth + 1);
  const [given] = [...array(schema.examples), schema.const, schema.default, ...array(schema.enum)].filter(
    (value) => value != null,
  );
  if (given !== undefined) return given;
  if (typeof schema.$ref === 'string')
    return within(
      schema.$ref
        .split('/')
        .slice(1)
        .reduce<unknown>((at, key) => record(at)[key], root),
    );
  const [type] = [schema.type].flat();
  if (type === 'array') return [within(schema.items)];
  if (type === 'object' || schema.properties)
    return Object.fromEntries(
      Object.entries(record(schema.properties))
        .slice(0, 8)
        .map(([name, inner]) => [name, within(inner)]),
    );
  if (type === 'number' || type === 'integer') return 1;
  if (type === 'boolean') return true;
  const [form] = array(schema.anyOf ?? schema.oneOf ?? schema.allOf);
  return form ? within(form) : 'text';
}

/** Reads a stranger's schema. Whatever a simple field cannot ask for is asked for as JSON. */
export function argumentsOf(schemaText: string): Argument[] {
  const schema = record(JSON.parse(schemaText || '{}'));
  const all = Object.entries(record(schema.properties)).map(([name, value]): Argument => {
    const property = record(value);
    // An optional argument is often written as its type or null.
    const forms = array(property.anyOf)
      .map(record)
      .filter((form) => form.type !== 'null');
    const form = forms.length === 1 ? { ...forms[0], ...property } : property;
    const types = [form.type].flat().filter((type) => type !== 'null');
    const type = types.length === 1 ? types[0] : undefined;
    const choices = type === 'boolean' ? [true, false] : array(form.enum);
    const kind =
      choices.length > 0
        ? 'choice'
        : type === 'string'
          ? 'text'
          : type === 'number' || type === 'integer'
            ? 'number'
            : 'json';
    return {
      name,
      kind,
      required: array(schema.required).includes(name),
      description: typeof form.description === 'string' ? form.description : '',
      example:
        form.default != null ? shown(form.default) : kind === 'json' ? JSON.stringify(exampleOf(form, schema)) : '',
      choices: choices.map((choice) => [JSON.stringify(choice), shown(choice)]),
    };
  });
  return all.sort((a, b) => Number(b.required) - Number(a.required));
}

/** Says what is wrong with what was typed for an argument, or nothing. */
export function faultIn(argument: Argument, typed: string): string {
  if (argument.kind === 'text')
    return argument.required && typed === '' ? 'This one is required. To send an empty text, use JSON.' : '';
  if (typed.trim() === '') return argument.required ? 'This one is required.' : '';
  try {
    if (typeof JSON.parse(typed) === 'number' || argument.kind !== 'number') return '';
  } catch {
    // The message below says it better than the parser.
  }
  return argument.kind === 'number' ? 'Type a number, like 42 or 0.5.' : 'Type JSON, with text in double quotes.';
}

/** What to type into an argument's field to get a value, or nothing if the field cannot give it. */
export function fromJSON(argument: Argument | undefined, json: string): string | undefined {
  if (argument?.kind === 'text')
    return json.startsWith('"') && (json !== '""' || argument.required) ? (JSON.parse(json) as string) : undefined;
  if (argument?.kind === 'choice') return argument.choices.find(([choice]) => choice === json)?.[0];
  return argument && !faultIn(argument, json) ? json : undefined;
}

/** Joins the form into JSON. Numbers keep their digits, however many there are. */
export function toJSON(all: Argument[], typed: string[]): string {
  const members = all.flatMap((argument, i) => {
    const text = typed[i] ?? '';
    const isText = argument.kind === 'text';
    if (isText ? text === '' && !argument.required : text.trim() === '') return [];
    return `  ${JSON.stringify(argument.name)}: ${isText ? JSON.stringify(text) : text.trim()}`;
  });
  return members.length > 0 ? `{\n${members.join(',\n')}\n}` : '{}';
}
