<script lang="ts">
  import { failure } from '../lib/feedback.svelte.ts';

  // It shows what is on disk: a click moves it only once the write has succeeded.
  const { on, label, set }: { on: boolean; label: string; set: (on: boolean) => unknown } = $props();
  const flip = () => Promise.resolve(set(!on)).catch(failure);
</script>

<button type="button" role="switch" aria-checked={on} aria-label={label} onclick={flip}><span></span></button>

<style>
  button {
    justify-content: flex-start;
    width: 32px;
    height: 18px;
    padding: 2px;
    border: 0;
    border-radius: 9px;
    background-color: var(--off);
    transition: background-color 0.12s;
  }
  span {
    width: 14px;
    height: 14px;
    border-radius: 50%;
    background: #fff;
    transition: transform 0.12s;
  }
  [aria-checked='true'] {
    background-color: var(--accent-fill);
  }
  [aria-checked='true'] span {
    transform: translateX(14px);
  }
</style>
