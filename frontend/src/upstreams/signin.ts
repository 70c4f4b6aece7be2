import { Upstreams } from '../lib/go.ts';
import { Job } from '../lib/job.svelte.ts';
import { showUpstream } from '../lib/navigation.svelte.ts';

// They are kept here so that one can still be cancelled after a look at another tab.
const signIns: Record<string, Job<unknown>> = Object.create(null);

export const signInOf = (id: string) => (signIns[id] ??= new Job(`sign in ${id}`));

export function signIn(id: string) {
  showUpstream(id);
  return signInOf(id).start((job) => Upstreams.SignIn(job, id));
}
