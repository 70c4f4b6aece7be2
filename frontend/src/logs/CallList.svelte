<script lang="ts">
  import type { Snippet } from 'svelte';

  /** The frame of the Logs tab's views: filters that stay put, a list that scrolls, and a line below. */
  interface Props {
    filters: Snippet;
    /** There is something to filter. */
    filterable: boolean;
    children: Snippet;
    footer: Snippet;
    /** Set while the list has older entries than it shows. */
    showOlder?: () => void;
  }
  const { filters, filterable, children, footer, showOlder }: Props = $props();

  // Once shown, they stay: the list is empty for a moment as a search is erased, and its box would lose the focus.
  let showsFilters = $state(false);
  $effect.pre(() => {
    if (filterable) showsFilters = true;
  });
</script>

<div class="stack filters">
  {#if showsFilters}{@render filters()}{/if}
</div>
<div class="list">
  {@render children()}
  {#if showOlder}<button onclick={showOlder}>Show older</button>{/if}
</div>
<footer class="row muted small">{@render footer()}</footer>

<style>
  .filters {
    padding: 16px var(--gutter) 6px;
  }
  .filters :global(input.short) {
    flex: 1 1 64px;
    max-width: 120px;
  }
  .list {
    display: flex;
    flex: 1;
    flex-direction: column;
    padding: 0 var(--gutter);
    overflow: auto;
  }
  button {
    margin: 14px auto;
  }
  footer {
    gap: 12px;
    min-height: 36px;
    padding: 8px var(--gutter);
    border-top: 1px solid var(--line);
  }
</style>
