<script lang="ts">
  import type { Snippet } from 'svelte';
  import Icon from './Icon.svelte';

  /** A list beside the detail of one entry. A narrow window shows one of them at a time. */
  interface Props {
    noun: string;
    selected: string;
    listShare: string;
    list: Snippet;
    detail: Snippet;
    overview: Snippet;
  }
  let { noun, selected = $bindable(), listShare, list, detail, overview }: Props = $props();

  function step(event: KeyboardEvent & { currentTarget: HTMLElement }) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by || event.target instanceof HTMLSelectElement) return;
    const entries = [...event.currentTarget.querySelectorAll<HTMLElement>('.entry > button.bare')];
    const next = entries[entries.findIndex((entry) => entry.parentElement?.contains(document.activeElement)) + by];
    event.preventDefault();
    next?.focus();
    if (matchMedia('(min-width: 961px)').matches) next?.click();
  }
</script>

<div class={['split', { open: selected }]}>
  <div class="list" style:--share={listShare} role="presentation" onkeydown={step}>{@render list()}</div>
  {#key selected}
    <section class="detail" aria-label="Details">
      {#if selected}
        <!-- It shows, and so takes the focus, only where the list has just been hidden. -->
        <button class="quiet back" onclick={() => (selected = '')} {@attach (back) => back.focus()}>
          <Icon name="back" />All {noun}
        </button>
        <div class="stack loose">{@render detail()}</div>
      {:else}
        {@render overview()}
      {/if}
    </section>
  {/key}
</div>

<style>
  .split {
    display: flex;
    flex: 1;
    min-height: 0;
  }
  .list {
    display: flex;
    flex: 0 0 var(--share);
    flex-direction: column;
    min-width: 0;
    max-width: 560px;
    border-right: 1px solid var(--line);
  }
  .detail {
    display: flex;
    flex: 1;
    flex-direction: column;
    min-width: 0;
    padding: 20px var(--gutter) 32px;
    overflow: auto;
  }
  .stack {
    flex: none;
    width: 100%;
    max-width: 820px;
    margin: 0 auto;
  }
  .back {
    display: none;
    align-self: flex-start;
    margin: -10px 0 8px -8px;
    padding-left: 4px;
    color: var(--accent);
  }

  @media (max-width: 960px) {
    .list {
      flex: 1;
      max-width: none;
      border: 0;
    }
    .open .list,
    .split:not(.open) .detail {
      display: none;
    }
    /* A dialog that was hidden with it would still block the page. */
    .split:not(.open) .detail:has(:global(dialog)) {
      display: flex;
    }
    .back {
      display: inline-flex;
    }
  }
</style>
