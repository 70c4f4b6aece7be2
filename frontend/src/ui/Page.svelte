<script lang="ts">
  import type { Snippet } from 'svelte';

  /** A tab. Its content scrolls as one column, unless it fills the page and scrolls by itself. */
  interface Props {
    title: string;
    about: string;
    fills?: boolean;
    actions?: Snippet;
    children: Snippet;
  }
  const { title, about, fills, actions, children }: Props = $props();
</script>

<header class={['row', { fills }]}>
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
  header {
    padding: 18px var(--gutter) 14px;
    border-bottom: 1px solid var(--line);
  }
  header:not(.fills) {
    padding-right: max(var(--gutter), 100% - var(--gutter) - 1040px);
  }
  .body {
    flex: 1;
    overflow: auto;
    padding: 22px var(--gutter) 36px;
  }
  .stack {
    max-width: 1040px;
    min-height: 100%;
  }
</style>
