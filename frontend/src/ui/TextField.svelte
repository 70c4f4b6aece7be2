<script lang="ts">
  import type { HTMLInputAttributes } from 'svelte/elements';
  import Field from './Field.svelte';

  interface Props extends Omit<HTMLInputAttributes, 'children'> {
    label: string;
    hint?: string;
    error?: string;
    mono?: boolean;
    rows?: number;
  }
  let { label, hint, error, mono, rows, value = $bindable(), ...input }: Props = $props();
  const asTyped = { spellcheck: false, autocomplete: 'off', autocapitalize: 'off', autocorrect: 'off' } as const;
</script>

<Field {label} {hint} {error}>
  {#snippet children(control)}
    {#if rows}
      <textarea
        {...control}
        {...asTyped}
        class={{ mono }}
        rows={Math.max(rows, Math.min(String(value).split('\n').length, 12))}
        placeholder={input.placeholder}
        bind:value></textarea>
    {:else}
      <input {...control} {...asTyped} class={{ mono }} {...input} bind:value />
    {/if}
  {/snippet}
</Field>
