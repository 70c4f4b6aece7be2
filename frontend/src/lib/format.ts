export function count(n: number, noun: string): string {
  return `${n.toLocaleString()} ${noun}${n === 1 ? '' : 's'}`;
}

export function bytes(n: number): string {
  if (n < 1000) return `${n} B`;
  if (n < 1e6) return `${(n / 1e3).toFixed(n < 1e4 ? 1 : 0)} kB`;
  return `${(n / 1e6).toFixed(n < 1e7 ? 1 : 0)} MB`;
}

export function duration(ms: number): string {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return `${ms.toFixed(ms < 0.1 ? 2 : ms < 10 ? 1 : 0)} ms`;
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
const calendar = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
});
const withYear = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** The time of day, or for another day the date as well. */
export function moment(unixMs: number): string {
  if (new Date(unixMs).getFullYear() !== new Date().getFullYear()) return withYear.format(unixMs);
  const today = new Date(unixMs).toDateString() === new Date().toDateString();
  return (today ? clock : calendar).format(unixMs);
}

export function list(names: string[]): string {
  return new Intl.ListFormat('en-GB').format(names);
}

/** Makes a sentence of one of Go's messages. One that opens with a name or a path keeps its case. */
export function sentence(message: string): string {
  const text = message.trim().replace(/^[a-z]+(?= )/, (word) => word.charAt(0).toUpperCase() + word.slice(1));
  return /[\w)"'`]$/.test(text) && !text.includes('\n') ? `${text}.` : text;
}

/** Splits what a person typed as a list. */
export function words(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** A hook's id without the event that it starts with. */
export const hookName = (id: string) => id.replace(/^[^/]*\//, '');

/** The options of a select whose values are their own labels. */
export const asOptions = (values: string[]) => values.map((value): [string, string] => [value, value]);
