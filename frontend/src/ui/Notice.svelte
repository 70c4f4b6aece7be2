<script lang="ts">
  import type { Snippet } from 'svelte';
  import Icon from './Icon.svelte';
  import Message from './Message.svelte';

  interface Props {
    tone?: 'info' | 'good' | 'warn' | 'bad';
    text?: string;
    children?: Snippet;
    action?: Snippet;
  }
  const { tone = 'bad', text, children, action }: Props = $props();
  const icons = { info: 'info', good: 'check', warn: 'alert', bad: 'alert' } as const;
</script>

{#if text || children}
  <div class="notice is-{tone}" role={tone === 'bad' ? 'alert' : 'status'}>
    <span class="mark"><Icon name={icons[tone]} /></span>
    <div class="grow text">
      {#if text}<Message {text} />{/if}
      {@render children?.()}
    </div>
    {#if action}<div class="row action">{@render action()}</div>{/if}
  </div>
{/if}

<style>
  .notice {
    display: flex;
    flex: none;
    align-items: flex-start;
    gap: 10px;
    padding: 10px 12px;
    border-radius: 9px;
    background: var(--wash);
  }
  .mark {
    display: flex;
    padding-top: 2px;
    color: var(--ink);
  }
  .text {
    max-height: 300px;
    overflow: auto;
    overflow-wrap: anywhere;
  }
  .action {
    margin: -5px -6px -5px 0;
  }
  .is-info {
    --ink: var(--accent);
    --wash: var(--accent-wash);
  }
  .is-good {
    --ink: var(--good);
    --wash: var(--good-wash);
  }
  .is-warn {
    --ink: var(--warn);
    --wash: var(--warn-wash);
  }
  .is-bad {
    --ink: var(--bad);
    --wash: var(--bad-wash);
  }
</style>
