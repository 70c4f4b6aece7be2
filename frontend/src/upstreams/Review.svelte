<script lang="ts">
  import { Task, toast } from '../lib/feedback.svelte.ts';
  import { count } from '../lib/format.ts';
  import { Upstreams, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import Diff from '../ui/Diff.svelte';
  import Notice from '../ui/Notice.svelte';

  const { id, held }: { id: string; held: boolean } = $props();
  const pending = live(['home'], () => Upstreams.Changes(id));
  const accepting = new Task();

  // What is being read stays as it is, and is all that Accept covers. Later changes wait to be asked for.
  let shown = $state.raw<desktop.ToolChange[]>();
  $effect(() => {
    shown ??= pending.value?.length ? pending.value : undefined;
  });
  const digestsOf = (changes: desktop.ToolChange[] = []) => changes.map(({ digest }) => digest);
  const unseen = $derived(digestsOf(pending.value).filter((digest) => !digestsOf(shown).includes(digest)));

  async function accept() {
    const { accepted, left } = await Upstreams.Accept(id, digestsOf(shown));
    shown = [];
    toast(`Accepted ${count(accepted, 'change')} to ${id}${left > 0 ? `. Still to review: ${left}` : ''}`);
  }
</script>

<section class="stack tight" aria-label="Review">
  {#if shown && unseen.length > 0}
    <Notice tone="warn" text="It has changed again since you opened this.">
      {#snippet action()}<button onclick={() => (shown = pending.value)}>Show the latest</button>{/snippet}
    </Notice>
  {/if}
  {#if shown?.length}
    <Notice tone="warn">
      <strong>
        {count(shown.length, 'definition')}
        {shown.length === 1 ? 'is new or has' : 'are new or have'} changed.
      </strong>
      Until you accept, models get only the descriptions that you have seen{held
        ? ', and calls to these tools are refused'
        : ''}.
      {#snippet action()}<button class="primary" disabled={accepting.busy} onclick={() => accepting.run(accept)}>
          Accept
        </button>{/snippet}
    </Notice>
    <Notice text={accepting.error} />
    {#each shown as change (change.digest)}
      <div class="row">
        <strong class="wrap">{change.tool}</strong><span class="badge">{change.isNew ? 'New' : 'Changed'}</span>
      </div>
      <Diff diff={change.diff} />
    {/each}
  {/if}
</section>
