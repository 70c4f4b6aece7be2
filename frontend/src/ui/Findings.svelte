<script lang="ts">
  import type { Remedy } from '../lib/actions.ts';
  import type { health } from '../lib/go.ts';
  import { toneOf } from '../lib/health.svelte.ts';
  import type { Problem } from '../lib/problem.ts';
  import ProblemNotice from './ProblemNotice.svelte';

  interface Props {
    findings: health.Finding[];
    /** Each says what it is about, where no row does. */
    named?: boolean;
    remedies?: (problem: Problem, finding: health.Finding) => Remedy[];
  }
  const { findings, named, remedies }: Props = $props();
</script>

{#each findings as finding, i (i)}
  {#if finding.problem}
    {const message = $derived(named ? `${finding.subject}: ${finding.problem.message}` : finding.problem.message)}
    <ProblemNotice
      problem={{ ...finding.problem, message }}
      tone={toneOf([finding])}
      remedies={remedies?.(finding.problem, finding)}
    />
  {/if}
{/each}
