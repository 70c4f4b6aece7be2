import type { desktop } from '../lib/go.ts';

const states: Record<string, { label: string; tone: string }> = {
  running: { label: 'Running', tone: 'good' },
  starting: { label: 'Starting…', tone: 'warn' },
  failed: { label: 'Cannot start', tone: 'bad' },
  crashed: { label: 'Crashed', tone: 'bad' },
  'sign-in': { label: 'Needs sign-in', tone: 'warn' },
  off: { label: 'Switched off', tone: '' },
};

export function stateOf(upstream: desktop.UpstreamRow | desktop.Instance) {
  return states[upstream.state] ?? { label: 'Starts when used', tone: '' };
}
