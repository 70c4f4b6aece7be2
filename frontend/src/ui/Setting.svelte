<script lang="ts">
  import type { Snippet } from 'svelte';
  import Message from './Message.svelte';
  import Switch from './Switch.svelte';

  /** A row of a card: a switch, or any other control, with its explanation. */
  interface Props {
    label: string;
    hint?: string;
    error?: string;
    on?: boolean;
    set?: (on: boolean) => unknown;
    children?: Snippet;
  }
  const { label, hint, error, on = false, set, children }: Props = $props();
</script>

<div class="row">
  <div class="grow">
    <div>{label}</div>
    {#if hint}<p class="muted small wrap">{hint}</p>{/if}
    {#if error}<p class="bad small" role="alert"><Message text={error} /></p>{/if}
  </div>
  {@render children?.()}
  {#if set}<Switch {on} {label} {set} />{/if}
</div>
