import type { health } from './go.ts';
import { place, showTool, showUpstream, type Tab } from './navigation.svelte.ts';

/** What is wrong now. The sidebar, the banners and every row read this one list, as the tray and `doctor` do in Go. */
export const current = $state<{ findings: health.Finding[] }>({ findings: [] });

/** Where each kind is dealt with. The others are shown above every tab. */
const places: Record<string, Tab[]> = {
  tool: ['tools'],
  upstream: ['upstreams'],
  pins: ['upstreams', 'tools'],
  expose: ['upstreams'],
  hook: ['hooks'],
  client: ['clients'],
  profile: ['clients'],
  log: ['logs'],
  history: ['logs'],
  auth: ['auth'],
  http: ['auth'],
  setting: ['settings'],
  requires: ['settings'],
};

export const findingsAt = (tab: Tab) => current.findings.filter(({ kind, off }) => !off && places[kind]?.includes(tab));

/** Goes to where a finding is dealt with, if that is on another tab. */
export function wayTo({ kind, subject }: health.Finding) {
  const [tab] = places[kind] ?? [];
  if (!tab || tab === place.tab) return;
  if (tab === 'tools') return () => showTool(subject);
  return tab === 'upstreams' ? () => showUpstream(subject) : () => (place.tab = tab);
}

export const findingsEverywhere = () => current.findings.filter(({ kind }) => !places[kind]);

export const findingsOf = (kind: string, subject?: string) =>
  current.findings.filter((finding) => finding.kind === kind && (subject ?? finding.subject) === finding.subject);

export function toneOf(findings: health.Finding[]): 'bad' | 'warn' | undefined {
  if (findings.some(({ level }) => level === 'problem')) return 'bad';
  return findings.length > 0 ? 'warn' : undefined;
}

/** Whether a config file cannot be read, so that an empty list says nothing of what it holds. */
export const isBroken = (...files: string[]) => files.some((file) => findingsOf('file', file).length > 0);
