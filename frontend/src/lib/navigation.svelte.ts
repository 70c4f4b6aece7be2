import type { HookForm } from '../hooks/form.ts';
import type { desktop } from './go.ts';

export const tabs = ['tools', 'upstreams', 'hooks', 'clients', 'logs', 'auth', 'settings'] as const;
export type Tab = (typeof tabs)[number];

/** Where the person is. A tab's selection outlives a visit to another. */
export const place = $state({
  tab: 'tools' as Tab,
  tool: '',
  upstream: '',
  droppedFile: '',
  newHook: undefined as HookForm | undefined,
  // These open a dialog.
  newProfile: '',
  toolDraft: undefined as desktop.ToolDraft | undefined,
  secret: '',
  upstreamDialog: undefined as 'browse' | 'edit' | undefined,
  wanted: undefined as desktop.Wanted | undefined,
});

export function showTool(id: string) {
  place.tab = 'tools';
  place.tool = id;
}

export function showUpstream(id: string) {
  place.tab = 'upstreams';
  place.upstream = id;
}
