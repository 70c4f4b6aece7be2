<script lang="ts">
  import type { clients } from '../lib/go.ts';
  import Diff from '../ui/Diff.svelte';
  import Message from '../ui/Message.svelte';
  import Notice from '../ui/Notice.svelte';
  import Placements from './Placements.svelte';

  /** What would happen to each client's files, or once it is done, what is left to do. */
  const { results, done = false }: { results: clients.Result[]; done?: boolean } = $props();
</script>

{#each results as { id, name, changes = [], servers = [], notes = [], advice, quitFirst, error } (id)}
  {#if error}<Notice text="{name}: {error}" />{/if}
  {#if done && changes.length > 0}
    <Notice tone="good">
      <strong>{name} is updated.</strong>
      <Message
        text={quitFirst
          ? 'Start it again. If it was still running, check here afterwards that it is connected.'
          : (advice ?? '')}
      />
    </Notice>
  {:else}
    {#each changes as change, i (i)}
      <div class="stack tight">
        <p class="small wrap"><strong>{name}</strong> <span class="muted">{change.path}</span></p>
        <Diff diff={change.diff} />
      </div>
    {/each}
  {/if}
  <Placements placements={servers} label="Servers of {name}" />
  {#each notes as note, i (i)}<p class="muted small">{name}: <Message text={note} /></p>{/each}
{/each}
