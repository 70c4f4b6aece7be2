/** A word of a command line: bare, or in either kind of quotes. A backslash is itself, as in a Windows path. */
const word = /(?:[^\s"']|"[^"]*"|'[^']*')+/g;

export function splitLine(line: string): string[] {
  return [...line.matchAll(word)].map(([text]) => text.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

export function joinLine(words: string[]): string {
  const quote = (text: string) => text.split('"').map((part) => `"${part}"`).join(`'"'`);
  return words.map((text) => (/^[^\s"']+$/.test(text) ? text : quote(text))).join(' ');
}

/** Whether a quote is left open, so that splitLine would drop it. */
export function hasOpenQuote(line: string): boolean {
  return line.replace(word, '').trim() !== '';
}
