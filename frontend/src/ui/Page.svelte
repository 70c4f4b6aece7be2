<script lang="ts">
  import type { Snippet } from 'svelte';

  /** A tab. Its content scrolls as one column, unless it fills the page and scrolls by itself. */
  interface Props { title: string; about: string; fills?: boolean; actions?: Snippet; children: Snippet }
  const { title, about, fills, actions, children }: Props = $props();
</script>

<header class="row">
  <div class="grow">
    <h1>{title}</h1>
    <p class="muted clip" title={about}>{about}</p>
  </div>
  {@render actions?.()}
</header>
{#if fills}
  {@render children()}
{:else}
  <div class="body"><div class="stack loose">{@render children()}</div></div>
{/if}

<style>
  header { padding: 18px var(--gutter) 14px; border-bottom: 1px solid var(--line); }
  .body { flex: 1; overflow: auto; padding: 22px var(--gutter) 36px; }
  .stack { max-width: 880px; min-height: 100%; margin: auto; }
</style>
