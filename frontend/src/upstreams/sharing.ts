import { toast } from '../lib/feedback.svelte.ts';
import { Upstreams } from '../lib/go.ts';

export async function setShare(id: string, on: boolean) {
  const notes = await Upstreams.SetShare(id, on);
  toast(on ? `Clients now share ${id}` : `Each client now has its own ${id}`, notes);
}
