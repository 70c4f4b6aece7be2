<script lang="ts">
  import type { Snippet } from 'svelte';
  import Icon, { type IconName } from './Icon.svelte';

  const { icon, title, text, children }: { icon: IconName; title: string; text: string; children?: Snippet } = $props();
</script>

<div class="empty">
  <span><Icon name={icon} size={26} /></span>
  <h2>{title}</h2>
  <p class="muted">{text}</p>
  {#if children}<div class="row wraps">{@render children()}</div>{/if}
</div>

<style>
  .empty {
    display: flex;
    flex-direction: column;
    align-items: center;
    gap: 6px;
    max-width: 440px;
    margin: auto;
    padding: 36px 20px 48px;
    text-align: center;
  }
  span {
    display: flex;
    margin-bottom: 8px;
    padding: 13px;
    border-radius: 14px;
    background: var(--accent-wash);
    color: var(--accent);
  }
  .row {
    justify-content: center;
    margin-top: 12px;
  }
</style>
