<script lang="ts">
  import { onMount } from 'svelte';
  import type { Editor } from './codemirror.ts';
  import Field from './Field.svelte';

  /** The file's name picks the language. */
  interface Props {
    label: string;
    hint?: string;
    error?: string;
    file: string;
    height: number;
    value: string;
  }
  let { label, hint, error, file, height, value = $bindable() }: Props = $props();
  let frame = $state<HTMLElement>();
  let editor = $state.raw<Editor>();

  onMount(() => {
    // It is most of the page's size, so it is loaded on first use.
    void import('./codemirror.ts').then(({ createEditor }) => {
      if (frame) editor = createEditor(frame, label, (text) => (value = text));
    });
    return () => editor?.destroy();
  });
  $effect(() => editor?.setText(value));
  $effect(() => editor?.setFile(file));
</script>

<Field {label} {hint} {error}>
  <div class={{ invalid: error }} style:height="{height}px" bind:this={frame}></div>
</Field>

<style>
  div {
    overflow: hidden;
    border: 1px solid var(--edge);
    border-radius: 8px;
  }
  div:focus-within {
    outline: 2px solid var(--accent);
    outline-offset: -1px;
  }
  .invalid {
    border-color: var(--bad);
  }
</style>
