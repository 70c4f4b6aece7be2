<script lang="ts">
  import Field from './Field.svelte';

  interface Props {
    label: string;
    hint?: string;
    error?: string;
    value: string;
    options: [value: string, label: string][];
  }
  let { label, hint, error, value = $bindable(), options }: Props = $props();
</script>

<Field {label} {hint} {error}>
  {#snippet children(control)}
    <select {...control} bind:value>
      {#each options as [option, text], i (i)}<option value={option}>{text}</option>{/each}
    </select>
  {/snippet}
</Field>
