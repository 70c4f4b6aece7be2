<script module lang="ts">
  import type { health } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';

  const checking = new Job<health.Finding[]>('check');
</script>

<script lang="ts">
  import { count } from '../lib/format.ts';
  import { Settings } from '../lib/go.ts';
  import { wayTo } from '../lib/health.svelte.ts';
  import type { Problem } from '../lib/problem.ts';
  import Findings from '../ui/Findings.svelte';
  import Notice from '../ui/Notice.svelte';
  import Progress from '../ui/Progress.svelte';
  import Setting from '../ui/Setting.svelte';

  const faults = $derived(checking.report?.filter(({ level }) => level !== 'ok') ?? []);

  function remedies(problem: Problem, finding: health.Finding) {
    const act = wayTo(finding);
    return act && !problem.action ? [{ label: 'Show', act }] : [];
  }
</script>

<Setting
  label="Check the setup"
  hint="Looks at every file, tool, hook and client, and starts each upstream once."
  error={checking.error}
>
  {#if checking.busy}
    <button onclick={checking.stop}>Stop</button>
  {:else}
    <button onclick={() => checking.start(Settings.Check)}>Check</button>
  {/if}
</Setting>
{#if checking.busy}
  <div><Progress job={checking.name} /></div>
{:else if checking.report}
  <div class="stack tight">
    <Findings findings={faults} named {remedies} />
    {#if faults.length === 0}<Notice tone="good" text="All {count(checking.report.length, 'check')} passed." />{/if}
  </div>
{/if}
