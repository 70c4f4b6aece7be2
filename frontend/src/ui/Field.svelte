<script module lang="ts">
  /** What ties a control to its label and its note. */
  export interface Control {
    id: string;
    'aria-describedby': string;
    'aria-invalid': boolean;
  }
</script>

<script lang="ts">
  import type { Snippet } from 'svelte';
  import Message from './Message.svelte';

  interface Props {
    label: string;
    hint?: string;
    error?: string;
    children: Snippet<[Control]>;
  }
  const { label, hint, error, children }: Props = $props();
  const id = $props.id();

  function reveal(note: HTMLElement) {
    const folded = note.closest('details');
    if (folded) folded.open = true;
    note.scrollIntoView({ block: 'nearest' });
  }
</script>

<div class="field">
  <label for={id}>{label}</label>
  {@render children({ id, 'aria-describedby': `${id}-note`, 'aria-invalid': !!error })}
  {#if error}
    <p id="{id}-note" class="bad small" role="alert" {@attach reveal}><Message text={error} /></p>
  {:else if hint}
    <p id="{id}-note" class="muted small wrap">{hint}</p>
  {/if}
</div>

<style>
  .field {
    display: flex;
    flex-direction: column;
    gap: 4px;
    min-width: 0;
  }
  label {
    font-size: 12.5px;
    font-weight: 560;
    overflow-wrap: anywhere;
  }
</style>
