<script lang="ts">
  import { SvelteSet } from 'svelte/reactivity';
  import { duration, moment } from '../lib/format.ts';
  import type { desktop } from '../lib/go.ts';
  import { outcomes } from '../logs/outcomes.ts';
  import CallDetail from './CallDetail.svelte';

  const { label, rows }: { label: string; rows: desktop.HistoryRow[] } = $props();
  const opened = new SvelteSet<string>();
  const toggle = (id: string) => opened.delete(id) || opened.add(id);
</script>

<ul aria-label={label}>
  {#each rows as row (row.id)}
    {const [outcome, tone] = $derived(outcomes[row.outcome] ?? [row.outcome, ''])}
    <li>
      <button type="button" class="quiet line" aria-expanded={opened.has(row.id)} onclick={() => toggle(row.id)}>
        <span class="muted clip">{moment(row.time)}</span>
        <span class="clip">{row.client}{row.holder && ` (${row.holder})`}</span>
        <span class="clip">
          {#if row.inProgram}<span class="badge">program</span>{/if}
          {row.tool}
          <code class="muted">{row.arguments}</code>
        </span>
        <span><span class={['badge', tone]}>{outcome}</span></span>
        <span class="muted took">{duration(row.durationMs)}</span>
      </button>
      {#if opened.has(row.id)}<CallDetail {row} />{/if}
    </li>
  {/each}
</ul>

<style>
  ul {
    margin: 0;
    padding: 0;
    list-style: none;
    font-variant-numeric: tabular-nums;
  }
  li {
    border-bottom: 1px solid var(--line);
  }
  .line {
    display: grid;
    grid-template-columns: 108px 16% minmax(0, 1fr) 78px 60px;
    gap: 10px;
    width: 100%;
    height: 34px;
    padding: 0;
    border-radius: 0;
    color: inherit;
    font-weight: inherit;
    text-align: left;
  }
  .took {
    text-align: right;
  }
</style>
