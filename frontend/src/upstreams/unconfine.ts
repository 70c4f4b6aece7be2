import { confirm } from '../lib/feedback.svelte.ts';
import { Upstreams } from '../lib/go.ts';

export async function unconfine(id: string) {
  const body = 'It can then do whatever you can, and no longer sees what it has kept in its own home folder.';
  if (await confirm(`Run ${id} without a sandbox?`, body, 'Run it without')) await Upstreams.Unconfine(id);
}
