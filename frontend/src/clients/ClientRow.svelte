<script lang="ts">
  import { failure } from '../lib/feedback.svelte.ts';
  import { count, moment } from '../lib/format.ts';
  import { Clients, type clients } from '../lib/go.ts';
  import { findingsOf, toneOf } from '../lib/health.svelte.ts';
  import type { Problem } from '../lib/problem.ts';
  import Findings from '../ui/Findings.svelte';
  import Notice from '../ui/Notice.svelte';
  import type { Intent } from './ChangeDialog.svelte';
  import Placements, { type Move } from './Placements.svelte';

  /** One installed client, with its servers and all that can be done to it. */
  const { client, ask }: { client: clients.Status; ask: (intent: Intent) => void } = $props();
  const placements = $derived(client.placements ?? []);
  const codes = $derived((client.problems ?? []).map(({ code }) => code));
  const findings = $derived(findingsOf('client', client.id));
  const connected = $derived(client.state === 'connected');
  const stale = $derived(client.state === 'needs repair');
  const standing = (place: string) => placements.filter((server) => server.place === place).length;
  const setUp = $derived(connected || stale || standing('in place') > 0 || client.guarded);
  const tally = $derived(
    ['in place', 'funnelled', 'guarded', 'not gated'].flatMap((place) =>
      standing(place) ? `${standing(place)} ${place}` : [],
    ),
  );

  function change(action: Intent['action'], title: string, only?: string[]) {
    ask({ action, title, ids: [client.id], client, only });
  }

  function move(action: Move, { name }: clients.Placement) {
    const titles = { wrap: `Put ${name} in place`, unwrap: `Unwrap ${name}`, move: `Funnel ${name}` };
    change(action, titles[action], [name]);
  }

  const remedies = ({ code }: Problem) =>
    code === 'file-broken' ? [{ label: 'Open the file', act: () => Clients.OpenFile(client.id).catch(failure) }] : [];
</script>

<li class="stack tight" aria-label={client.name}>
  <div class="row">
    <span class={['dot', toneOf(findings) ?? { good: setUp }]}></span>
    <div class="grow">
      <strong>{client.name}</strong>
      <p class="muted small wrap" title={client.files.join('\n')}>
        {[
          connected ? 'Connected' : stale ? 'Needs repair' : 'Not connected',
          client.profile && `profile ${client.profile}`,
        ]
          .filter(Boolean)
          .join(' · ')}
      </p>
      {#if client.betterSurface}<p class="muted small">
          The surface {client.betterSurface} suits it better than {client.surface}.
        </p>{/if}
      {#if client.approvable}<p class="muted small">
          ToolFunnel asks before writes, so {client.name} need not ask too.
        </p>{/if}
    </div>
    {#if !codes.includes('file-broken')}
      {#if client.servers > 0}
        <button onclick={() => change('import', `Import the servers of ${client.name}`)}>Import…</button>
      {/if}
      {#if connected && !codes.includes('partly-connected') && !codes.includes('other-home')}
        <button onclick={() => change('connect', `How ${client.name} is connected`)}>Change…</button>
      {:else if !stale}
        <button class="primary" onclick={() => change('connect', `Connect ${client.name}`)}>Connect</button>
      {/if}
      {#if setUp || codes.includes('entry-gone')}
        <button onclick={() => change('disconnect', `Disconnect ${client.name}`)}>Disconnect</button>
      {/if}
    {/if}
  </div>
  {#if client.canGuard && !codes.includes('file-broken')}
    <div class="row small">
      {#if client.guarded}
        <span class="grow muted">
          The guard of its own shell, edits and fetches
          {client.guardFired ? `last fired at ${moment(client.guardFired)}.` : 'is installed, and has not fired yet.'}
        </span>
        <button class="link" onclick={() => change('unguard', `Unguard ${client.name}`)}>Unguard…</button>
      {:else}
        <span class="grow muted">Its own shell, edits and fetches pass no rule.</span>
        <button class="link" onclick={() => change('guard', `Guard ${client.name}`)}>Guard…</button>
      {/if}
    </div>
  {/if}
  <Findings {findings} {remedies} />
  {#if client.wideRules?.length}
    <Notice tone="info" text="Every client is held to {count(client.wideRules.length, 'rule')} from {client.name}.">
      {#snippet action()}
        <button onclick={() => change('narrow', `Keep these rules to ${client.name}`)}>Narrow…</button>
      {/snippet}
    </Notice>
  {/if}
  {#if placements.length > 0}
    <details>
      <summary class="small">Servers: {tally.join(' · ')}</summary>
      <Placements {placements} label="Servers of {client.name}" {move} />
    </details>
  {/if}
</li>
