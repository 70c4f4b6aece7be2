<script lang="ts">
  import type { clients } from '../lib/go.ts';
  import Message from '../ui/Message.svelte';

  export type Move = 'wrap' | 'unwrap' | 'move';
  interface Props {
    placements: clients.Placement[];
    label: string;
    /** With this, each server has a button for every place that it can go to. */
    move?: (action: Move, server: clients.Placement) => void;
  }
  /** Where each of a client's servers stands. */
  const { placements, label, move }: Props = $props();
  const places: Record<string, [label: string, tone: string]> = {
    'in place': ['In place', 'good'],
    funnelled: ['Funnelled', 'accent'],
    guarded: ['Guarded', 'good'],
    'not gated': ['Not gated', 'warn'],
  };

  function moves({ canWrap, canMove, place }: clients.Placement): [Move, string][] {
    const all: [Move, string, boolean | undefined][] = [
      ['wrap', 'Put in place', canWrap],
      ['move', 'Funnel', canMove],
      ['unwrap', 'Unwrap', place === 'in place'],
    ];
    return all.filter(([, , offered]) => offered).map(([action, text]) => [action, text]);
  }
</script>

{#if placements.length > 0}
  <ul class="card" aria-label={label}>
    {#each placements as server, i (i)}
      {const [place, tone] = $derived(places[server.place] ?? [server.place, ''])}
      <li class="row">
        <div class="grow">
          <span class="wrap">{server.name}</span>
          {#if server.project}<span class="muted small wrap">in {server.project}</span>{/if}
          {#if server.reason}<p class="muted small wrap"><Message text={server.reason} /></p>{/if}
        </div>
        {#each move ? moves(server) : [] as [action, text] (action)}
          <button class="link small" aria-label="{text}: {server.name}" onclick={() => move?.(action, server)}>
            {text}…
          </button>
        {/each}
        <span class={['badge', tone]}>{place}</span>
      </li>
    {/each}
  </ul>
{/if}

<style>
  .card > li {
    padding: 7px 12px;
  }
</style>
