<script lang="ts">
  import { remedyOf, type Remedy } from '../lib/actions.ts';
  import { textBesideButton, textOf, type Problem } from '../lib/problem.ts';
  import Notice from './Notice.svelte';

  interface Props {
    problem?: Problem;
    tone?: 'warn' | 'bad';
    /** Further buttons, after the one for the problem's own cure. */
    remedies?: Remedy[];
  }
  const { problem, tone = 'bad', remedies = [] }: Props = $props();
  const own = $derived(remedyOf(problem));
  const buttons = $derived(own ? [own, ...remedies.filter(({ label }) => label !== own.label)] : remedies);
</script>

{#if problem}
  <Notice {tone} text={own ? textBesideButton(problem) : textOf(problem)}>
    {#if problem.stderr}<pre aria-label="Its stderr">{problem.stderr}</pre>{/if}
    {#snippet action()}
      {#each buttons as { label, act } (label)}<button type="button" onclick={act}>{label}</button>{/each}
    {/snippet}
  </Notice>
{/if}

<style>
  pre {
    margin-top: 8px;
  }
</style>
