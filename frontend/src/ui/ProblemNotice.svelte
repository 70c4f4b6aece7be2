<script module lang="ts">
  /** A button that deals with a problem. One that cures it outright stands in for the cure's words. */
  export interface Remedy {
    label: string;
    act: () => unknown;
    cures?: boolean;
  }
</script>

<script lang="ts">
  import { textOf, type Problem } from '../lib/problem.ts';
  import Notice from './Notice.svelte';

  const {
    problem,
    tone = 'bad',
    remedies = [],
  }: { problem?: Problem; tone?: 'warn' | 'bad'; remedies?: Remedy[] } = $props();
</script>

{#if problem}
  <Notice {tone} text={remedies.some(({ cures }) => cures) ? problem.message : textOf(problem)}>
    {#if problem.stderr}<pre aria-label="Its stderr">{problem.stderr}</pre>{/if}
    {#snippet action()}
      {#each remedies as { label, act } (label)}<button type="button" onclick={act}>{label}</button>{/each}
    {/snippet}
  </Notice>
{/if}

<style>
  pre {
    margin-top: 8px;
  }
</style>
