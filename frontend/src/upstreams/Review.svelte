<script lang="ts">
  import { Task, toast } from '../lib/feedback.svelte.ts';
  import { count } from '../lib/format.ts';
  import { Upstreams } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import Diff from '../ui/Diff.svelte';
  import Notice from '../ui/Notice.svelte';

  const { id, held }: { id: string; held: boolean } = $props();
  const pending = live(['home'], () => Upstreams.Changes(id));
  const changes = $derived(pending.value ?? []);
  const accepting = new Task();

  async function accept() {
    await Upstreams.Accept(id, changes.map((change) => change.digest));
    toast('Accepted the changes');
  }
</script>

{#if changes.length > 0}
  <section class="stack tight" aria-label="Review">
    <Notice tone="warn">
      <strong>{count(changes.length, 'tool')} {changes.length === 1 ? 'is new or has' : 'are new or have'} changed.</strong>
      Until you accept, models get only the descriptions that you have seen{held ? ', and calls to these tools are refused' : ''}.
      {#snippet action()}<button class="primary" disabled={accepting.busy} onclick={() => accepting.run(accept)}>Accept</button>{/snippet}
    </Notice>
    <Notice text={accepting.error} />
    {#each changes as change (change.digest)}
      <div class="row"><strong class="wrap">{change.tool}</strong><span class="badge">{change.isNew ? 'New' : 'Changed'}</span></div>
      <Diff diff={change.diff} />
    {/each}
  </section>
{/if}
