<script lang="ts" generics="T extends string">
  let {
    label,
    value = $bindable(),
    options,
  }: { label: string; value: T; options: [value: T, label: string][] } = $props();
</script>

<div role="group" aria-label={label}>
  {#each options as [option, text] (option)}
    <button type="button" aria-pressed={value === option} onclick={() => (value = option)}>{text}</button>
  {/each}
</div>

<style>
  div {
    display: inline-flex;
    flex: none;
    align-self: flex-start;
    padding: 2px;
    border-radius: 8px;
    background: var(--line);
  }
  button {
    height: 26px;
    padding: 0 10px;
    border: 0;
    border-radius: 6px;
    background: none;
    color: var(--muted);
  }
  [aria-pressed='true'] {
    background: var(--page);
    color: var(--text);
    box-shadow: 0 1px 2px #0002;
  }
</style>
