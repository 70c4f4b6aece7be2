/** A stretch of a line, which is marked if the other version lacks it. */
export interface Stretch {
  text: string;
  marked: boolean;
}

/** Past this many pairs of words, two lines are not compared. */
const maxPairs = 1_000_000;

/** Splits a line into what it shares with another, and what it does not. */
export function markWords(line: string, other: string): Stretch[] {
  const [ours = [], theirs = []] = [line, other].map((text): string[] => text.match(/[\p{L}\p{N}]+|[^]/gu) ?? []);
  if (ours.length * theirs.length > maxPairs) return [{ text: line, marked: false }];

  // The length of the longest common subsequence of the two rests.
  const lengths = new Uint16Array((ours.length + 1) * (theirs.length + 1));
  const shared = (i: number, j: number) => lengths[i * (theirs.length + 1) + j] ?? 0;
  for (let i = ours.length - 1; i >= 0; i--) {
    for (let j = theirs.length - 1; j >= 0; j--) {
      const longest = ours[i] === theirs[j] ? shared(i + 1, j + 1) + 1 : Math.max(shared(i + 1, j), shared(i, j + 1));
      lengths[i * (theirs.length + 1) + j] = longest;
    }
  }

  const stretches: Stretch[] = [];
  let j = 0;
  for (const [i, word] of ours.entries()) {
    while (j < theirs.length && word !== theirs[j] && shared(i, j + 1) > shared(i + 1, j)) j++;
    const marked = word !== theirs[j];
    if (!marked) j++;
    const last = stretches.at(-1);
    if (last?.marked === marked) last.text += word;
    else stretches.push({ text: word, marked });
  }
  return stretches;
}

/** The line that a changed line of a diff replaces, or is replaced by: the one at its place in the other block. */
export function counterpart(lines: string[], at: number): string | undefined {
  const sign = (i: number) => lines[i]?.charAt(0);
  let start = at;
  while (sign(start - 1) === sign(at)) start--;
  let other = start;
  if (sign(at) === '-') while (sign(other) === '-') other++;
  else while (sign(other - 1) === '-') other--;
  const block = lines.slice(other, other + at - start + 1);
  const opposite = sign(at) === '-' ? '+' : '-';
  return block.length > at - start && block.every((line) => line.startsWith(opposite)) ? block.at(-1) : undefined;
}
