import { confirmEffects } from '../lib/feedback.svelte.ts';
import { Settings, type ops } from '../lib/go.ts';

/** Changes settings, and asks first if that would shut a client out. It says whether they were changed. */
export const configure = (changes: ops.Settings) =>
  confirmEffects('Change it anyway?', 'Change it', (dryRun) => Settings.Set(changes, dryRun));
