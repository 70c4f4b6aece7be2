<script lang="ts">
  import { failure } from '../lib/feedback.svelte.ts';
  import { bytes } from '../lib/format.ts';
  import { Upstreams } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import Notice from '../ui/Notice.svelte';
  import { setShare } from './sharing.ts';

  const { id }: { id: string } = $props();
  const asked = live(['home', 'clients'], () => Upstreams.ShareOffer(id));
  const offer = $derived(asked.value);
</script>

{#if offer && offer.spare > 0}
  <Notice tone="info">
    <p>
      It runs {offer.copies} times. Shared, it would run once{offer.perProject ? ' for each project' : ''}{offer.saved >
      0
        ? `, and save up to ${bytes(offer.saved)}`
        : ''}.
    </p>
    <p class="small">
      Clients would then share its state: what one opens, signs in to or changes, the others see. The running copies
      stop, and lose what they hold in memory.
    </p>
    {#if offer.fixesFolder}<p class="small">
        Each copy now works in its client’s project. Sharing fixes its working folder, to the config home.
      </p>{/if}
    {#snippet action()}<button onclick={() => setShare(id, true, offer.fixesFolder).catch(failure)}>
        Share it
      </button>{/snippet}
  </Notice>
{/if}
