import type { HookForm } from '../hooks/form.ts';

export const tabs = ['tools', 'upstreams', 'hooks', 'clients', 'logs', 'auth', 'settings'] as const;
export type Tab = (typeof tabs)[number];

/** Where the person is. A tab's selection outlives a visit to another. */
export const place = $state({
  tab: 'tools' as Tab,
  tool: '',
  upstream: '',
  droppedFile: '',
  newHook: undefined as HookForm | undefined,
});

export function showTool(id: string) {
  place.tab = 'tools';
  place.tool = id;
}

export function showUpstream(id: string) {
  place.tab = 'upstreams';
  place.upstream = id;
}
