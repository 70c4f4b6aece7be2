<script lang="ts">
  import { App } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import Approval from './Approval.svelte';

  const waiting = live(['approvals'], App.Approvals);
  const queue = $derived(waiting.value ?? []);
</script>

{#each queue.slice(0, 1) as approval (approval.id)}
  <Approval {approval} behind={queue.length - 1} />
{/each}
