import type { desktop } from '../lib/go.ts';
import { Job } from '../lib/job.svelte.ts';

/** What was typed for one tool, and what came of it. */
class Try extends Job<desktop.Outcome> {
  mode = $state<'form' | 'json'>('form');
  typed = $state.raw(new Map<string, string>());
  json = $state('{}');
  select = $state('');
  folder = $state('');
  /** The tool's version that the report is of. */
  version = $state('');
}

// They are kept here so that a run goes on, and can be cancelled, after a look at another tab.
const tries: Record<string, Try> = Object.create(null);
export const tryOf = (id: string) => (tries[id] ??= new Try(`try ${id}`));

/** Has a tool's "Try it" open on a past call. It runs nothing. */
export function prepareTry(id: string, json: string, folder: string) {
  Object.assign(tryOf(id), { mode: 'json', json, folder, select: '', report: undefined, problem: undefined });
}
