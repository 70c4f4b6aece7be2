<script lang="ts">
  import { Task } from '../lib/feedback.svelte.ts';
  import { list } from '../lib/format.ts';
  import { Settings } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import Notice from '../ui/Notice.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';

  /** Offers to move the tokens that stand in upstreams' entries to the secret store. */
  const { stored }: { stored?: () => unknown } = $props();
  const store = live(['home'], Settings.SecretStore);
  const storing = new Task();
  const collect = () => storing.run(() => Settings.CollectTokens().then(stored));
</script>

{#if store.value?.inClear.length}
  <Notice tone="warn" text="A token stands in clear in the entry of {list(store.value.inClear)}.">
    {#snippet action()}<button disabled={storing.busy} onclick={collect}>Store it</button>{/snippet}
  </Notice>
  <ProblemNotice problem={storing.problem} />
{/if}
