<script lang="ts">
  let { label, hint, checked = $bindable() }: { label: string; hint?: string; checked: boolean } = $props();
</script>

<label>
  <input type="checkbox" bind:checked />
  <span class="grow wrap">
    {label}{#if hint}<span class="muted small hint">{hint}</span>{/if}
  </span>
</label>

<style>
  label {
    display: flex;
    gap: 9px;
  }
  input[type='checkbox'] {
    margin-top: 3px;
  }
  .hint {
    display: block;
  }
</style>
