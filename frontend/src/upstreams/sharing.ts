import { toast } from '../lib/feedback.svelte.ts';
import { Registry, Upstreams } from '../lib/go.ts';
import { attempt } from '../lib/problem.ts';

export async function setShare(id: string, on: boolean, inOneFolder = false) {
  const notes = await Upstreams.SetShare(id, on, inOneFolder);
  toast(on ? `Clients now share ${id}` : `Each client now has its own ${id}`, notes);
  // It has a smaller environment now, and a start shows whether that is enough. A failure shows among the
  // upstream's findings, since a toast would replace the notes that say how to cure it.
  if (on) void attempt(Registry.Try(`try ${id}`, id));
}
