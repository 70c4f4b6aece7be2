<script lang="ts">
  import { count } from '../lib/format.ts';
  import type { clients } from '../lib/go.ts';
  import Message from '../ui/Message.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';

  /** What an import does with each server. */
  const { servers, from = [], done }: { servers: clients.Server[]; from?: clients.Result[]; done?: boolean } = $props();
  const outcomes: Record<string, string> = { added: 'New', merged: 'Known', skipped: 'Left out', kept: 'Stays' };

  function notes({ reason, stays, notes = [], secrets = [], guards = [] }: clients.Server): string[] {
    return [
      reason ?? '',
      stays ? `It stays in the client: ${stays}` : '',
      ...notes,
      secrets.length > 0 ? `${count(secrets.length, 'secret')} to the secret store` : '',
      guards.length > 0 ? `${count(guards.length, 'guard')} kept from the client` : '',
    ].filter(Boolean);
  }
</script>

{#if servers.length > 0}
  <ul class="card" aria-label="Servers">
    {#each servers as server, i (i)}
      {const client = $derived(from.find(({ id }) => id === server.client))}
      <li class="row">
        <div class="grow">
          <strong class="wrap">{server.id || server.name}</strong>
          {#if client}<span class="muted small">from {client.name}</span>{/if}
          {#each notes(server) as note, i (i)}<p class="muted small"><Message text={note} /></p>{/each}
          {#each server.problems ?? [] as problem, i (i)}
            {#if done}<ProblemNotice {problem} tone="warn" />{:else}<p class="muted small">
                <Message text={problem.message} />
              </p>{/if}
          {/each}
        </div>
        <span class={['badge', { good: server.outcome === 'added', warn: server.outcome === 'skipped' }]}>
          {server.moved ? (done ? 'Moved' : 'Will move') : outcomes[server.outcome]}
        </span>
      </li>
    {/each}
  </ul>
{/if}
