<script lang="ts">
  import { duration } from '../lib/format.ts';
  import type { desktop } from '../lib/go.ts';
  import { outcomes } from '../logs/outcomes.ts';
  import CopyButton from '../ui/CopyButton.svelte';

  const { outcome }: { outcome: desktop.Outcome } = $props();
  const endings: typeof outcomes = { ...outcomes, ran: ['Done', 'good'], cancelled: ['Cancelled', ''] };
  let whole = $state(false);
  const parts = $derived<desktop.Part[]>(whole ? [{ label: '', text: outcome.raw }] : outcome.parts);
  const [label, tone] = $derived(endings[outcome.state] ?? []);
</script>

<div class="stack tight" role="status" aria-label="Result">
  <div class="row">
    <span class={['badge', tone]}>{label}</span>
    <span class="grow muted small">{outcome.ending ? `${outcome.ending} · ` : ''}{duration(outcome.durationMs)}</span>
    {#if outcome.raw}
      <button type="button" class="link small" onclick={() => (whole = !whole)}>
        {whole ? 'Show the text' : 'Show the whole result'}
      </button>
      <CopyButton text={parts[0]?.text ?? ''} what="the result" />
    {/if}
  </div>
  {#each parts as part, i (i)}
    {#if part.label}<strong class="small wrap">{part.label}</strong>{/if}
    {#if part.image}
      <img src={part.image} alt="What the tool returned" />
    {:else}
      <pre class="scrolls" aria-label={part.label || undefined}>{part.text}</pre>
    {/if}
  {:else}
    <p class="muted">It returned nothing.</p>
  {/each}
</div>

<style>
  img {
    align-self: flex-start;
    max-width: 100%;
    max-height: 360px;
    border: 1px solid var(--line);
    border-radius: 8px;
  }
</style>
